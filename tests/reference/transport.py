"""HOTN: sliced Wasserstein distances between samples (eq. 11) as the cost of transport between batches (eq. 4)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from model import Roughness, compute_log_heights


def sample_directions(channel_count: int, direction_count: int, device: torch.device) -> Tensor:
    return F.normalize(torch.randn(channel_count, direction_count, device=device), dim=0)


def sort_rows(rows: Tensor) -> Tensor:
    return rows.sort(-1).values


def compute_sliced_wasserstein_costs(source: Tensor, target: Tensor, directions: Tensor) -> Tensor:
    """Maps [I, L, C] and [J, L, C] to [I, J] with I + J sorts. Dividing by sqrt(L) makes it independent of L."""
    a, b = (sort_rows((h @ directions).transpose(1, 2)) for h in (source, target))
    return torch.linalg.vector_norm(a.unsqueeze(1) - b.unsqueeze(0), dim=-1).mean(-1) / math.sqrt(a.shape[-1])


@torch.no_grad()
def compute_sinkhorn_plan(costs: Tensor, relative_epsilon: float = 0.05, iteration_count: int = 20) -> Tensor:
    """Log-domain, uniform marginals; the entropy weight is `relative_epsilon` times the mean cost."""
    log_kernel = -costs / (relative_epsilon * costs.mean().clamp_min(1e-12))
    row_count, column_count = costs.shape
    v = costs.new_zeros(column_count)
    for _ in range(iteration_count):
        u = -math.log(row_count) - (log_kernel + v).logsumexp(1)
        v = -math.log(column_count) - (log_kernel + u.unsqueeze(1)).logsumexp(0)
    return (log_kernel + u.unsqueeze(1) + v).exp()


def compute_hotn_distance(source: Tensor, target: Tensor, projection_count: int = 64) -> Tensor:
    """Aligns `target` with `source`, both normalized by the per-channel mean and standard deviation of `source`.

    `source` is detached, or the encoder could reduce the loss by collapsing all features. The plan is detached too:
    by the envelope theorem the gradient flows through the costs alone.
    """
    source = source.detach().float()
    mean, std = source.mean((0, 1)), source.std((0, 1)) + 1e-5
    directions = sample_directions(source.shape[-1], projection_count, source.device)
    costs = compute_sliced_wasserstein_costs((source - mean) / std, (target.float() - mean) / std, directions)
    return (compute_sinkhorn_plan(costs) * costs).sum()


def compute_roughness_distance(source: Roughness, target: Roughness) -> Tensor:
    """Matches the smoothed target's roughness to the source's, and penalizes smoothing of the source."""
    costs = compute_sliced_wasserstein_costs(
        compute_log_heights(source.input_heights),
        compute_log_heights(target.smoothed_heights),
        source.input_heights.new_ones(1, 1),
    )
    return (compute_sinkhorn_plan(costs) * costs).sum() + source.strength.square().mean() / 2
