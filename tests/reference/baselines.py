"""The networks of models/baselines/, without their optimizations: the shape code is concatenated to every point.

Submodule and parameter attributes are named by the model file's tensor names.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baseline_anchorformer import AnchorFormer
from baseline_grnet import GrNet
from baseline_layers import (
    Baseline,
    Mlp,
    PointBatchNorm,
    compute_chamfer_l1,
    concatenate_code,
    downsample_points,
    gelu,
    make_grid,
    make_patch_grid,
    select_farthest_points,
    sum_tensors,
)
from baseline_pfnet import PfNet
from baseline_seedformer import SeedFormer
from geometry import gather_rows


class StackedPointNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = Mlp(3, 128, 256), Mlp(512, 512, 1024)

    def forward(self, scans: Tensor) -> Tensor:
        x = self.first(scans)
        return self.second(concatenate_code(x.amax(1), x)).amax(1)


class FoldingNet(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        grid_size = round(point_count**0.5)
        self.encoder, self.grid = StackedPointNet(), make_grid(grid_size, grid_size, -0.5, 0.5)
        self.first_fold, self.second_fold = Mlp(1026, 512, 512, 3), Mlp(1027, 512, 512, 3)

    def forward(self, scans: Tensor) -> list[Tensor]:
        code = self.encoder(scans)
        folded = self.first_fold(concatenate_code(code, self.grid))
        return [self.second_fold(concatenate_code(code, folded))]

    def compute_loss(self, clouds: list[Tensor], scans: Tensor, ground_truths: Tensor) -> Tensor:
        return 2 * super().compute_loss(clouds, scans, ground_truths)


class Pcn(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        self.encoder, self.grid = StackedPointNet(), make_grid(4, 4, -0.05, 0.05)
        self.coarse, self.fold = Mlp(1024, 1024, 1024, 3 * point_count // 16, norm=False), Mlp(1029, 512, 512, 3)

    def forward(self, scans: Tensor) -> list[Tensor]:
        code = self.encoder(scans)
        coarse = self.coarse(code).unflatten(1, (-1, 3))
        centers, grids = coarse.repeat_interleave(16, 1), self.grid.repeat(*coarse.shape[:2], 1)
        return [coarse, centers + self.fold(concatenate_code(code, torch.cat([grids, centers], 2)))]


class TopNet(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        branching = [2] * 8
        for level in range(point_count.bit_length() - 9):
            branching[-1 - level] = 4
        self.encoder, self.root = StackedPointNet(), Mlp(1024, 256, 64, 8 * branching[0])
        channel_counts = [8 * child_count for child_count in branching[1:-1]] + [3 * branching[-1]]
        self.levels = nn.ModuleList(Mlp(1032, 516, 258, 129, channel_count) for channel_count in channel_counts)

    def forward(self, scans: Tensor) -> list[Tensor]:
        code = self.encoder(scans)
        x = self.root(code).tanh()
        for level in self.levels:
            x = level(concatenate_code(code, x.view(len(code), -1, 8))).tanh()
        return [x.view(len(code), -1, 3)]


class AtlasEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.points, self.points_norm = Mlp(3, 64, 128, 1024), PointBatchNorm(1024)
        self.dense, self.dense_norm = Mlp(1024, 1024, 1024), PointBatchNorm(1024)

    def forward(self, scans: Tensor) -> Tensor:
        return self.dense_norm(self.dense(self.points_norm(self.points(scans)).amax(1))).relu()


class AtlasPatch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lift, self.norm, self.bend = nn.Linear(2, 1024), PointBatchNorm(1024), Mlp(1024, 512, 512, 512, 3)

    def forward(self, unit_grid: Tensor, code: Tensor) -> Tensor:
        return self.bend(self.norm(self.lift(unit_grid) + code.unsqueeze(1)).relu())


class AtlasNet(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        self.encoder, self.patches = AtlasEncoder(), nn.ModuleList(AtlasPatch() for _ in range(16))
        self.unit_grid = make_patch_grid(point_count // 16, 0, 1)

    def forward(self, scans: Tensor) -> list[Tensor]:
        code = self.encoder(scans)
        return [torch.cat([patch(self.unit_grid, code) for patch in self.patches], 1)]


class AttentionBlock(nn.Module):
    def __init__(self, in_channels: int, channel_count: int) -> None:
        super().__init__()
        self.project, self.norm, self.feed_norm = (
            nn.Linear(in_channels, channel_count),
            nn.LayerNorm(channel_count),
            nn.LayerNorm(channel_count),
        )
        self.q, self.kv, self.out = (
            nn.Linear(channel_count, channel_count),
            nn.Linear(channel_count, 2 * channel_count),
            nn.Linear(channel_count, channel_count),
        )
        self.up, self.down = nn.Linear(channel_count, 1024), nn.Linear(1024, channel_count)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        x, context = self.norm(self.project(x)), self.norm(self.project(context))
        q, k, v = (t.unflatten(2, (4, -1)).transpose(1, 2) for t in (self.q(x), *self.kv(context).chunk(2, 2)))
        x = self.feed_norm(x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)))
        return x + self.down(gelu(self.up(x)))


def split_channels(x: Tensor, ratio: int) -> Tensor:
    """Converts channels into `ratio` times as many points: a reshape in the channels-first layout."""
    return x.transpose(1, 2).reshape(len(x), -1, ratio * x.shape[1]).transpose(1, 2)


class AttentionEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = Mlp(3, 64, 64, norm=False, activation=gelu)
        self.gather = nn.ModuleList(AttentionBlock(channel_count, channel_count) for channel_count in (64, 128, 256))
        self.mix = nn.ModuleList(AttentionBlock(channel_count, channel_count) for channel_count in (128, 256, 512))

    def forward(self, scans: Tensor) -> Tensor:
        xyz, x = scans, self.embed(scans)
        for gather, mix, downsampling_ratio in zip(self.gather, self.mix, (4, 8, 16)):
            selected_indices = select_farthest_points(xyz, scans.shape[1] // downsampling_ratio)
            xyz, selected_features = gather_rows(xyz, selected_indices), gather_rows(x, selected_indices)
            x = torch.cat([gather(selected_features, x), selected_features], 2)
            x = mix(x, x)
        return x.amax(1)


class SeedGenerator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.adjust, self.widen = nn.Linear(512, 512), nn.Linear(64, 512)
        self.spread, self.spread_bias = nn.Parameter(torch.zeros(128 * 64, 512)), nn.Parameter(torch.zeros(64))
        self.blocks = nn.ModuleList(AttentionBlock(512, 512) for _ in range(3))
        self.place = Mlp(256, 64, 3, norm=False, activation=gelu)

    def forward(self, code: Tensor) -> Tensor:
        kernel = self.spread.view(128, 64, 512).permute(2, 1, 0)
        tokens = F.conv_transpose1d(gelu(self.adjust(code)).unsqueeze(2), kernel, self.spread_bias)
        x = gelu(self.widen(gelu(tokens).transpose(1, 2)))
        for block in self.blocks:
            x = block(x, x)
        return self.place(split_channels(x, 2))


class Refiner(nn.Module):
    def __init__(self, ratio: int) -> None:
        super().__init__()
        self.embed, self.shape, self.offsets = (
            Mlp(*channel_counts, norm=False, activation=gelu)
            for channel_counts in ((3, 64, 128), (512, 256, 128), (128, 64, 3))
        )
        self.first, self.second, self.third = (
            AttentionBlock(256, 512),
            AttentionBlock(512, 512),
            AttentionBlock(512, 128 * ratio),
        )
        self.fan, self.merge, self.ratio = nn.Linear(128 * ratio, 128 * ratio), nn.Linear(256, 128), ratio

    def forward(self, xyz: Tensor, code: Tensor) -> Tensor:
        parents = self.embed(xyz)
        x = concatenate_code(self.shape(code), parents)
        for block in (self.first, self.second, self.third):
            x = block(x, x)
        x = torch.cat([split_channels(self.fan(x), self.ratio), parents.repeat(1, self.ratio, 1)], 2)
        return xyz.repeat(1, self.ratio, 1) + self.offsets(self.merge(x))


class PointAttN(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        coarse_ratio, fine_ratio = {8192: (4, 4), 16384: (4, 8)}.get(point_count, (1, 4))
        self.encoder, self.seeds, self.coarse, self.fine = (
            AttentionEncoder(),
            SeedGenerator(),
            Refiner(coarse_ratio),
            Refiner(fine_ratio),
        )
        self.initial_point_count = point_count // (coarse_ratio * fine_ratio)

    def forward(self, scans: Tensor) -> list[Tensor]:
        code = self.encoder(scans)
        seeds = self.seeds(code)
        coarse = self.coarse(downsample_points(torch.cat([scans, seeds], 1), self.initial_point_count), code)
        return [seeds, coarse, self.fine(coarse, code)]

    def compute_loss(self, clouds: list[Tensor], scans: Tensor, ground_truths: Tensor) -> Tensor:
        targets = [*(downsample_points(ground_truths, cloud.shape[1]) for cloud in clouds[:2]), ground_truths]
        return sum_tensors(map(compute_chamfer_l1, clouds, targets))


BASELINES: dict[str, Callable[[int], Baseline]] = {
    network.__name__.lower(): network
    for network in (FoldingNet, Pcn, TopNet, AtlasNet, PfNet, GrNet, SeedFormer, PointAttN, AnchorFormer)
}


def create_baseline(name: str, input_point_count: int, output_point_count: int) -> Baseline:
    if name == "grnet":
        return GrNet(output_point_count, resolution=64 if input_point_count >= 1024 else 32)
    return BASELINES[name](output_point_count)
