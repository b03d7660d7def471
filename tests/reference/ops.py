"""Checks the general ops and the optimizers against PyTorch, or with --bench times the ops beside it.

Each case repeats the fixed arguments of its row in ops/table/general_ops.cpp.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from check import Recorder

TOLERANCE = 2e-5
Shape = tuple[int, int]
CHECK_SHAPE, BENCH_SHAPES = (37, 70), {"small": (32, 64), "large": (2048, 1024)}


@dataclass(frozen=True)
class Case:
    create_inputs: Callable[[Shape], list[Tensor]]
    apply: Callable[..., Tensor]


def sample_normal(input_count: int) -> Callable[[Shape], list[Tensor]]:
    return lambda shape: [torch.randn(shape) for _ in range(input_count)]


def sample_ties(shape: Shape) -> list[Tensor]:
    """Multiples of 1/4, so that many elements equal each other."""
    return [(4 * torch.randn(shape)).round() / 4 for _ in range(2)]


def sample_positive(shape: Shape) -> Tensor:
    return 0.5 + 1.5 * torch.rand(shape)


def sample_mask(shape: Shape) -> Tensor:
    return torch.rand(shape) < 0.5


def sample_attention_inputs(shape: Shape) -> list[Tensor]:
    length = min(shape[0], 512)
    return [*(torch.randn(2, length, 128) for _ in range(3)), sample_mask((length, length))]


def apply_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, is_causal: bool) -> Tensor:
    q, k, v = (x.unflatten(2, (2, -1)).transpose(1, 2) for x in (q, k, v))
    y = F.scaled_dot_product_attention(q, k, v, None if is_causal else mask, is_causal=is_causal)
    return y.transpose(1, 2).flatten(2)


CASES = {
    "reciprocal": Case(lambda shape: [sample_positive(shape)], lambda x: 1.5 / x),
    "pow": Case(lambda shape: [sample_positive(shape)], lambda x: x**1.75),
    "pow_tensor": Case(lambda shape: [sample_positive(shape), torch.randn(shape)], torch.pow),
    "maximum": Case(sample_ties, torch.maximum),
    "minimum": Case(sample_ties, torch.minimum),
    # PyTorch's gradient exactly at a bound depends on whether there are one or two, so clamp has no ties.
    "clamp": Case(sample_normal(1), lambda x: x.clamp(-0.5, 0.75)),
    **{name: Case(sample_ties, getattr(torch, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "where": Case(lambda shape: [sample_mask(shape), *sample_ties(shape)], torch.where),
    "masked_fill": Case(lambda shape: [torch.randn(shape), sample_mask(shape)], lambda x, m: x.masked_fill(m, -2)),
    "dropout": Case(lambda shape: [torch.randn(shape), torch.tensor(5)], lambda x, _: F.dropout(x, 0.25)),
    "argmax": Case(lambda shape: sample_ties(shape)[:1], lambda x: x.argmax(1)),
    "var": Case(sample_normal(1), lambda x: x.var(1)),
    "logsumexp": Case(sample_normal(1), lambda x: x.logsumexp(1)),
    "log_softmax": Case(sample_normal(1), lambda x: x.log_softmax(1)),
    "permute": Case(lambda shape: [torch.randn(2, *shape)], lambda x: x.permute(2, 0, 1)),
    "stack": Case(sample_normal(2), lambda a, b: torch.stack([a, b, a], 1)),
    "embedding": Case(lambda shape: [torch.randint(shape[0], shape[:1]), torch.randn(shape)], F.embedding),
    "gather": Case(lambda shape: [torch.randn(shape), torch.randint(shape[1], shape)], lambda x, i: x.gather(1, i)),
    "scatter_add": Case(
        lambda shape: [torch.randn(shape), torch.randint(shape[1], shape), torch.randn(shape)],
        lambda x, indices, source: x.scatter_add(1, indices, source),
    ),
    "mse_loss": Case(sample_normal(2), F.mse_loss),
    "cross_entropy": Case(
        lambda shape: [torch.randn(shape), torch.randint(shape[1], shape[:1]).index_fill(0, torch.tensor(1), -100)],
        F.cross_entropy,
    ),
    "binary_cross_entropy": Case(
        lambda shape: [sample_positive(shape), sample_positive(shape)],
        lambda p, t: F.binary_cross_entropy(0.25 * p, 0.5 * t),
    ),
    "attention_masked": Case(sample_attention_inputs, partial(apply_attention, is_causal=False)),
    "attention_causal": Case(sample_attention_inputs, partial(apply_attention, is_causal=True)),
}
OPTIMIZERS: dict[str, Callable[[list[Tensor]], torch.optim.Optimizer]] = {
    "AdamW": torch.optim.AdamW,
    "SGD": torch.optim.SGD,
    "momentum": partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=0.01),
    "Nesterov": partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=0.01, nesterov=True),
}


def prepare_case(case: Case, shape: Shape, device: str) -> tuple[list[Tensor], Tensor | None, dict[str, Tensor]]:
    """Returns PyTorch's inputs, the gradient of the output if it has one, and the same tensors as a request."""
    inputs = [x.to(device).requires_grad_(x.is_floating_point()) for x in case.create_inputs(shape)]
    y = case.apply(*inputs)
    dy = torch.randn(y.shape, device=device) if y.requires_grad else None
    dtypes = {torch.bool: torch.uint8, torch.int64: torch.int32}
    request = {f"input.{i}": x.detach().to(dtypes.get(x.dtype, x.dtype)) for i, x in enumerate(inputs)}
    return inputs, dy, request | ({} if dy is None else {"dy": dy})


