"""Makes the reference use the indices that camfgp selected, and measures their error against the optimal ones."""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import Tensor

from geometry import find_nearest_neighbors, gather_rows


class SelectionReplay:
    def __init__(self, selections: dict[str, Tensor], directions: list[Tensor]) -> None:
        """Keys of `selections` are <index>.<kernel>. Order matters only among entries of equal kernel and shape."""
        self.pending_indices: dict[tuple[str, tuple[int, ...]], deque[Tensor]] = defaultdict(deque)
        for name, indices in sorted(selections.items()):
            self.pending_indices[name.split(".")[1], tuple(indices.shape)].append(indices.long())
        self.directions = deque(directions)
        self.relative_errors: dict[str, Tensor] = {}

    @contextmanager
    def patch_reference(self) -> Iterator[None]:
        """Patches every reference function that selects indices, so that the reference needs no replay code."""
        replacements = {
            "model.sample_farthest_points": self.sample_farthest_points,
            "model.find_nearest_neighbors": self.find_nearest_neighbors,
            "geometry.find_nearest_neighbors": self.find_nearest_neighbors,
            "model.compute_neighbor_argmax": self.compute_neighbor_argmax,
            "model.max_pool_points": self.max_pool_points,
            "transport.sort_rows": self.sort_rows,
            "transport.sample_directions": lambda *_: self.directions.popleft().T,
        }
        with ExitStack() as stack:
            for name, replacement in replacements.items():
                stack.enter_context(mock.patch(name, replacement))
            yield
        if unused_keys := [key for key, queue in self.pending_indices.items() if queue]:
            raise LookupError(f"camfgp recorded selections that the reference did not use: {unused_keys}")

    def pop_indices(self, kernel: str, *shape: int) -> Tensor:
        if not self.pending_indices[kernel, shape]:
            raise LookupError(f"camfgp recorded no selection for kernel {kernel} and shape {shape}")
        return self.pending_indices[kernel, shape].popleft()

    def record_error(self, kernel: str, actual: Tensor, optimal: Tensor) -> None:
        """Compares the selected values, not the indices, so that any of several near-ties is accepted."""
        relative_error = ((actual - optimal).abs().max() / optimal.abs().max().clamp_min(1e-30)).detach()
        self.relative_errors[kernel] = relative_error.maximum(self.relative_errors.get(kernel, relative_error))

    def sample_farthest_points(self, points: Tensor, sample_count: int) -> Tensor:
        # The encoder's kernel appends the indices of all remaining points.
        is_full_permutation = bool(self.pending_indices["farthest_points", tuple(points.shape[:2])])
        indices = self.pop_indices(
            "farthest_points", len(points), points.shape[1] if is_full_permutation else sample_count
        )[:, :sample_count]
        # A tie resolved differently changes every later sample, so each is checked given the preceding ones.
        distances = torch.cdist(gather_rows(points, indices), points, compute_mode="donot_use_mm_for_euclid_dist")
        min_distances = distances.cummin(1).values[:, :-1]
        self.record_error(
            "farthest_points", min_distances.gather(2, indices[:, 1:, None]), min_distances.amax(2, keepdim=True)
        )
        return indices

    def find_nearest_neighbors(self, queries: Tensor, points: Tensor, k: int) -> Tensor:
        indices = self.pop_indices("nearest_points", *queries.shape[:2], k)
        actual, optimal = (
            gather_rows(points, i) - queries.unsqueeze(2) for i in (indices, find_nearest_neighbors(queries, points, k))
        )
        self.record_error("nearest_points", actual.norm(dim=-1), optimal.norm(dim=-1))
        return indices

    def compute_neighbor_argmax(self, values: Tensor, neighbor_indices: Tensor) -> Tensor:
        argmax_indices, neighbor_values = (
            self.pop_indices("neighbor_max", *neighbor_indices.shape[:2], values.shape[2]),
            gather_rows(values, neighbor_indices),
        )
        self.record_error(
            "neighbor_max",
            neighbor_values.gather(2, argmax_indices.unsqueeze(2)),
            neighbor_values.amax(2, keepdim=True),
        )
        return argmax_indices

    def max_pool_points(self, x: Tensor) -> Tensor:
        shape = (len(x), 1, x.shape[2])
        if not self.pending_indices["argmax", shape]:
            # camfgp computes no shape code for HOTN's targets. NaN proves that the reference does not use one.
            return torch.full_like(x[:, 0], torch.nan)
        max_values = x.gather(1, self.pop_indices("argmax", *shape)).squeeze(1)
        self.record_error("argmax", max_values, x.amax(1))
        return max_values

    def sort_rows(self, rows: Tensor) -> Tensor:
        sample_count, direction_count, row_length = rows.shape
        order = self.pop_indices("argsort", direction_count * sample_count, row_length).view(
            direction_count, sample_count, row_length
        )
        sorted_rows = rows.gather(2, order.transpose(0, 1))
        self.record_error("argsort", sorted_rows, rows.sort(-1).values)
        return sorted_rows
