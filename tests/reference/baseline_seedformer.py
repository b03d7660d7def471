"""SeedFormer, with every difference between neighbors computed per edge."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baseline_layers import (
    Baseline,
    Mlp,
    PointBatchNorm,
    compute_chamfer_l1,
    concatenate_code,
    downsample_points,
    select_neighbors,
    upcast,
)
from geometry import compute_nearest_distances, gather_rows


class ResidualMlp(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, output_size: int) -> None:
        super().__init__()
        self.mlp, self.shortcut = (
            Mlp(input_size, hidden_size, output_size, norm=False),
            nn.Linear(input_size, output_size),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.mlp(x) + self.shortcut(x)


class VectorAttention(nn.Module):
    def __init__(self, child_count: int, applies_softmax: bool) -> None:
        super().__init__()
        self.applies_softmax = applies_softmax
        self.position, self.hidden, self.norm = Mlp(3, 64, 64), nn.Linear(64, 256), PointBatchNorm(256)
        self.logit_weight = nn.Parameter(0.03 * torch.randn(64 * child_count, 256))
        self.logit_bias = nn.Parameter(torch.zeros(64))

    def forward(self, points: Tensor, q: Tensor, k: Tensor, v: Tensor, seeds: Tensor | None = None) -> Tensor:
        neighbors = select_neighbors(points, points, 20)
        encoding = self.position(points.unsqueeze(2) - gather_rows(points, neighbors))
        if seeds is not None:
            encoding = encoding + seeds.unsqueeze(2) - gather_rows(seeds, neighbors)
        hidden = self.norm(self.hidden(q.unsqueeze(2) - gather_rows(k, neighbors) + encoding)).relu()
        bias = self.logit_bias.repeat(len(self.logit_weight) // 64)
        logits = F.linear(hidden, self.logit_weight, bias).unflatten(3, (-1, 64))
        weights = logits.softmax(2) if self.applies_softmax else logits
        return (weights * (gather_rows(v, neighbors) + encoding).unsqueeze(3)).sum(2).flatten(1, 2)


class EncoderStage(nn.Module):
    def __init__(self, input_size: int, channel_count: int) -> None:
        super().__init__()
        self.mlp = Mlp(3 + input_size, channel_count // 2, channel_count, norm=False)
        self.input, self.qkv = nn.Linear(channel_count, 64), nn.Linear(64, 3 * 64)
        self.attention, self.output = VectorAttention(1, True), nn.Linear(64, channel_count)

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        centers = downsample_points(points, points.shape[1] // 4)
        neighbors = select_neighbors(centers, points, 16)
        edges = torch.cat([gather_rows(points, neighbors) - centers.unsqueeze(2), gather_rows(features, neighbors)], 3)
        x = self.mlp(edges).max(2).values
        return centers, x + self.output(self.attention(centers, *self.qkv(self.input(x)).chunk(3, 2)))


class UpsampleTransformer(nn.Module):
    def __init__(self, child_count: int, generates_seeds: bool = False) -> None:
        super().__init__()
        size, self.child_count = 256 if generates_seeds else 128, child_count
        self.value = ResidualMlp(2 * size, size, size)
        self.q, self.k, self.v = (nn.Linear(size, 64) for _ in range(3))
        self.seed = None if generates_seeds else nn.Linear(size, 64)
        self.shortcut = nn.Linear(size, 128) if generates_seeds else nn.Identity()
        self.attention, self.output = VectorAttention(child_count, not generates_seeds), nn.Linear(64, 128)

    def forward(self, points: Tensor, keys: Tensor, queries: Tensor, seed_features: Tensor | None = None) -> Tensor:
        values = self.value(torch.cat([keys, queries], 2))
        seeds = None if self.seed is None else self.seed(seed_features)
        children = self.output(self.attention(points, self.q(queries), self.k(keys), self.v(values), seeds))
        return children + self.shortcut(values).repeat_interleave(self.child_count, 1)


class SeedGenerator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code, self.transformer = Mlp(259, 512, 512, norm=False), UpsampleTransformer(2, generates_seeds=True)
        self.first, self.third = ResidualMlp(640, 128, 128), ResidualMlp(640, 128, 128)
        self.second, self.coordinates = ResidualMlp(128, 64, 128), Mlp(128, 64, 3, norm=False)

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        code = self.code(torch.cat([points, features], 2)).max(1).values
        x = self.second(self.first(concatenate_code(code, self.transformer(points, features, features))))
        x = self.third(concatenate_code(code, x))
        return upcast(self.coordinates(x)), x


class UpsampleLayer(nn.Module):
    def __init__(self, child_count: int) -> None:
        super().__init__()
        self.embedding, self.query = Mlp(3, 64, 128, norm=False), Mlp(384, 256, 128, norm=False)
        self.first, self.second = UpsampleTransformer(1), UpsampleTransformer(child_count)
        self.features, self.offsets = ResidualMlp(256, 128, 128), Mlp(128, 64, 3, norm=False)
        self.child_count = child_count

    def forward(
        self, points: Tensor, keys: Tensor | None, seeds: Tensor, seed_features: Tensor
    ) -> tuple[Tensor, Tensor]:
        neighbors = select_neighbors(points, seeds, 3)
        weights = 1 / ((gather_rows(seeds, neighbors) - points.unsqueeze(2)).square().sum(3, keepdim=True) + 1e-8)
        interpolated = (gather_rows(seed_features, neighbors) * weights / weights.sum(2, keepdim=True)).sum(2)
        embedded = self.embedding(points)
        queries = self.query(concatenate_code(embedded.max(1).values, torch.cat([embedded, interpolated], 2)))
        parents = self.first(points, queries if keys is None else keys, queries, interpolated)
        children = self.second(points, parents if keys is None else keys, parents, interpolated)
        features = self.features(torch.cat([children, parents.repeat_interleave(self.child_count, 1)], 2))
        return points.repeat_interleave(self.child_count, 1) + self.offsets(features.relu()).tanh(), features


class SeedFormer(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        ratios = {8192: (1, 4, 4), 16384: (1, 4, 8)}.get(point_count, (1, 1, 4))
        self.initial_point_count = point_count // (ratios[1] * ratios[2])
        self.first_stage, self.second_stage, self.seeds = EncoderStage(3, 128), EncoderStage(128, 256), SeedGenerator()
        self.layers = nn.ModuleList(UpsampleLayer(ratio) for ratio in ratios)

    def forward(self, scans: Tensor) -> list[Tensor]:
        seeds, seed_features = self.seeds(*self.second_stage(*self.first_stage(scans, scans)))
        points, features = downsample_points(torch.cat([seeds, scans], 1), self.initial_point_count), None
        clouds = [seeds]
        for layer in self.layers:
            points, features = layer(points, features, seeds, seed_features)
            clouds.append(points)
        return clouds

    def compute_loss(self, clouds: list[Tensor], scans: Tensor, ground_truths: Tensor) -> Tensor:
        loss = compute_nearest_distances(scans, clouds[-1]).mean() + compute_chamfer_l1(clouds[-1], ground_truths)
        for cloud in reversed(clouds[:-1]):
            ground_truths = downsample_points(ground_truths, cloud.shape[1])
            loss = loss + compute_chamfer_l1(cloud, ground_truths)
        return loss