def compute_error(actual: Tensor, expected: Tensor) -> float:
    """The maximum error as a fraction of the largest value. NaN and a wrong shape are infinite errors."""
    if actual.shape != expected.shape:
        return math.inf
    error = (actual.double() - expected.double()).abs().max() / expected.double().abs().max()
    return error.nan_to_num(math.inf).item()


def check_op(record: Recorder, name: str) -> float:
    inputs, dy, request = prepare_case(CASES[name], CHECK_SHAPE, "cpu")
    actual = record(name, request)
    y = CASES[name].apply(*inputs)
    if name == "dropout":  # the generators differ, so camfgp's mask is checked for its rate and then reused
        mask = actual["y"] != 0
        y = inputs[0] * mask / 0.75 if abs(mask.float().mean() - 0.75) < 0.03 else y
    if dy is not None:
        y.backward(dy)
    gradient_errors = (
        compute_error(actual[f"gradient.{i}"], x.grad) for i, x in enumerate(inputs) if x.grad is not None
    )
    return max([compute_error(actual["y"], y.detach()), *gradient_errors])


def check_optimizer(record: Recorder, rule: str) -> float:
    initial_values, gradients = 0.01 * torch.randn(77), 3 * torch.randn(5, 77)
    actual = record("optimizer", {"values": initial_values, "gradients": gradients}, rule=rule)
    values = initial_values.clone().requires_grad_()
    optimizer = OPTIMIZERS[rule]([values])
    for gradient in gradients:
        values.grad = gradient.clone()
        optimizer.step()
    return compute_error(actual["values"] - initial_values, values.detach() - initial_values)


def measure_seconds(function: Callable[[], object], device: str, duration: float) -> float:
    """The same method as in ops.cpp."""
    function()  # the first call may import modules or load kernels
    min_seconds, call_count, deadline = math.inf, 1, time.perf_counter() + duration
    while (start := time.perf_counter()) < deadline:
        for _ in range(call_count):
            function()
        if device != "cpu":
            torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        min_seconds = min(min_seconds, seconds / call_count)
        call_count *= 2 if seconds < 0.005 else 1
    return min_seconds


def time_op(record: Recorder, name: str, shape: Shape, duration: float) -> Iterator[tuple[str, float, float]]:
    """Yields each pass's name, and its seconds in camfgp and in PyTorch."""
    apply = CASES[name].apply
    inputs, dy, request = prepare_case(CASES[name], shape, record.device)
    seconds = record(name, request, duration=duration, threads=torch.get_num_threads())["seconds"].tolist()
    with torch.no_grad():
        reference_seconds = measure_seconds(lambda: apply(*inputs), record.device, duration)
    yield "forward", seconds[0], reference_seconds
    if dy is not None:
        yield "both", seconds[1], measure_seconds(lambda: apply(*inputs).backward(dy), record.device, duration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path, help="the program built from ops.cpp")
    parser.add_argument("--device", default="cpu", help="camfgp's device; with --bench, PyTorch's too")
    parser.add_argument("--ops", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--bench", action="store_true")
    parser.add_argument("--duration", type=float, default=0.2, help="seconds per timing")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    record = Recorder(options.recorder, options.device)

    if options.bench:
        print(f"{'op':22}{'size':7}{'pass':9}{'camfgp us':>11}{'PyTorch us':>12}{'speedup':>9}")
        for name in options.ops:
            for size, shape in BENCH_SHAPES.items():
                for pass_name, seconds, reference_seconds in time_op(record, name, shape, options.duration):
                    timings = f"{1e6 * seconds:11.1f}{1e6 * reference_seconds:12.1f}{reference_seconds / seconds:9.2f}"
                    print(f"{name:22}{size:7}{pass_name:9}{timings}", flush=True)
        return

    errors = {name: check_op(record, name) for name in options.ops}
    errors |= {rule: check_optimizer(record, rule) for rule in OPTIMIZERS}
    for name, error in errors.items():
        print(f"{'ok' if error <= TOLERANCE else 'FAIL':5}{name:40}{error:8.1e}{TOLERANCE:8.0e}")
    sys.exit(0 if max(errors.values()) <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
