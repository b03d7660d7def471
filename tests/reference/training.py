"""The reference training step: loss, optimizer and CUDA graph capture."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from geometry import compute_chamfer_l1
from model import CamFgp
from transport import compute_hotn_distance, compute_roughness_distance

BF16_DEVICE_TYPES = {"cuda"}


def enable_mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type in BF16_DEVICE_TYPES)


def compute_completion_loss(model: CamFgp, partial: Tensor, complete: Tensor, target: Tensor | None = None) -> Tensor:
    """Chamfer-L1 at every level, plus HOTN at every FGDE stage if `target` holds unlabeled target-domain scans."""
    with enable_mixed_precision(partial.device):
        clouds, encoding = model(partial)
        target_encoding = None if target is None else model.encode(target)
    feature_pairs = list(zip(encoding.features, target_encoding.features)) if target_encoding else []
    loss_terms = [compute_chamfer_l1(cloud, complete).mean() for cloud in clouds]
    loss_terms += [0.01 / len(feature_pairs) * compute_hotn_distance(s[:, :128], t[:, :128]) for s, t in feature_pairs]
    if encoding.roughness and target_encoding and target_encoding.roughness:
        loss_terms.append(0.01 / 200 * compute_roughness_distance(encoding.roughness, target_encoding.roughness))
    return sum(loss_terms[1:], loss_terms[0])


def add_sensor_noise(scans: Tensor) -> Tensor:
    """Simulates another sensor: shuffles the points and adds Gaussian noise."""
    shuffled = scans[:, torch.rand(scans.shape[1], device=scans.device).argsort()]
    return shuffled + 0.02 * torch.randn_like(scans)


def orthogonalize_updates(updates: Tensor) -> Tensor:
    """Five quintic Newton-Schulz iterations on a stack of matrices, with Muon's published coefficients."""
    is_tall = updates.shape[-2] > updates.shape[-1]
    x = (updates.mT if is_tall else updates).to(torch.bfloat16 if updates.is_cuda else torch.float32)
    x = x / (x.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return (x.mT if is_tall else x).float()


class Optimizer:
    """AdamW. With `use_muon`, hidden matrices are updated by orthogonalized momentum scaled to AdamW's update size."""

    def __init__(self, model: nn.Module, learning_rate: Tensor, use_muon: bool, weight_decay: float = 0.05) -> None:
        self.learning_rate, self.weight_decay, self.parameters = learning_rate, weight_decay, list(model.parameters())
        self.muon_groups: dict[tuple[int, ...], list[Tensor]] = {}
        adamw_parameters: list[Tensor] = []
        for name, p in model.named_parameters():
            is_hidden_matrix = use_muon and name.endswith("weight") and p.dim() > 1 and min(len(p), p[0].numel()) >= 32
            (self.muon_groups.setdefault((len(p), p[0].numel()), []) if is_hidden_matrix else adamw_parameters).append(
                p
            )
        self.momenta = {shape: learning_rate.new_zeros(len(group), *shape) for shape, group in self.muon_groups.items()}
        matrices, vectors = [p for p in adamw_parameters if p.dim() > 1], [p for p in adamw_parameters if p.dim() <= 1]
        parameter_groups = [{"params": matrices, "weight_decay": weight_decay}, {"params": vectors, "weight_decay": 0}]
        self.adam = torch.optim.AdamW(
            parameter_groups, learning_rate, betas=(0.9, 0.95), fused=True, capturable=learning_rate.is_cuda
        )

    @torch.no_grad()
    def step(self) -> None:
        for p in self.parameters:
            p.grad = torch.zeros_like(p) if p.grad is None else p.grad
        nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.adam.step()
        for shape, group in self.muon_groups.items():
            gradients = torch.stack([p.grad.reshape(shape) for p in group if p.grad is not None])
            momentum = self.momenta[shape].lerp_(gradients, 0.05)
            updates = orthogonalize_updates(gradients.lerp_(momentum, 0.95)) * (
                0.2 * max(shape) ** 0.5 * self.learning_rate
            )
            torch._foreach_mul_(group, 1 - self.learning_rate * self.weight_decay)
            torch._foreach_sub_(group, [u.reshape(p.shape).contiguous() for u, p in zip(updates, group)])
        for p in self.parameters:
            p.grad = None


def capture_cuda_graph(function: Callable[[], object]) -> Callable[[], None]:
    """Runs `function` three times as warm-up, captures it as a CUDA graph and returns the graph's replay method."""
    capture_stream = torch.cuda.Stream()
    capture_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(capture_stream):
        for _ in range(3):
            function()
    torch.cuda.current_stream().wait_stream(capture_stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=capture_stream):
        function()
    return graph.replay
