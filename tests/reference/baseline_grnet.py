"""GRNet, on PyTorch's own convolutions and in its channels-first layout."""

from itertools import pairwise, product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baseline_layers import Baseline, Mlp, leaky_relu, upcast
from geometry import gather_rows


def locate_corners(points: Tensor, corners: Tensor, resolution: int) -> tuple[Tensor, Tensor, Tensor]:
    """Returns, as [B, N, 8], each corner's flat index, whether it is inside the grid, and its trilinear weight."""
    coordinates = ((points + 1) * resolution / 2).unsqueeze(2)
    vertices = coordinates.floor() + corners
    x, y, z = vertices.long().clamp(0, resolution - 1).unbind(3)
    is_inside = ((vertices >= 0) & (vertices < resolution)).all(3)
    return (x * resolution + y) * resolution + z, is_inside, (1 - (coordinates - vertices).abs()).prod(3)


def reverse_gridding(grid: Tensor) -> Tensor:
    """Maps [B, R, R, R] to one point per cell, which is 0 if the cell is empty."""
    resolution, coordinates = grid.shape[1], []
    for axis in (1, 2, 3):
        faces = grid
        for other_axis in {1, 2, 3} - {axis}:
            faces = faces.narrow(other_axis, 0, resolution - 1) + faces.narrow(other_axis, 1, resolution - 1)
        lower, upper = faces.narrow(axis, 0, resolution - 1), faces.narrow(axis, 1, resolution - 1)
        first_vertex = torch.arange(resolution - 1, device=grid.device).view(-1, *[1] * (3 - axis))
        coordinate = (first_vertex + upper / (lower + upper).clamp_min(1e-6)) * 2 / resolution - 1
        coordinates.append(coordinate * (lower + upper >= 1e-6))
    return torch.stack(coordinates, 4).flatten(1, 3)


def sample_nonzero_points(points: Tensor, sample_count: int) -> Tensor:
    """Takes camfgp's stratified sample, where the public code draws at random."""
    cumulative_counts = points.ne(0).any(2).cumsum(1)
    strata = torch.arange(sample_count, device=points.device)
    ranks = (1024 * strata + 633 * strata % 1024) * cumulative_counts[:, -1:] // (1024 * sample_count)
    return gather_rows(points, torch.searchsorted(cumulative_counts, ranks, right=True))


class ConvolutionBlock(nn.Module):
    def __init__(self, fine_channel_count: int, coarse_channel_count: int, is_transposed: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.01 * torch.randn(coarse_channel_count, 4, 4, 4, fine_channel_count))
        self.bias = None if is_transposed else nn.Parameter(torch.zeros(coarse_channel_count))
        self.norm = nn.BatchNorm3d(fine_channel_count if is_transposed else coarse_channel_count)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.movedim(4, 1)
        if self.bias is None:
            return self.norm(F.conv_transpose3d(x, weight, stride=2, padding=1)).relu()
        return F.max_pool3d(leaky_relu(self.norm(F.conv3d(x, weight, self.bias, padding=2))), 2)


class GrNet(Baseline):
    def __init__(self, point_count: int, resolution: int = 64) -> None:
        super().__init__()
        self.resolution, self.sparse_point_count = resolution, point_count // 8
        self.down, self.up = (
            nn.ModuleList(ConvolutionBlock(*sizes, is_transposed) for sizes in pairwise((1, 32, 64, 128, 256)))
            for is_transposed in (False, True)
        )
        bottleneck_size = 256 * (resolution // 16) ** 3
        self.bottleneck = Mlp(bottleneck_size, 2048, bottleneck_size, norm=False)
        self.offsets = Mlp(1792, 1792, 448, 112, 24, norm=False)
        self.corners = nn.Buffer(torch.tensor(list(product((0, 1), repeat=3))), persistent=False)

    def sample_features(self, grid: Tensor, points: Tensor) -> Tensor:
        indices, is_inside, _ = locate_corners(points.detach(), self.corners, grid.shape[2])
        return (gather_rows(grid.flatten(2).transpose(1, 2), indices) * is_inside.unsqueeze(3)).flatten(2)

    def forward(self, scans: Tensor) -> list[Tensor]:
        points, side = scans / 2, self.resolution
        indices, is_inside, weights = locate_corners(points, self.corners, side)
        grid = points.new_zeros(len(points), side**3).scatter_add(
            1, indices.flatten(1), (weights * is_inside).flatten(1)
        )
        skips = [grid.view(-1, 1, side, side, side)]
        for block in self.down:
            skips.append(block(skips[-1]))
        coarsest = skips.pop().movedim(1, 4)
        grids = [(coarsest + self.bottleneck(coarsest.flatten(1)).relu().view(coarsest.shape)).movedim(4, 1)]
        for block in reversed(self.up):
            grids.append(block(grids[-1]) + skips.pop())

        candidates = torch.cat([points, reverse_gridding(upcast(grids[4][:, 0]))], 1)
        sparse = sample_nonzero_points(candidates, self.sparse_point_count)
        features = torch.cat([self.sample_features(grids[i], sparse) for i in (3, 2, 1)], 2)
        dense = sparse.repeat_interleave(8, 1) + self.offsets(features).view(len(scans), -1, 3)
        return [2 * sparse, 2 * dense]
