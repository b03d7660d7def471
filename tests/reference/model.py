"""CAM-FGP, the network of models/camfgp/. Tensors are [batch, points, channels]; coordinates stay float32.

Submodule and parameter attributes are named by the model file's tensor names, and Config's fields by its JSON keys.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from geometry import find_nearest_neighbors, gather_rows, sample_farthest_points


@dataclass(frozen=True)
class Config:
    widths: tuple[int, ...] = (64, 192, 384)  # FGDE stages
    points: tuple[int, ...] = (2048, 512, 128, 32)  # stage i reduces points[i] to points[i + 1]
    neighbours: int = 16
    states: int = 32
    seeds: int = 256
    seed_depth: int = 3
    coarse_width: int = 256
    coarse_depth: int = 3
    fine_width: int = 128
    fine_depth: int = 2
    splits: tuple[int, int] = (4, 8)  # 512 -> 2048 -> 16384; (4, 4) gives 8192
    local_geometry: bool = True  # the ablation flags of the paper's table 4; FGDE is local_geometry plus dcpm
    dcpm: bool = True
    fusion: bool = True
    smoothing: bool = False


SMALL_CONFIG = Config(
    widths=(64, 128, 192), coarse_width=128, fine_width=64, seed_depth=2, coarse_depth=2, fine_depth=1
)


def initialize_to_zero(layer: nn.Linear) -> nn.Linear:
    """Zeroes the last layer of a residual branch, so that the block is initially the identity."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def compute_fourier_features(xyz: Tensor) -> Tensor:
    """64 channels: x, y, z, their norm, and sines and cosines at ten frequencies from 1 to 64."""
    angles = (xyz.unsqueeze(-1) * torch.logspace(0, 6, 10, base=2, device=xyz.device)).flatten(-2)
    return torch.cat([xyz, xyz.norm(dim=-1, keepdim=True), angles.sin(), angles.cos()], -1)


def compute_covariance_features(xyz: Tensor, neighbor_indices: Tensor) -> Tensor:
    """16 channels per point. The covariance encodes curvature and orientation; the centroid offset, a boundary."""
    offsets = gather_rows(xyz, neighbor_indices) - xyz.unsqueeze(2)
    radius = (offsets.square().sum(-1).mean(2, keepdim=True) + 1e-8).sqrt()
    offsets = offsets / radius.unsqueeze(-1)
    centroid_offset = offsets.mean(2)
    covariance = (offsets.unsqueeze(-1) * offsets.unsqueeze(-2)).mean(2).flatten(-2)
    magnitudes = [centroid_offset.norm(dim=-1, keepdim=True), covariance.square().sum(-1, keepdim=True)]
    return torch.cat([3 * covariance, 2 * centroid_offset, *magnitudes, radius * 16, radius.log() / 4], -1)


def compute_plane_offsets(xyz: Tensor, neighbor_indices: Tensor) -> Tensor:
    """Each point's offset to its neighbors' plane. The normal is a soft argmin over the covariance's eigenvalues."""
    offsets = gather_rows(xyz, neighbor_indices) - xyz.unsqueeze(2)
    centroid_offset = offsets.mean(2, keepdim=True)
    eigenvalues, eigenvectors = torch.linalg.eigh(
        ((offsets - centroid_offset).mT @ (offsets - centroid_offset)).double()
    )
    axis_weights = (-16 * (eigenvalues / (eigenvalues.sum(-1, keepdim=True) + 1e-20) + 1e-3).log()).softmax(-1)
    return ((centroid_offset.double() @ eigenvectors * axis_weights.unsqueeze(-2)) @ eigenvectors.mT).squeeze(2).float()


def compute_log_heights(heights: Tensor) -> Tensor:
    return (4.5 * heights + 0.135).log()


@dataclass
class Roughness:
    input_heights: Tensor
    smoothed_heights: Tensor
    strength: Tensor


