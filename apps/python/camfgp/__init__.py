"""Completes 3D scans: a partial point cloud in, the complete object out.

    completed = camfgp.complete(camfgp.read("scan.ply"))

Invalid input raises camfgp.Error, which is a ValueError. Its `kind` classifies the error.
"""

from . import _core
from ._clouds import Cloud, read, read_objects, write
from ._completion import Completion, Model, ScanWarning, complete, complete_cloud
from ._core import Error, set_threads
from ._distances import Transport, compare, hierarchical_distance, sinkhorn, sliced_wasserstein
from ._measurements import Measurements, OrientedBox
from ._scenes import Scene, SceneObject, SkippedSegment, complete_scene
from ._training import evaluate, train

__version__ = _core.get_version()
__all__ = [
    "Cloud",
    "Completion",
    "Error",
    "Measurements",
    "Model",
    "OrientedBox",
    "ScanWarning",
    "Scene",
    "SceneObject",
    "SkippedSegment",
    "Transport",
    "compare",
    "complete",
    "complete_cloud",
    "complete_scene",
    "evaluate",
    "hierarchical_distance",
    "read",
    "read_objects",
    "set_threads",
    "sinkhorn",
    "sliced_wasserstein",
    "train",
    "write",
]
