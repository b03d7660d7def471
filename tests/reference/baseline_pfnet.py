"""PF-Net and its discriminator."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baseline_layers import Baseline, Mlp, PointBatchNorm, compute_chamfer_l2, downsample_points, upcast


class CombinedMlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = (3, 64, 64, 128, 256, 512, 1024)
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(sizes))
        self.norms = nn.ModuleList(PointBatchNorm(size) for size in sizes[1:])

    def forward(self, x: Tensor) -> Tensor:
        features = [x]
        for layer, norm in zip(self.layers, self.norms):
            features.append(norm(layer(features[-1])).relu())
        return torch.cat([feature.max(1).values for feature in features[-4:]], 1)


class Discriminator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = [*pairwise((3, 64, 64, 128, 256)), *pairwise((448, 256, 128, 16, 1))]
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in sizes)
        self.norms = nn.ModuleList(PointBatchNorm(b, track_running_stats=False) for _, b in sizes[:-1])

    def forward(self, clouds: Tensor) -> Tensor:
        features = [clouds]
        for i in range(4):
            features.append(self.norms[i](self.layers[i](features[-1])).relu())
        x = torch.cat([feature.max(1).values for feature in features[-3:]], 1)
        for i in range(4, 7):
            x = self.norms[i](self.layers[i](x)).relu()
        return upcast(self.layers[7](x))


def compute_label_loss(logits: Tensor, label: float) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))


class PfNet(Baseline):
    def __init__(self, point_count: int) -> None:
        super().__init__()
        center_count = min(128, point_count // 16)
        self.encoders = nn.ModuleList(CombinedMlp() for _ in range(3))
        self.merge, self.merge_norm = nn.Linear(3, 1), PointBatchNorm(1)
        self.fine_code, self.middle_code = nn.Linear(1920, 1024), nn.Linear(1024, 512)
        self.coarse = Mlp(512, 256, 3 * center_count // 2, norm=False)
        self.middle_features, self.middle_offsets = nn.Linear(512, 64 * center_count), nn.Linear(128, 6)
        self.fine_features = nn.Linear(1024, 512 * center_count)
        self.fine_offsets = Mlp(512, 512, 256, 3 * point_count // center_count, norm=False)
        self.discriminator = Discriminator()

    def forward(self, scans: Tensor) -> list[Tensor]:
        inputs = [scans, *(downsample_points(scans, scans.shape[1] // divisor) for divisor in (2, 4))]
        codes = torch.stack([encoder(points) for encoder, points in zip(self.encoders, inputs)], 2)
        fine_code = self.fine_code(self.merge_norm(self.merge(codes)).relu().squeeze(2)).relu()
        middle_code = self.middle_code(fine_code).relu()
        clouds = [upcast(self.coarse(middle_code)).unflatten(1, (-1, 3))]
        for offsets in (
            self.middle_offsets(self.middle_features(middle_code).relu().unflatten(1, (-1, 128))),
            self.fine_offsets(self.fine_features(fine_code).relu().unflatten(1, (-1, 512))),
        ):
            clouds.append((clouds[-1].unsqueeze(2) + offsets.unflatten(2, (-1, 3))).flatten(1, 2))
        return clouds

    def compute_loss(self, clouds: list[Tensor], scans: Tensor, ground_truths: Tensor) -> Tensor:
        """Returns the generator's loss in the unit of CD-L2. The discriminator's loss adds only its gradient."""
        coarse, middle, dense = clouds
        reconstruction_loss = 50 * (
            compute_chamfer_l2(dense, ground_truths)
            + 0.1 * compute_chamfer_l2(coarse, downsample_points(ground_truths, coarse.shape[1]))
            + 0.2 * compute_chamfer_l2(middle, downsample_points(ground_truths, middle.shape[1]))
        )
        frozen_parameters = {name: parameter.detach() for name, parameter in self.discriminator.named_parameters()}
        adversarial_loss = compute_label_loss(
            torch.func.functional_call(self.discriminator, frozen_parameters, dense), 1
        )
        real_logits, fake_logits = self.discriminator(ground_truths), self.discriminator(dense.detach())
        discriminator_loss = compute_label_loss(real_logits, 1) + compute_label_loss(fake_logits, 0)
        adversarial_loss = adversarial_loss + discriminator_loss - discriminator_loss.detach()
        return (0.95 * reconstruction_loss + 0.05 * adversarial_loss) / (0.95 * 50)