class Smoothing(nn.Module):
    def __init__(self, neighbor_count: int) -> None:
        super().__init__()
        self.neighbor_count, self.gate = neighbor_count, initialize_to_zero(nn.Linear(1, 1))

    def forward(self, xyz: Tensor) -> tuple[Tensor, Roughness]:
        is_first_occurrence = find_nearest_neighbors(xyz, xyz, 1) == torch.arange(
            xyz.shape[1], device=xyz.device
        ).unsqueeze(1)
        neighbor_indices = find_nearest_neighbors(xyz, xyz.where(is_first_occurrence, 1e9), self.neighbor_count)
        plane_offsets = compute_plane_offsets(xyz, neighbor_indices)
        spacing = (gather_rows(xyz, neighbor_indices[..., 1]) - xyz).norm(dim=-1, keepdim=True).mean(
            1, keepdim=True
        ) + 1e-6
        input_heights, projected_heights = (
            compute_plane_offsets(x, neighbor_indices[..., :6]).norm(dim=-1, keepdim=True) / spacing
            for x in (xyz, xyz + plane_offsets)
        )
        strength = (200 * self.gate(8 * compute_log_heights(input_heights).mean(1, keepdim=True)).float() - 4).sigmoid()
        return xyz + strength.detach() * plane_offsets, Roughness(
            input_heights, input_heights + strength * (projected_heights - input_heights), strength
        )


def compute_neighbor_argmax(values: Tensor, neighbor_indices: Tensor) -> Tensor:
    """[B, Q, C]: for each channel, the index into `neighbor_indices` of the neighbor with the maximum value."""
    return gather_rows(values, neighbor_indices).argmax(2)


def max_pool_points(x: Tensor) -> Tensor:
    return x.amax(1)


