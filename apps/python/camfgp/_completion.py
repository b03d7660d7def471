"""Scan completion."""

import functools
import operator
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._clouds import Cloud, CloudLike, FilePath, collect_attributes, get_coordinates, to_numeric_array
from ._core import Error
from ._measurements import Measurements, OrientedBox, create_measurements

Part = Literal["whole", "missing", "keep"]


class ScanWarning(UserWarning):
    """The completion may be unreliable."""


class Model:
    """A model file, opened once. Any number of threads may use it at the same time."""

    def __init__(self, file: FilePath = "shipped", *, device: str = "auto", precision: str = "auto") -> None:
        self._core_model = _core.Model(file, device, precision)
        if self._core_model.pose:
            warnings.warn(self._core_model.pose, ScanWarning, stacklevel=2)


@dataclass(eq=False)
class Completion:
    cloud: Cloud
    dropped: int
    """The number of non-finite points in the scan."""
    gap: float
    """The mean distance from the scan to the model's shape, in the scan's units."""
    relative_gap: float
    """`gap` divided by the scan's radius."""
    warning: str | None
    """Why the result may be unreliable."""
    measurements: Measurements | None = None
    """The complete solid's measurements. None unless the model has an occupancy head."""
    viewpoint: NDArray[np.float64] | None = None
    """The sensor's position, if one was used."""
    outliers: int = 0
    """The number of finite points that were ignored as padding, outliers or background."""


@functools.cache
def load_pretrained_model() -> Model:
    return Model()


def resolve_model(model: Model | FilePath | None) -> Model:
    if isinstance(model, Model):
        return model
    return load_pretrained_model() if model is None else Model(model)


def collect_output_values(
    part: Part, count: int | None, normals: bool, mesh: bool, resolution: int | None
) -> tuple[_core.Part, int, bool, bool, int]:
    if part not in _core.Part.__members__:
        raise Error(f'`part` must be whole, missing or keep, got "{part}"')
    if count is not None and not 0 < operator.index(count) < 2**63:
        raise Error(f"cannot generate {count} points; `count` must be positive, or None for the model's point count")
    if resolution is not None and not 0 < operator.index(resolution) < 2**31:
        raise Error(f"the resolution must be a positive cell count or None, got {resolution}")
    return _core.Part[part], count or 0, bool(normals), bool(mesh), resolution or 0


def create_completion(result: dict[str, Any]) -> Completion:
    return Completion(
        Cloud(**result["cloud"]),
        result["dropped"],
        result["gap"],
        result["relative_gap"],
        f"the scan: {result['warning']}" if result["warning"] else None,
        create_measurements(result["measurements"]) if "measurements" in result else None,
        np.array(result["viewpoint"]) if "viewpoint" in result else None,
        result["outliers"],
    )


def flatten_prior(values: OrientedBox | ArrayLike | None, name: str) -> list[float]:
    if isinstance(values, OrientedBox):
        values = np.vstack([values.center, values.extents, values.axes])
    return [] if values is None else [float(value) for value in to_numeric_array(values, name).ravel()]


def complete_cloud(
    scan: CloudLike,
    model: Model | FilePath | None = None,
    *,
    part: Part = "whole",
    count: int | None = None,
    normals: bool = False,
    centre: Sequence[float] = (0, 0, 0),
    scale: float = 1,
    mesh: bool = False,
    resolution: int | None = None,
    viewpoint: ArrayLike | None = None,
    detect_viewpoint: bool = True,
    support_plane: ArrayLike | None = None,
    bounding_box: OrientedBox | ArrayLike | None = None,
) -> Completion:
    """Like `complete`, but returns a Completion, which holds any warning instead of issuing it.

    With `mesh` the cloud is a watertight mesh, and `resolution` is its cell count along the object's longest side.
    `viewpoint` is (x, y, z); without it, `detect_viewpoint` takes one from the scan or its file where that is safe.
    `support_plane` is (a, b, c, d) of ax + by + cz + d = 0. `bounding_box` is the center and the side lengths, followed
    by either the yaw about z or three axes. All of these need a model with an occupancy head.
    """
    output_values = collect_output_values(part, count, normals, mesh, resolution)
    file_viewpoint, file_box = (scan.viewpoint, scan.bounding_box) if isinstance(scan, Cloud) else (None, None)
    result = resolve_model(model)._core_model.complete(
        get_coordinates(scan),
        collect_attributes(scan),
        (flatten_prior(file_viewpoint, "viewpoint"), [], flatten_prior(file_box, "bounding_box")),
        output_values,
        (
            flatten_prior(viewpoint, "viewpoint"),
            flatten_prior(support_plane, "support_plane"),
            flatten_prior(bounding_box, "bounding_box"),
        ),
        bool(detect_viewpoint),
        centre,
        scale,
    )
    return create_completion(result)


def complete(
    scan: CloudLike,
    model: Model | FilePath | None = None,
    *,
    part: Part = "whole",
    count: int | None = None,
    centre: Sequence[float] = (0, 0, 0),
    scale: float = 1,
) -> NDArray[np.floating]:
    """Returns the complete object, as float64 (M, 3) in the scan's coordinates.

    The scan is (N, 3) or a Cloud: one segmented object, in any units and pose. Non-finite points are removed.
    `model` defaults to the pretrained model; a file is loaded on each call, and a Model only once. With `part`,
    "missing" returns only the missing region, and "keep" the scan followed by it. `count` is the output point count.
    For a model in a benchmark's frame, `centre` becomes the origin and `scale` becomes 1.
    """
    completion = complete_cloud(scan, model, part=part, count=count, centre=centre, scale=scale)
    if completion.warning:
        warnings.warn(completion.warning, ScanWarning, stacklevel=2)
    return completion.cloud.points
