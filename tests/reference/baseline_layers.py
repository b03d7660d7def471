"""The layers and losses that the baselines share."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from geometry import compute_nearest_distances, find_nearest_neighbors, gather_rows, sample_farthest_points


def gelu(x: Tensor) -> Tensor:
    return F.gelu(x, approximate="tanh")


def leaky_relu(x: Tensor) -> Tensor:
    return F.leaky_relu(x, 0.2)


def concatenate_code(code: Tensor, x: Tensor) -> Tensor:
    return torch.cat([code.unsqueeze(1).expand(-1, x.shape[1], -1), x.expand(len(code), -1, -1)], 2)


def make_grid(row_count: int, column_count: int, low: float, high: float) -> Tensor:
    """Returns a module buffer that is not in the state dict."""
    ys, xs = (torch.linspace(low, high, step_count, dtype=torch.float64) for step_count in (row_count, column_count))
    return nn.Buffer(torch.cartesian_prod(ys, xs).flip(1).unsqueeze(0), persistent=False)


def make_patch_grid(point_count: int, low: float, high: float) -> Tensor:
    row_count = 2 ** int(math.log2(point_count) // 2)
    return make_grid(row_count, point_count // row_count, low, high)


def sample_farthest_points_brute_force(points: Tensor, sample_count: int) -> Tensor:
    """Computes in float64. No index is selected twice."""
    points = points.detach().double()
    selected_indices, min_squared_distances = (
        [torch.zeros(len(points), 1, dtype=torch.long)],
        torch.full(points.shape[:2], torch.inf),
    )
    for _ in range(sample_count - 1):
        min_squared_distances = min_squared_distances.minimum(
            (points - gather_rows(points, selected_indices[-1])).square().sum(2)
        ).scatter(1, selected_indices[-1], -1)
        selected_indices.append(min_squared_distances.argmax(1, keepdim=True))
    return torch.cat(selected_indices, 1)


def upcast(x: Tensor) -> Tensor:
    """Undoes autocast's bf16, for coordinates."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def select_farthest_points(points: Tensor, sample_count: int) -> Tensor:
    """The compiled kernel supports only float32."""
    if points.dtype == torch.float64:
        return sample_farthest_points_brute_force(points, sample_count)
    return sample_farthest_points(upcast(points.detach()), sample_count)


def downsample_points(points: Tensor, sample_count: int) -> Tensor:
    return gather_rows(points, select_farthest_points(points, min(sample_count, points.shape[1])))


def select_neighbors(queries: Tensor, points: Tensor, k: int) -> Tensor:
    return find_nearest_neighbors(upcast(queries.detach()), upcast(points.detach()), min(k, points.shape[1]))


def compute_chamfer_l1(cloud: Tensor, target: Tensor) -> Tensor:
    return sum_directions(cloud, target, 1) / 2


def compute_chamfer_l2(cloud: Tensor, target: Tensor) -> Tensor:
    return sum_directions(cloud, target, 2)


def sum_directions(cloud: Tensor, target: Tensor, exponent: int) -> Tensor:
    forward, backward = compute_nearest_distances(cloud, target), compute_nearest_distances(target, cloud)
    return forward.pow(exponent).mean() + backward.pow(exponent).mean()


def sum_tensors(terms: Iterable[Tensor]) -> Tensor:
    return torch.stack(list(terms)).sum()


class PointBatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, -2)).view_as(x)


class Mlp(nn.Module):
    def __init__(
        self, *channel_counts: int, norm: bool = True, activation: Callable[[Tensor], Tensor] = F.relu
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(channel_counts))
        self.norms = nn.ModuleList(
            PointBatchNorm(channel_count) if norm else nn.Identity() for channel_count in channel_counts[1:-1]
        )
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for layer, norm in zip(self.layers, self.norms):
            x = self.activation(norm(layer(x)))
        return self.layers[-1](x)


class Baseline(nn.Module):
    def compute_loss(self, clouds: list[Tensor], scans: Tensor, ground_truths: Tensor) -> Tensor:
        return sum_tensors(compute_chamfer_l2(cloud, ground_truths) for cloud in clouds)
