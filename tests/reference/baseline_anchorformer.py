"""AnchorFormer, with explicit edge features and PyTorch's own group and instance norm."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baseline_layers import (
    Baseline,
    Mlp,
    PointBatchNorm,
    compute_chamfer_l1,
    concatenate_code,
    gelu,
    leaky_relu,
    make_patch_grid,
    select_farthest_points,
    select_neighbors,
    upcast,
)
from geometry import gather_rows


def make_matrix(input_size: int, output_size: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(output_size, input_size))


def apply_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    q, k, v = (x.unflatten(2, (6, -1)).transpose(1, 2) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


class EdgeConvolution(nn.Module):
    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.weight, self.norm = make_matrix(2 * input_size, output_size), nn.GroupNorm(4, output_size)

    def forward(self, points: Tensor, features: Tensor, center_count: int) -> tuple[Tensor, Tensor]:
        centers, center_features = points, features
        if center_count < points.shape[1]:
            indices = select_farthest_points(points, center_count)
            centers, center_features = gather_rows(points, indices), gather_rows(features, indices)
        neighbors = gather_rows(features, select_neighbors(centers, points, 16))
        center_features = center_features.unsqueeze(2).expand_as(neighbors)
        edges = F.linear(torch.cat([neighbors - center_features, center_features], 3), self.weight)
        return centers, leaky_relu(self.norm(edges.movedim(3, 1))).max(3).values.transpose(1, 2)


class PatchEmbedding(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lift = nn.Linear(3, 8)
        self.edges = nn.ModuleList(EdgeConvolution(a, b) for a, b in pairwise((8, 32, 64, 64, 128)))
        self.position, self.features = (
            Mlp(3, 128, 384, activation=leaky_relu),
            Mlp(128, 384, 384, activation=leaky_relu),
        )

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor]:
        points, features = scans, self.lift(scans)
        for layer, center_count in zip(self.edges, (scans.shape[1], 512, 512, 128)):
            points, features = layer(points, features, center_count)
        return points, self.position(points) + self.features(features)


class FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(384), nn.Linear(384, 768), nn.Linear(768, 384)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(gelu(self.up(self.norm(x))))


class CrossAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.context_norm, self.output = nn.LayerNorm(384), nn.LayerNorm(384), nn.Linear(384, 384)
        self.q, self.kv = make_matrix(384, 384), make_matrix(384, 2 * 384)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        k, v = F.linear(self.context_norm(context), self.kv).chunk(2, 2)
        return x + self.output(apply_attention(F.linear(self.norm(x), self.q), k, v))


class TransformerBlock(nn.Module):
    def __init__(self, has_cross_attention: bool) -> None:
        super().__init__()
        self.norm, self.qkv, self.output = nn.LayerNorm(384), make_matrix(384, 3 * 384), nn.Linear(384, 384)
        self.cross, self.feed_forward = CrossAttention() if has_cross_attention else None, FeedForward()

    def forward(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        x = x + self.output(apply_attention(*F.linear(self.norm(x), self.qkv).chunk(3, 2)))
        return self.feed_forward(x if self.cross is None else self.cross(x, context))


class AnchorBlock(nn.Module):
    def __init__(self, token_count: int) -> None:
        super().__init__()
        self.transformer = TransformerBlock(False)
        self.anchors = Mlp(token_count, 256, 64, 16, norm=False, activation=leaky_relu)
        self.first_fold, self.second_fold = Mlp(387, 192, 96, 3), Mlp(387, 192, 96, 3)

    def forward(self, points: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.transformer(x)
        code = x.max(1).values
        anchors = self.anchors((code.unsqueeze(1) - x).mT).mT
        positions = (anchors @ x.mT / 384**0.5).softmax(2) @ points
        for fold in (self.first_fold, self.second_fold):
            positions = fold(concatenate_code(code, positions))
        return torch.cat([points, positions], 1), torch.cat([x, anchors], 1)


class PointMorphing(nn.Module):
    def __init__(self, patch_point_count: int) -> None:
        super().__init__()
        self.global_projection, self.local_projection = nn.Linear(1024, 384), nn.Linear(387, 384)
        self.weights, self.biases = Mlp(384, 384, 448, norm=False), Mlp(384, 384, 448, norm=False)
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise((2, 256, 128, 64)))
        self.norms = nn.ModuleList(PointBatchNorm(size) for size in (256, 128, 64))
        self.output, self.grid = nn.Linear(64, 3), make_patch_grid(patch_point_count, -1, 1)

    def forward(self, points: Tensor, queries: Tensor, code: Tensor) -> Tensor:
        weights = self.weights(self.global_projection(code)).repeat_interleave(points.shape[1], 0)
        biases = self.biases(self.local_projection(torch.cat([queries, points], 2))).flatten(0, 1)
        x, sizes = self.grid, [256, 128, 64]
        for layer, norm, weight, bias in zip(self.layers, self.norms, weights.split(sizes, 1), biases.split(sizes, 1)):
            normalized = F.instance_norm(layer(x).mT).mT
            x = norm((normalized * weight.unsqueeze(1) + bias.unsqueeze(1)).contiguous()).relu()
        return (points.unsqueeze(2) + self.output(x).tanh().unflatten(0, points.shape[:2])).flatten(1, 2)


def build_spanning_trees(distances: Tensor) -> Tensor:
    """Returns the adjacency matrices [G, n, n] of the minimum spanning trees, by Prim's algorithm."""
    points = torch.arange(distances.shape[1], device=distances.device)
    is_member, costs = (points == 0).expand(len(distances), -1), distances[:, 0]
    sources = torch.zeros_like(costs, dtype=torch.long)
    for _ in range(len(points) - 1):
        newest = costs.masked_fill(is_member, torch.inf).argmin(1, keepdim=True)
        is_member = is_member | (points == newest)
        new_costs = gather_rows(distances, newest)[:, 0]
        is_closer = (new_costs < costs) & ~is_member
        costs, sources = new_costs.where(is_closer, costs), newest.where(is_closer, sources)
    edges = (sources.unsqueeze(2) == points) & (points > 0).unsqueeze(1)
    return edges | edges.mT


