"""Completion of every object in a scene."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._clouds import Cloud, CloudLike, FilePath, collect_attributes, get_coordinates, to_numeric_array
from ._completion import Completion, Model, Part, collect_output_values, create_completion, flatten_prior, resolve_model
from ._core import Error


@dataclass(eq=False)
class SceneObject:
    label: int
    """Its value in `labels`, or else its number from 1, by descending size."""
    scan: Cloud
    """Its measured points."""
    completion: Completion


@dataclass(eq=False)
class SkippedSegment:
    reason: str
    point_count: int
    center: NDArray[np.float64]


@dataclass(eq=False)
class Scene:
    objects: list[SceneObject]
    skipped: list[SkippedSegment]
    """The points that are in no object, other than those of the support plane."""
    support_plane: NDArray[np.float64] | None
    """(a, b, c, d) of ax + by + cz + d = 0, with the objects on the positive side."""


def parse_intrinsics(intrinsics: ArrayLike) -> tuple[float, ...]:
    """Returns fx, fy, cx, cy and the skew."""
    values = to_numeric_array(intrinsics, "intrinsics")
    if values.shape == (3, 3) and values[1, 0] == 0 and list(values[2]) == [0, 0, 1]:
        return tuple(float(value) for value in values[(0, 1, 0, 1, 0), (0, 1, 2, 2, 1)])
    if values.shape == (4,):
        return (*map(float, values), 0.0)
    raise Error("`intrinsics` must be (fx, fy, cx, cy), or a 3 x 3 camera matrix whose last row is (0, 0, 1)")


def convert_labels(labels: ArrayLike | None, dimension_count: int) -> NDArray[np.int32] | None:
    if labels is None:
        return None
    values = np.asarray(labels)
    if values.ndim != dimension_count or values.dtype.kind not in "biu" or (values.astype(np.int32) != values).any():
        raise Error(
            f"`labels` must be a {dimension_count}-D array of 32-bit integers, got {values.dtype} {values.shape}"
        )
    return np.ascontiguousarray(values, np.int32)


def complete_scene(
    frame: CloudLike,
    intrinsics: ArrayLike | None = None,
    model: Model | FilePath | None = None,
    *,
    labels: ArrayLike | None = None,
    depth_scale: float | None = None,
    part: Part = "whole",
    count: int | None = None,
    normals: bool = False,
    mesh: bool = False,
    resolution: int | None = None,
) -> Scene:
    """Separates the objects that stand on a table or a floor, and completes each in the frame's coordinates.

    With `intrinsics`, `frame` is an (H, W) depth image, whose values are multiplied by `depth_scale`: by default 0.001
    for integers and 1 for floats. Without them it is (N, 3) points or a Cloud. `labels` replaces the segmentation with
    one integer per pixel or point, of which 0 is the background. The other arguments are those of `complete_cloud`.
    """
    output_values = collect_output_values(part, count, normals, mesh, resolution)
    core_model = resolve_model(model)._core_model
    if intrinsics is None:
        viewpoint = flatten_prior(frame.viewpoint if isinstance(frame, Cloud) else None, "viewpoint")
        result = _core.complete_scene_points(
            core_model,
            get_coordinates(frame),
            collect_attributes(frame),
            viewpoint,
            convert_labels(labels, 1),
            output_values,
        )
    else:
        depths = np.asarray(frame)
        if depths.ndim != 2 or depths.dtype.kind not in "iuf":
            raise Error(
                f"with `intrinsics`, `frame` must be an (H, W) array of depths, got {depths.dtype} {depths.shape}"
            )
        if isinstance(frame, np.ma.MaskedArray):
            depths = np.where(frame.mask, 0, depths)
        result = _core.complete_depth_image(
            core_model,
            np.ascontiguousarray(depths, np.float32),
            depths.dtype.kind != "f",
            depth_scale,
            parse_intrinsics(intrinsics),
            convert_labels(labels, 2),
            output_values,
        )
    return Scene(
        [
            SceneObject(fields["label"], Cloud(**fields["scan"]), create_completion(fields))
            for fields in result["objects"]
        ],
        [SkippedSegment(reason, point_count, np.array(center)) for reason, point_count, center in result["skipped"]],
        None if result["support_plane"] is None else np.array(result["support_plane"]),
    )
