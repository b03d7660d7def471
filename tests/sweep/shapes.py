"""Point clouds and meshes that differ from the ellipsoids and furniture on which camfgp was tuned."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def evaluate_knot(u: Array, v: Array) -> Array:
    """Points of a tube around a trefoil knot, within the unit sphere. `u` (length) and `v` (angle) are in [0, 1]."""
    t, angle = 2 * np.pi * u, 2 * np.pi * v
    radius = 0.6 + 0.25 * np.cos(3 * t) + 0.1 * np.cos(angle)
    return np.column_stack([radius * np.cos(2 * t), radius * np.sin(2 * t), 0.25 * np.sin(3 * t) + 0.1 * np.sin(angle)])


def sample_surface(point_count: int, seed: int = 0) -> Array:
    """Samples the entire knot, in random order."""
    return evaluate_knot(*np.random.default_rng(seed).random((2, point_count)))


def sample_scan(point_count: int, seed: int = 0) -> Array:
    """Samples the knot's upper side with noise, in scan lines whose density increases toward one end."""
    progress = np.arange(point_count) / point_count
    return evaluate_knot(progress**3, progress * 64 % 1 / 2) + np.random.default_rng(seed).normal(
        0, 1e-3, (point_count, 3)
    )


def sample_street(point_count: int, seed: int = 0) -> Array:
    """64 rings of a spinning LiDAR, on the ground and on walls up to 80 m away."""
    ring, azimuth = np.divmod(np.arange(point_count) * 64 / point_count, 1)
    depression, azimuth = np.radians(ring * 0.4 - 2.1), azimuth * 2 * np.pi
    rays = np.column_stack(
        [np.cos(depression) * np.cos(azimuth), np.cos(depression) * np.sin(azimuth), -np.sin(depression)]
    )
    inverse_range = np.maximum(np.abs(rays[:, :2] / (80, 9)).max(axis=1), -rays[:, 2] / 1.7)
    return rays * (1 / inverse_range + np.random.default_rng(seed).normal(0, 0.02, point_count))[:, None]


def replace_every_nth(stride: int, points: Array, value: Array | float) -> Array:
    return np.where(np.arange(len(points))[:, None] % stride == 0, value, points)


CLOUD_GENERATORS: dict[str, Callable[[int], Array]] = {
    "complete": sample_surface,
    "resampled": lambda point_count: sample_surface(point_count, 1),
    "scan": sample_scan,
    "street": sample_street,
    "street_shifted": lambda point_count: sample_street(point_count, 1) + np.array([0.5, 0, 0]),
    "georeferenced": lambda point_count: sample_scan(point_count) + np.array([5e5, 5e6, 100]),
    "duplicates": lambda point_count: np.resize(sample_scan(500), (point_count, 3)),
    "padded": lambda point_count: replace_every_nth(2, sample_scan(point_count), 0),
    "nans": lambda point_count: replace_every_nth(2, sample_scan(point_count), np.nan),
    "outliers": lambda point_count: replace_every_nth(
        1000, sample_scan(point_count), np.random.default_rng(2).normal(0, 1e4, (point_count, 3))
    ),
    "cluster": lambda point_count: np.random.default_rng(3).normal(0, 0.01, (point_count, 3)),
}


def make_quad_mesh(face_count: int) -> tuple[Array, Array]:
    """The knot's vertices and quadrilaterals, about `face_count` of each."""
    column_count = round((face_count / 10) ** 0.5)
    row_count = face_count // column_count
    row, column = np.divmod(np.arange(row_count * column_count), column_count)
    vertex_indices = [
        (row + i) % row_count * column_count + (column + j) % column_count for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]
    return evaluate_knot(row / row_count, column / column_count), np.column_stack(vertex_indices)


def make_triangle_mesh(face_count: int) -> tuple[Array, Array]:
    points, faces = make_quad_mesh(face_count // 2)
    return points, faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def make_gear_mesh(vertex_count: int) -> tuple[Array, Array]:
    """One concave polygon."""
    vertex_indices = np.arange(vertex_count)
    radius, angle = 1 + vertex_indices // 2 % 2 / 10, 2 * np.pi * vertex_indices / vertex_count
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 0 * angle]), vertex_indices[None]


MESH_GENERATORS = {"quads": make_quad_mesh, "triangles": make_triangle_mesh, "gear": make_gear_mesh}