def compute_expansion_penalty(cloud: Tensor, group_size: int, min_length_ratio: float) -> Tensor:
    groups = cloud.reshape(-1, group_size, 3)
    with torch.no_grad():
        distances = (groups.unsqueeze(1) - groups.unsqueeze(2)).norm(dim=3)
        is_edge = build_spanning_trees(distances)
        mean_lengths = (distances * is_edge).sum((1, 2), keepdim=True) / (2 * (group_size - 1))
        # An edge points away from the end that becomes a leaf first, or from its higher index if both do at once.
        removal_rounds = torch.zeros_like(groups[..., 0], dtype=torch.long)
        is_remaining = removal_rounds == 0
        for _ in range(group_size // 2):
            is_remaining = is_remaining & ((is_edge & is_remaining.unsqueeze(1)).sum(2) > 1)
            removal_rounds += is_remaining
        ranks = removal_rounds * group_size - torch.arange(group_size, device=cloud.device)
        is_long = distances > min_length_ratio * mean_lengths
        is_penalized, parents = (is_edge & is_long & (ranks.unsqueeze(2) < ranks.unsqueeze(1))).max(2)
    return ((groups - gather_rows(groups.detach(), parents)).square().sum(2) * is_penalized).mean()


class AnchorFormer(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        self.embedding, self.morphing = PatchEmbedding(), PointMorphing(point_count // 256)
        self.encoder = nn.ModuleList(AnchorBlock(128 + 16 * i) for i in range(8))
        self.decoder = nn.ModuleList(TransformerBlock(True) for _ in range(6))
        self.encoder_code, self.decoder_code = (Mlp(384, 1024, 1024, activation=leaky_relu) for _ in range(2))
        self.scatter = Mlp(1024, 1024, 384, norm=False)
        self.query = Mlp(1027, 1024, 1024, 384, norm=False, activation=leaky_relu)

    def forward(self, scans: Tensor) -> list[Tensor]:
        points, tokens = self.embedding(scans)
        for block in self.encoder:
            points, tokens = block(points, tokens)
        code = self.encoder_code(tokens).max(1).values
        coarse = upcast(points) + F.pad(self.scatter(code).view(-1, 128, 3), (0, 0, 128, 0))
        queries = self.query(concatenate_code(code, coarse))
        for block in self.decoder:
            queries = block(queries, tokens)
        return [coarse, self.morphing(coarse, queries, self.decoder_code(queries).max(1).values)]

    def compute_loss(self, clouds: list[Tensor], scans: Tensor, ground_truths: Tensor) -> Tensor:
        coarse, dense = clouds
        return (
            compute_chamfer_l1(coarse, ground_truths)
            + compute_chamfer_l1(dense, ground_truths)
            + 0.1 * compute_expansion_penalty(coarse, 16, 0.5)
            + 0.05 * compute_expansion_penalty(dense, min(64, dense.shape[1] // 256), 1.2)
        )