class FeedForward(nn.Module):
    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channel_count)
        self.up, self.down = (
            nn.Linear(channel_count, 2 * channel_count),
            initialize_to_zero(nn.Linear(2 * channel_count, channel_count)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(F.gelu(self.up(self.norm(x)), approximate="tanh"))


class Attention(nn.Module):
    """Self-attention, or cross-attention if `context_channels` is set."""

    def __init__(self, channel_count: int, head_count: int, head_dim: int, context_channels: int | None = None) -> None:
        super().__init__()
        self.head_count, inner_dim = head_count, head_count * head_dim
        self.norm, self.out = nn.LayerNorm(channel_count), initialize_to_zero(nn.Linear(inner_dim, channel_count))
        if context_channels is None:
            self.qkv = nn.Linear(channel_count, 3 * inner_dim)
        else:
            self.q = nn.Linear(channel_count, inner_dim)
            self.context_norm, self.kv = nn.LayerNorm(context_channels), nn.Linear(context_channels, 2 * inner_dim)

    def forward(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        if context is None:
            q, k, v = self.qkv(self.norm(x)).chunk(3, -1)
        else:
            q, (k, v) = self.q(self.norm(x)), self.kv(self.context_norm(context)).chunk(2, -1)
        q, k, v = (t.unflatten(-1, (self.head_count, -1)).transpose(1, 2) for t in (q, k, v))
        return x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class NeighborMaxPool(nn.Module):
    """out_i = max over neighbors j of (W f_j + R (p_j - q_i) / spacing): an edge convolution without edge tensors."""

    def __init__(self, in_channels: int, out_channels: int, spacing: float) -> None:
        super().__init__()
        self.norm, self.project, self.spacing = nn.LayerNorm(in_channels), nn.Linear(in_channels, out_channels), spacing
        self.relative = nn.Parameter(torch.randn(3, out_channels) / math.sqrt(3))

    def forward(self, queries: Tensor, xyz: Tensor, features: Tensor, neighbor_indices: Tensor) -> Tensor:
        # R (p_j - q_i) = R p_j - R q_i, which holds only because both terms are float32.
        with torch.autocast(xyz.device.type, enabled=False):
            source_term, query_term = (p @ (self.relative / self.spacing) for p in (xyz, queries))
        values = self.project(self.norm(features)).float() + source_term
        with torch.no_grad():
            argmax_indices = neighbor_indices.long().gather(2, compute_neighbor_argmax(values, neighbor_indices))
        return values.gather(1, argmax_indices) - query_term


class LocalMixer(nn.Module):
    """Aggregates the features of each query's nearest neighbors, from the same point cloud or another."""

    def __init__(self, channel_count: int, source_channels: int, spacing: float) -> None:
        super().__init__()
        self.gather, self.norm = NeighborMaxPool(source_channels, channel_count, spacing), nn.LayerNorm(channel_count)
        self.own, self.out = (
            nn.Linear(channel_count, channel_count),
            initialize_to_zero(nn.Linear(channel_count, channel_count)),
        )

    def forward(self, x: Tensor, queries: Tensor, xyz: Tensor, features: Tensor, neighbor_indices: Tensor) -> Tensor:
        mixed = self.gather(queries, xyz, features, neighbor_indices) + self.own(self.norm(x))
        return x + self.out(F.gelu(mixed, approximate="tanh"))


class StateMixer(nn.Module):
    """Eq. 15: L points are pooled into N states, which are mixed and projected back to the points. O(L)."""

    def __init__(self, channel_count: int, state_count: int) -> None:
        super().__init__()
        self.norm, self.bcd = nn.LayerNorm(channel_count), nn.Linear(channel_count, 3 * state_count)
        self.saliency = nn.Parameter(torch.zeros(state_count))
        self.gate, self.out = (
            nn.Linear(channel_count, 2 * channel_count),
            initialize_to_zero(nn.Linear(channel_count, channel_count)),
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.norm(x)
        b, c, delta = self.bcd(tokens).chunk(3, -1)
        importance = (delta * self.saliency.exp()).softmax(1)
        value, gate = self.gate((importance * b).transpose(1, 2) @ tokens).chunk(2, -1)
        hidden_states = value * F.silu(gate) + value
        return x + c @ self.out(hidden_states) / math.sqrt(c.shape[-1]), hidden_states


class EncoderStage(nn.Module):
    """One FGDE scale: local geometry, then DCPM (eq. 1 and 2, single-headed), then the state mixer."""

    def __init__(self, config: Config, stage_index: int) -> None:
        super().__init__()
        self.config, self.low_count = config, config.points[stage_index + 1]
        channel_count, next_channel_count = (
            config.widths[stage_index],
            config.widths[min(stage_index + 1, len(config.widths) - 1)],
        )
        spacing, head_dim = 2 / math.sqrt(config.points[stage_index]), min(channel_count, 128)
        self.place, self.pool = (
            nn.Linear(64, channel_count),
            NeighborMaxPool(channel_count, next_channel_count, spacing),
        )
        self.low_feed, self.states, self.feed = (
            FeedForward(next_channel_count),
            StateMixer(channel_count, config.states),
            FeedForward(channel_count),
        )
        self.merge = nn.Linear(channel_count, next_channel_count) if stage_index + 1 < len(config.widths) else None
        if config.local_geometry:
            self.local = LocalMixer(channel_count, channel_count, spacing)
        if config.dcpm:
            self.low_place, self.low_self = nn.Linear(64, next_channel_count), Attention(next_channel_count, 1, 128)
            self.cross = Attention(channel_count, 1, head_dim, context_channels=next_channel_count)

    def forward(self, xyz: Tensor, x: Tensor, neighbor_indices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the detail-aware features, the next stage's input and the hidden states."""
        low_count = self.low_count  # points are in sampling order, so the low resolution is a prefix
        high_features = x + self.place(compute_fourier_features(xyz))
        if self.config.local_geometry:
            high_features = self.local(high_features, xyz, xyz, high_features, neighbor_indices)
        low_features = self.pool(xyz[:, :low_count], xyz, high_features, neighbor_indices[:, :low_count])
        if self.config.dcpm:
            low_features = self.low_self(low_features + self.low_place(compute_fourier_features(xyz[:, :low_count])))
        low_features = self.low_feed(low_features)
        if self.config.dcpm:
            high_features = self.cross(high_features, low_features)
        high_features, hidden_states = self.states(high_features)
        high_features = self.feed(high_features)
        return (
            high_features,
            low_features + self.merge(high_features[:, :low_count]) if self.merge else low_features,
            hidden_states,
        )


@dataclass
class Encoding:
    xyz: list[Tensor]
    features: list[Tensor]
    shape_code: Tensor
    roughness: Roughness | None = None


class Encoder(nn.Module):
    """FGDE, then multi-stage fusion (eq. 12-14) into one shape code."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, code_channels = config, config.widths[-1]
        self.stem = nn.Linear(16, config.widths[0])
        self.stages = nn.ModuleList(EncoderStage(config, i) for i in range(len(config.widths)))
        head_input_channels = [code_channels, *config.widths] if config.fusion else [code_channels]
        self.heads = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(w), nn.Linear(w, code_channels)) for w in head_input_channels
        )
        self.beta = nn.Parameter(torch.zeros(len(head_input_channels)))

    def forward(self, partial: Tensor) -> Encoding:
        config = self.config
        # Farthest point samples come first; the remaining points keep their input order.
        selected_indices = sample_farthest_points(partial, config.points[1]).long()
        sort_keys = torch.arange(partial.shape[1], device=partial.device).expand(len(partial), -1) + config.points[1]
        sort_keys = sort_keys.scatter_reduce(
            1, selected_indices, sort_keys[:, : config.points[1]] - config.points[1], "amin"
        )
        sorted_points = gather_rows(partial, sort_keys.argsort(1))
        clouds, features, stage_states, x = [], [], [], None
        for stage, point_count in zip(self.stages, config.points):
            xyz = sorted_points[:, :point_count]
            neighbor_indices = find_nearest_neighbors(xyz, xyz, config.neighbours)
            if x is None:
                x = self.stem(compute_covariance_features(xyz, neighbor_indices) * config.local_geometry)
            high_features, x, hidden_states = stage(xyz, x, neighbor_indices)
            clouds.append(xyz)
            features.append(high_features)
            stage_states.append(hidden_states)
        assert x is not None
        pooled = [max_pool_points(x), *(h.mean(1) for h in stage_states)]
        codes = [w * head(p) for w, head, p in zip(self.beta.softmax(0), self.heads, pooled)]
        return Encoding(clouds, features, sum(codes[1:], codes[0]))


class DecoderBlock(nn.Module):
    def __init__(self, channel_count: int, context_channels: int) -> None:
        super().__init__()
        self.own, self.cross = (
            Attention(channel_count, channel_count // 64, 64),
            Attention(channel_count, channel_count // 64, 64, context_channels),
        )
        self.feed = FeedForward(channel_count)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        return self.feed(self.cross(self.own(x), context))


class FineDecoderBlock(nn.Module):
    """At 2048 points, local mixing, cross-attention to the coarse level and state mixing replace self-attention."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        channel_count = config.fine_width
        self.local, self.cross = (
            LocalMixer(channel_count, channel_count, 0.05),
            Attention(channel_count, 1, 64, config.coarse_width),
        )
        self.states, self.feed = StateMixer(channel_count, config.states), FeedForward(channel_count)

    def forward(self, x: Tensor, xyz: Tensor, neighbor_indices: Tensor, coarse_features: Tensor) -> Tensor:
        return self.feed(self.states(self.cross(self.local(x, xyz, xyz, x, neighbor_indices), coarse_features))[0])


class OffsetHead(nn.Module):
    """Maps each point's features to `upsampling_factor` float32 displacements."""

    def __init__(self, channel_count: int, upsampling_factor: int, offset_scale: float) -> None:
        super().__init__()
        self.norm, self.offset_scale = nn.LayerNorm(channel_count), offset_scale
        self.up, self.out = (
            nn.Linear(channel_count, 2 * channel_count),
            nn.Linear(2 * channel_count, 3 * upsampling_factor),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.offset_scale * self.out(F.gelu(self.up(self.norm(x)), approximate="tanh")).float().unflatten(
            -1, (-1, 3)
        )


class CamFgp(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.encoder = config, Encoder(config)
        self.smoothing = Smoothing(config.neighbours) if config.smoothing else None
        (first_channels, middle_channels, code_channels), coarse_channels, fine_channels = (
            config.widths,
            config.coarse_width,
            config.fine_width,
        )
        self.queries = nn.Parameter(torch.randn(config.seeds, coarse_channels) / 2)
        self.seed_shape = nn.Linear(code_channels, coarse_channels)
        self.seed_blocks = nn.ModuleList(DecoderBlock(coarse_channels, code_channels) for _ in range(config.seed_depth))
        self.seed_points = OffsetHead(coarse_channels, 1, 1.0)
        self.visible = nn.Linear(middle_channels, coarse_channels)
        self.coarse_place, self.coarse_shape = nn.Linear(64, coarse_channels), nn.Linear(code_channels, coarse_channels)
        self.coarse_local = LocalMixer(coarse_channels, coarse_channels, 0.1)
        self.coarse_blocks = nn.ModuleList(
            DecoderBlock(coarse_channels, middle_channels) for _ in range(config.coarse_depth)
        )
        self.coarse_offsets = OffsetHead(coarse_channels, config.splits[0], 0.1)
        self.children_norm, self.children_split = (
            nn.LayerNorm(coarse_channels),
            nn.Linear(coarse_channels, config.splits[0] * fine_channels),
        )
        self.fine_place, self.detail = nn.Linear(64, fine_channels), LocalMixer(fine_channels, first_channels, 0.1)
        self.fine_blocks = nn.ModuleList(FineDecoderBlock(config) for _ in range(config.fine_depth))
        self.fine_offsets = OffsetHead(fine_channels, config.splits[1], 0.03)

    def encode(self, partial: Tensor) -> Encoding:
        partial, roughness = self.smoothing(partial) if self.smoothing else (partial, None)
        encoding: Encoding = self.encoder(partial)
        encoding.roughness = roughness
        return encoding

    def forward(self, partial: Tensor) -> tuple[list[Tensor], Encoding]:
        """Returns the clouds from coarse to dense, and the encoding that HOTN aligns."""
        encoding, k = self.encode(partial), self.config.neighbours

        x = self.queries + self.seed_shape(encoding.shape_code).unsqueeze(1)
        for block in self.seed_blocks:
            x = block(x, encoding.features[2])
        seeds = self.seed_points(x).squeeze(2)

        # The coarse level is sampled from the visible points and the seeds, so scanned regions are preserved.
        candidates = torch.cat([encoding.xyz[1], seeds], 1)
        selected_indices = sample_farthest_points(candidates.detach(), self.config.points[1])
        coarse, x = (
            gather_rows(candidates, selected_indices),
            gather_rows(torch.cat([self.visible(encoding.features[1]), x], 1), selected_indices),
        )
        positions = coarse.detach()
        x = (
            x
            + self.coarse_place(compute_fourier_features(positions))
            + self.coarse_shape(encoding.shape_code).unsqueeze(1)
        )
        x = self.coarse_local(x, positions, positions, x, find_nearest_neighbors(positions, positions, k))
        for block in self.coarse_blocks:
            x = block(x, encoding.features[1])
        middle = (coarse.unsqueeze(2) + self.coarse_offsets(x)).flatten(1, 2)

        positions = middle.detach()
        y = self.children_split(self.children_norm(x)).view(*positions.shape[:2], -1) + self.fine_place(
            compute_fourier_features(positions)
        )
        y = self.detail(
            y,
            positions,
            encoding.xyz[0],
            encoding.features[0],
            find_nearest_neighbors(positions, encoding.xyz[0], k // 2),
        )
        neighbor_indices = find_nearest_neighbors(positions, positions, k // 2)
        for block in self.fine_blocks:
            y = block(y, positions, neighbor_indices, x)
        return [seeds, middle, (middle.unsqueeze(2) + self.fine_offsets(y)).flatten(1, 2)], encoding
