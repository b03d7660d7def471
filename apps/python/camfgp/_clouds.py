"""Point clouds and meshes, and their file I/O."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Error

FilePath = str | os.PathLike[str]


@dataclass(eq=False)
class Cloud:
    """The contents of a point cloud or mesh file."""

    points: NDArray[np.floating]
    """(N, 3)."""
    colours: NDArray[np.uint8] | None = None
    """(N, 4): red, green, blue and alpha, from 0 to 255. Alpha is optional."""
    intensities: NDArray[np.float32] | None = None
    """(N,)."""
    normals: NDArray[np.float32] | None = None
    """(N, 3)."""
    added: NDArray[np.uint8] | None = None
    """(N,): 1 for a point that a completion added, and 0 for a measured one."""
    faces: NDArray[np.uint32] | None = None
    """(F, 3): each triangle's vertex indices."""
    dropped: int = 0
    """The number of non-finite points that were removed."""
    confidences: NDArray[np.float32] | None = None
    """(N,): from 0 to 1, the probability that the true surface is near a completion's point."""
    viewpoint: NDArray[np.floating] | None = None
    """(3,): the sensor position in the file. A completion uses it only if the points are visible from there."""
    bounding_box: NDArray[np.floating] | None = None
    """(5, 3): the center, the side lengths and the three axes of the box that `read_objects` cropped the points to."""
    attributes: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Each (N,) or (N, C): the file's other per-point fields by name, such as labels, classes and times."""


CloudLike = Cloud | ArrayLike


def to_numeric_array(values: object, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise Error(f"the {name} must be real numbers, not {array.dtype} from a {type(values).__name__}")
    return array


def get_coordinates(cloud: CloudLike) -> NDArray[Any]:
    """Returns the points as an (N, 3) array. An aligned float32 or float64 array is not copied."""
    values = cloud.points if isinstance(cloud, Cloud) else cloud
    if isinstance(values, str | os.PathLike):
        raise Error(f"{values}: expected points, got a path; load the file with camfgp.read")
    points = to_numeric_array(values, "points")
    if points.ndim != 2 or points.shape[1] != 3:
        raise Error(f"the points must have the shape (N, 3), not {points.shape}")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, points.astype(np.float64))
    is_supported = points.dtype in (np.float32, np.float64) and not any(
        stride % points.itemsize for stride in points.strides
    )
    return points if is_supported else points.astype(np.float64)


def to_attribute_matrix(values: object, name: str) -> NDArray[Any]:
    """Returns an (N, C) array of a dtype that the library stores."""
    array = to_numeric_array(values, name)
    substitutes = {"bool": "uint8", "float16": "float32", "float128": "float64"}
    array = np.ascontiguousarray(array, substitutes.get(array.dtype.name, array.dtype.name))
    return array[:, np.newaxis] if array.ndim == 1 else array


def collect_attributes(cloud: CloudLike) -> dict[str, Any]:
    if not isinstance(cloud, Cloud):
        return {}
    dtypes = {
        "colours": "uint8",
        "intensities": "float32",
        "normals": "float32",
        "added": "uint8",
        "faces": "uint32",
        "confidences": "float32",
    }
    attributes: dict[str, Any] = {}
    for name, dtype in dtypes.items():
        if (values := getattr(cloud, name)) is not None:
            attributes[name] = np.ascontiguousarray(to_numeric_array(values, name), dtype)
            if dtype != "float32" and not np.array_equal(attributes[name], values):
                raise Error(f"the {name} must be integers from 0 to {np.iinfo(dtype).max}")
    if "colours" in attributes and attributes["colours"].shape[1:] == (3,):
        attributes["colours"] = np.pad(attributes["colours"], ((0, 0), (0, 1)), constant_values=255)
    attributes["attributes"] = {name: to_attribute_matrix(values, name) for name, values in cloud.attributes.items()}
    return attributes


def join_column_names(columns: str | Sequence[str]) -> str:
    return columns if isinstance(columns, str) else ",".join(columns)


def read(
    file: FilePath,
    *,
    intrinsics: FilePath | Sequence[float] = "",
    depth_scale: float | None = None,
    mask: FilePath = "",
    columns: str | Sequence[str] = "",
    decimal_comma: bool = False,
) -> Cloud:
    """Reads a cloud or a mesh. A depth image needs `intrinsics`: (fx, fy, cx, cy), or a camera file.

    `depth_scale` overrides that file's. Without either, it is 0.001 for integers and 1 for floats.
    """
    camera = os.fspath(intrinsics) if isinstance(intrinsics, str | os.PathLike) else ",".join(map(str, intrinsics))
    [(_, fields)] = _core.read(file, camera, depth_scale, mask, "", "", join_column_names(columns), decimal_comma)
    return Cloud(**fields)


def read_objects(
    file: FilePath,
    boxes: FilePath,
    *,
    calib: FilePath = "",
    columns: str | Sequence[str] = "",
    decimal_comma: bool = False,
) -> dict[str, Cloud]:
    """Crops a LiDAR frame to each box, and returns the clouds by names such as "0-car".

    KITTI's labels need `calib`.
    """
    objects = _core.read(file, "", None, "", boxes, calib, join_column_names(columns), decimal_comma)
    return {name: Cloud(**fields) for name, fields in objects}


def write(file: FilePath, cloud: CloudLike, *, ascii: bool = False) -> None:
    """Atomically writes the format that the extension names. Warns of each attribute that it cannot store."""
    for dropped_attribute in _core.write(file, get_coordinates(cloud), collect_attributes(cloud), ascii):
        warnings.warn(f"{file}: this format cannot hold the {dropped_attribute}", stacklevel=2)
