"""The metrics, and the transport solvers that HOTN uses. All run on the CPU."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._clouds import Cloud, CloudLike, collect_attributes, get_coordinates, to_numeric_array
from ._core import Error

Float64Array = NDArray[np.float64]


class Transport(NamedTuple):
    plan: Float64Array
    cost: float
    """The sum of the plan times the costs."""
    error: float
    """The total deviation of the plan's row sums from their marginal. It is 0 at convergence."""


def to_finite_array(values: ArrayLike, name: str, allowed_ndims: tuple[int, ...]) -> Float64Array:
    array = np.asarray(to_numeric_array(values, name), np.float64, order="C")
    if array.ndim not in allowed_ndims or array.size == 0:
        expected_ndims = " or ".join(map(str, allowed_ndims))
        raise Error(f"the {name} must have {expected_ndims} non-empty dimensions, got the shape {array.shape}")
    if not np.isfinite(array).all():
        raise Error(f"the {name} must be finite; remove the NaN and infinite values")
    return array


def compare(
    prediction: CloudLike, truth: CloudLike, *, emd: bool = False, scan: CloudLike | None = None
) -> dict[str, float]:
    """cd_l1, cd_l2, f_score, hausdorff (from the prediction to the truth) and hausdorff_from_truth, in their units.

    A Cloud with faces is scored by its surface. `emd` adds emd, emd_gap and emd_points, of the best one-to-one match.
    `scan` adds input_hausdorff.
    """

    def to_geometry(cloud: CloudLike, name: str) -> tuple[Float64Array, dict[str, Any]]:
        faces = cloud.faces if isinstance(cloud, Cloud) else None
        points = to_finite_array(get_coordinates(cloud), name, (2,))
        return points, collect_attributes(Cloud(points, faces=faces))

    scan_geometry = None if scan is None else to_geometry(scan, "scan")
    return _core.compare(to_geometry(prediction, "prediction"), to_geometry(truth, "truth"), scan_geometry, bool(emd))


def to_marginal(values: ArrayLike | None, name: str, element_count: int) -> Float64Array:
    marginal = np.full(element_count, 1 / element_count) if values is None else to_finite_array(values, name, (1,))
    if len(marginal) != element_count or marginal.min() < 0 or abs(marginal.sum() - 1) > 1e-6:
        raise Error(f"the {name} must be {element_count} weights, none negative, that sum to 1")
    return marginal[None]


def sinkhorn(
    costs: ArrayLike,
    epsilon: float,
    *,
    rounds: int = 100,
    rows: ArrayLike | None = None,
    columns: ArrayLike | None = None,
) -> Transport:
    """The plan (I, J) that minimizes <plan, costs> - epsilon entropy(plan), by Sinkhorn's iteration in the log domain.

    `rows` and `columns` are the plan's sums, uniform by default. If the result's error is large, increase `rounds`.
    """
    matrix = to_finite_array(costs, "costs", (2,))
    if not 1e-300 * max(1, np.abs(matrix).max()) < epsilon < np.inf:
        raise Error(f"epsilon must be finite and above 0, not {epsilon}")
    marginals = to_marginal(rows, "rows", matrix.shape[0]), to_marginal(columns, "columns", matrix.shape[1])
    plan, error = _core.sinkhorn(matrix[None], *marginals, epsilon, rounds)
    return Transport(plan.reshape(matrix.shape), float(plan @ matrix.ravel()), error)


def prepare_sliced_inputs(
    source: ArrayLike, target: ArrayLike, directions: int | ArrayLike, seed: int
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Returns two batches of sets, and the unit vectors to project them on."""
    source_sets, target_sets = (
        to_finite_array(sets, name, (2, 3)) for sets, name in ((source, "source"), (target, "target"))
    )
    if source_sets.shape[-2:] != target_sets.shape[-2:]:
        raise Error(f"the sets must have the same shape (L, C), got {source_sets.shape} and {target_sets.shape}")
    if isinstance(directions, int | np.integer):
        directions = np.random.default_rng(seed).standard_normal((int(directions), source_sets.shape[-1]))
    direction_vectors = to_finite_array(directions, "directions", (2,))
    if direction_vectors.shape[1] != source_sets.shape[-1] or not direction_vectors.any(axis=1).all():
        raise Error(f"the directions must have the shape (M, {source_sets.shape[-1]}), and none may be zero")
    batch_shape = (-1, *source_sets.shape[-2:])
    return (
        source_sets.reshape(batch_shape),
        target_sets.reshape(batch_shape),
        direction_vectors / np.linalg.norm(direction_vectors, axis=1, keepdims=True),
    )


def sliced_wasserstein(source: ArrayLike, target: ArrayLike, directions: int | ArrayLike = 64, *, seed: int = 0) -> Any:
    """Eq. 11: the mean, over directions, of the Wasserstein-2 distance between two sets' projections.

    Two sets (L, C) give a number, and batches (I, L, C) and (J, L, C) give (I, J). `directions` is (M, C), or a count.
    """
    distances = _core.sliced_wasserstein(*prepare_sliced_inputs(source, target, directions, seed))
    return distances.reshape(np.shape(source)[:-2] + np.shape(target)[:-2])[()]


def hierarchical_distance(
    source: ArrayLike, target: ArrayLike, directions: int | ArrayLike = 64, *, seed: int = 0
) -> float:
    """Eq. 4: the entropic transport between batches (I, L, C) and (J, L, C), with `sliced_wasserstein` as its cost.

    It is in units of the source's standard deviation in each channel, as HOTN's loss is.
    """
    return _core.hierarchical_distance(*prepare_sliced_inputs(source, target, directions, seed))
