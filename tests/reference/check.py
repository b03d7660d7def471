"""Checks camfgp's values and gradients against PyTorch, and its other algorithms against SciPy or POT."""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import ot
import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from scipy.spatial import cKDTree
from torch import Tensor

from baseline_layers import sample_farthest_points_brute_force
from baselines import BASELINES, create_baseline
from geometry import gather_rows
from metrics import compute_exact_emd, compute_scipy_metrics, generate_cases, run_compare
from model import SMALL_CONFIG, CamFgp, Config
from replay import SelectionReplay
from training import Optimizer, compute_completion_loss

TOLERANCE = 1e-4
FLOAT64_TOLERANCE = 1e-8
NETWORKS = {
    "full": Config(),
    "small": SMALL_CONFIG,
    "no local geometry": replace(SMALL_CONFIG, local_geometry=False),
    "no DCPM": replace(SMALL_CONFIG, dcpm=False),
    "no fusion": replace(SMALL_CONFIG, fusion=False),
    "smoothing": replace(SMALL_CONFIG, smoothing=True),
    "no FGDE, 8,192 out": replace(SMALL_CONFIG, local_geometry=False, dcpm=False, splits=(4, 4)),
}


@dataclass(frozen=True)
class CheckResult:
    description: str
    error: float
    tolerance: float = TOLERANCE
    detail: str = ""


@dataclass(frozen=True)
class Recording:
    tensors: dict[str, Tensor]
    metadata: dict[str, str]

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def select_prefix(self, prefix: str) -> dict[str, Tensor]:
        names = sorted(name for name in self.tensors if name.startswith(f"{prefix}."))
        return {name.removeprefix(f"{prefix}."): self.tensors[name] for name in names}


@dataclass(frozen=True)
class Recorder:
    """Runs record.cpp. Each side reads the safetensors file that the other wrote, which also checks the format."""

    program: Path
    device: str

    def __call__(self, task: str, tensors: dict[str, Tensor], **settings: object) -> Recording:
        with tempfile.TemporaryDirectory() as directory:
            request_path, result_path = f"{directory}/request.safetensors", f"{directory}/results.safetensors"
            metadata = {name: str(value) for name, value in settings.items() if value is not None}
            save_file(tensors, request_path, metadata or None)
            if subprocess.run(
                [self.program.absolute(), task, self.device, request_path, result_path], check=False
            ).returncode:
                sys.exit(f"{self.program} could not run the task {task}")
            with safe_open(result_path, "pt") as file:
                return Recording(
                    {name: tensor.clone() for name, tensor in load_file(result_path).items()}, file.metadata()
                )


def compute_relative_error(actual: Tensor, reference: Tensor) -> float:
    """Relative L2 error. Shapes must be equal, because broadcasting could mask a bug."""
    if actual.shape != reference.shape:
        return torch.inf
    return ((actual.double() - reference.detach().double()).norm() / reference.detach().double().norm()).item()


def find_max_error(description: str, errors: dict[str, float], tolerance: float = TOLERANCE) -> CheckResult:
    names = list(errors)
    name = names[np.argmax(list(errors.values()))]  # unlike max(), it ranks NaN highest
    return CheckResult(description, errors[name], tolerance, name)


def compare_tensors(description: str, actual: dict[str, Tensor], reference: dict[str, Tensor]) -> CheckResult:
    return find_max_error(
        description, {name: compute_relative_error(actual[name], tensor) for name, tensor in reference.items()}
    )


def check_configs(recorder: Recorder) -> Iterator[CheckResult]:
    metadata = recorder("configs", {}).metadata
    for name in ("full", "small"):
        is_equal = json.loads(metadata[name]) == json.loads(json.dumps(asdict(NETWORKS[name])))
        yield CheckResult(f"{name}: config mismatch", not is_equal, 0)


def check_network(recorder: Recorder, name: str, dataset_directory: Path | None, seed: int) -> Iterator[CheckResult]:
    actual = recorder("network", {}, config=json.dumps(asdict(NETWORKS[name])), data=dataset_directory, seed=seed)
    model, outputs = CamFgp(NETWORKS[name]), []
    model.load_state_dict(actual.select_prefix("weight"))
    model.register_forward_hook(lambda _module, _inputs, output: outputs.append(output))
    replay = SelectionReplay(actual.select_prefix("choice"), list(actual.select_prefix("directions").values()))
    with replay.patch_reference():
        loss = compute_completion_loss(model, actual["scans"], actual["truths"], actual["targets"])
    loss.backward()

    [(clouds, encoding)] = outputs
    values = {f"cloud.{i}": x for i, x in enumerate(clouds)} | {
        f"features.{i}": x for i, x in enumerate(encoding.features)
    }
    yield compare_tensors(f"{name}: outputs", actual.tensors, values)
    yield CheckResult(
        f"{name}: loss", compute_relative_error(actual["loss"], loss), detail=f"on {actual.metadata['shapes']}"
    )
    yield find_max_error(
        f"{name}: selections", {kernel: value.item() for kernel, value in replay.relative_errors.items()}
    )

    gradients = actual.select_prefix("gradient")
    nonzero_gradients = {key: p.grad for key, p in model.named_parameters() if p.grad is not None and p.grad.any()}
    yield compare_tensors(f"{name}: {len(nonzero_gradients)} gradients", gradients, nonzero_gradients)
    # Relative error is undefined where the reference gradient is zero, so those are divided by the total norm.
    if zero_gradient_names := sorted(gradients.keys() - nonzero_gradients.keys()):
        total_norm = torch.cat([gradient.flatten() for gradient in nonzero_gradients.values()]).norm()
        relative_errors = {key: (gradients[key].norm() / total_norm).item() for key in zero_gradient_names}
        yield find_max_error(f"{name}: {len(zero_gradient_names)} zero gradients", relative_errors, 1e-8)


def check_baseline(recorder: Recorder, name: str, seed: int) -> Iterator[CheckResult]:
    # Batch norm maps a batch of two codes to opposite values, so the cheaper networks use a batch of three.
    batch_size = 2 if name in ("grnet", "pointattn", "anchorformer") else 3
    point_count = 2048 if name == "anchorformer" else 512
    scans, ground_truths = (
        torch.rand(batch_size, input_count, 3, dtype=torch.float64) - 0.5 for input_count in (256, 600)
    )
    config = json.dumps({"architecture": name, "input_points": scans.shape[1], "output_points": point_count})
    actual = recorder("baseline", {"scans": scans, "truths": ground_truths}, config=config, seed=seed)
    model = create_baseline(name, scans.shape[1], point_count).double()
    counters = {key: value for key, value in model.named_buffers() if key.endswith("num_batches_tracked")}
    model.load_state_dict(actual.select_prefix("before") | counters)

    values = {f"cloud.{i}": cloud for i, cloud in enumerate(model(scans))}
    values["loss"] = model.compute_loss(list(values.values()), scans, ground_truths)
    values["loss"].backward()
    values |= {f"after.{key}": value for key, value in model.named_buffers() if ".running_" in key}
    with torch.no_grad():
        values["inferred"] = model.eval()(scans)[-1]
    yield replace(
        compare_tensors(f"{name}: outputs, loss, statistics", actual.tensors, values), tolerance=FLOAT64_TOLERANCE
    )

    # Batch norm cancels the preceding biases, so errors are relative to the total gradient norm.
    gradients = {key: p.grad for key, p in model.named_parameters() if p.grad is not None}
    total_norm = torch.stack([gradient.norm() for gradient in gradients.values()]).norm()
    relative_errors = {
        key: ((gradient - gradients[key]).norm() / total_norm).item()
        for key, gradient in actual.select_prefix("gradient").items()
    }
    yield find_max_error(f"{name}: {len(relative_errors)} gradients", relative_errors, FLOAT64_TOLERANCE)


def check_optimizer(recorder: Recorder, optimizer_name: str) -> Iterator[CheckResult]:
    # Gradients whose norm exceeds 1 are clipped.
    model, learning_rates, gradient_norms = (
        CamFgp(SMALL_CONFIG),
        torch.tensor([0.01, 0.02, 0.015, 0.005]),
        [0.3, 5.0, 0.9, 40.0],
    )
    parameter_count = sum(p.numel() for p in model.parameters())
    gradients = {
        f"gradient.{step}.{name}": torch.randn_like(p) * norm / parameter_count**0.5
        for step, norm in enumerate(gradient_norms)
        for name, p in model.named_parameters()
    }
    actual = recorder(
        "optimizer", gradients | {"rates": learning_rates}, config=json.dumps(asdict(SMALL_CONFIG)), rule=optimizer_name
    )

    initial_weights, learning_rate = actual.select_prefix("before"), torch.zeros(())
    model.load_state_dict(initial_weights)
    optimizer = Optimizer(model, learning_rate, use_muon=optimizer_name == "Muon")
    for step, value in enumerate(learning_rates):
        for name, p in model.named_parameters():
            p.grad = gradients[f"gradient.{step}.{name}"]
        learning_rate.copy_(value)
        optimizer.step()

    # Compare the updates: the weights would be within tolerance even if the updates differed.
    def compute_weight_deltas(final_weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: final_weights[name] - initial_weights[name] for name in initial_weights}

    yield compare_tensors(
        f"{optimizer_name}: update over {len(learning_rates)} steps",
        compute_weight_deltas(actual.select_prefix("after")),
        compute_weight_deltas(model.state_dict()),
    )


def compute_squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return (a.double().unsqueeze(2) - b.double().unsqueeze(1)).square().sum(-1)


def check_searches(recorder: Recorder) -> Iterator[CheckResult]:
    # On a lattice all arithmetic is exact, so the indices must be equal. Size 7 tests ties and duplicate points.
    for lattice_size, k in ((7, 16), (1024, 16), (1024, 1)):
        queries, points = (torch.randint(lattice_size, (2, point_count, 3)) / 1024 for point_count in (777, 2051))
        actual = recorder("searches", {"queries": queries, "points": points}, k=k, count=513)
        expected_indices = compute_squared_distances(queries, points).argsort(dim=2, stable=True)[..., :k]
        mismatch_count = (actual["nearest"] != expected_indices).sum() + (
            actual["farthest"] != sample_farthest_points_brute_force(points, 513)
        ).sum()
        yield CheckResult(
            "index mismatches with brute force",
            mismatch_count.item(),
            0,
            f"{k} nearest and farthest, lattice of {lattice_size}",
        )

    queries, points = (F.normalize(torch.randn(1, point_count, 3), dim=-1) for point_count in (16384, 16381))
    neighbors = gather_rows(
        points, recorder("searches", {"queries": queries, "points": points}, k=8, count=1)["nearest"]
    )
    distances = (neighbors.double() - queries.double().unsqueeze(2)).norm(dim=-1)[0]
    expected = torch.from_numpy(cKDTree(points[0].numpy()).query(queries[0].numpy(), 8)[0])
    yield CheckResult("nearest distances against SciPy's", (distances / expected - 1).abs().max().item(), 1e-6)


def check_transport(recorder: Recorder) -> Iterator[CheckResult]:
    inputs = {
        "costs": torch.rand(3, 33, 17),
        "epsilon": torch.tensor([0.5, 0.05, 0.01]),
        "rows": F.normalize(torch.rand(3, 33) + 0.1, p=1),
        "columns": F.normalize(torch.rand(3, 17) + 0.1, p=1),
        "source": torch.randn(4, 127, 48),
        "target": torch.randn(3, 127, 48) * 1.5 + 0.2,
        "directions": F.normalize(torch.randn(64, 48)),
    }
    actual = recorder("transport", inputs, rounds=5000)
    costs, epsilon, row_marginals, column_marginals, source, target, directions = (
        x.double().numpy() for x in inputs.values()
    )

    errors = {}
    for plan, a, b, cost, weight in zip(actual["plans"], row_marginals, column_marginals, costs, epsilon):
        expected = ot.sinkhorn(a / a.sum(), b / b.sum(), cost, weight, "sinkhorn_log", numItermax=10**5, stopThr=1e-12)
        errors[f"epsilon {weight:.2f}"] = compute_relative_error(plan, torch.from_numpy(expected))
    yield find_max_error("Sinkhorn's plan against POT's", errors)

    squared_distances = np.array(
        [[ot.wasserstein_1d(s @ directions.T, t @ directions.T, p=2) for t in target] for s in source]
    )
    expected_distances = torch.from_numpy(squared_distances).sqrt().permute(2, 0, 1)
    yield CheckResult(
        "each sliced distance against POT's", (actual["sliced"] / expected_distances - 1).abs().max().item()
    )


def check_metrics(program: Path, seed: int) -> Iterator[CheckResult]:
    errors, emd_errors, bound_violations = {}, {}, {}
    for name, prediction, ground_truth in generate_cases(program, 1, 2048, seed):
        scan = ground_truth[:500]
        actual, (exact, _) = (
            run_compare(program, prediction, ground_truth, scan),
            compute_exact_emd(prediction, ground_truth),
        )
        for key, value in compute_scipy_metrics(prediction, ground_truth, scan).items():
            errors[f"{key}, {name}"] = abs(actual[key] - value) / (value or 1)
        emd_errors[name] = abs(actual["emd"] / exact - 1)
        bound_violations[name] = max(0, exact - actual["emd"], actual["emd"] - actual["emd_gap"] - exact) / exact
    yield find_max_error("metrics against SciPy's", errors, 1e-5)
    yield find_max_error("EMD against POT's", emd_errors, 5e-3)
    yield find_max_error("POT's EMD outside the duality gap", bound_violations, 1e-9)


def check_model_file(program: Path) -> Iterator[CheckResult]:
    """Runs the guide's snippet on a trained model, and compares its completion with the program's."""
    guide = (Path(__file__).parents[2] / "docs" / "guides" / "experiments.md").read_text()
    [snippet] = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for arguments in (
            "synth -o data --count 12",
            "train data -o runs/base-1 --arch camfgp-small --steps 4 --batch 2 --no-hotn --no-validation",
            "eval data --model runs/base-1 --limit 1 --save saved",
        ):
            subprocess.run([program, *arguments.split(), "--device", "cpu"], check=True, capture_output=True)
        scan_path = min(Path("saved/scans").iterdir())
        for source, target in ((scan_path, "scan.npy"), (Path("saved/predictions", scan_path.name), "expected.npy")):
            subprocess.run([program, "convert", source, "-o", target, "--quiet"], check=True)
        variables: dict[str, Tensor] = {}
        exec(snippet, variables)
        # No selection is replayed here, so a few points may differ after a near-tie.
        distances, _ = cKDTree(np.load("expected.npy")).query(variables["completed"].numpy())
    yield CheckResult("a trained model's file, in the reference", float(np.quantile(distances, 0.9)))


def run_checks(options: argparse.Namespace) -> Iterator[CheckResult]:
    recorder = Recorder(options.recorder, options.device)
    yield from check_configs(recorder)
    for name in NETWORKS:
        yield from check_network(recorder, name, options.data, options.seed)
    for name in BASELINES:
        yield from check_baseline(recorder, name, options.seed)
    for optimizer_name in ("AdamW", "Muon"):
        yield from check_optimizer(recorder, optimizer_name)
    yield from check_searches(recorder)
    yield from check_transport(recorder)
    yield from check_model_file(options.program.absolute())
    yield from check_metrics(options.program, options.seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path, help="the program built from record.cpp")
    parser.add_argument("program", type=Path, help="the camfgp executable")
    parser.add_argument("--device", default="cpu", help="camfgp's device, in float32; the reference uses the CPU")
    parser.add_argument("--data", type=Path, help="a dataset whose test split provides the scans")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)

    print(f"{'':45}{'error':>8}{'limit':>8}  detail")
    pass_flags = []
    for result in run_checks(options):
        pass_flags.append(result.error <= result.tolerance)
        status = "ok" if pass_flags[-1] else "FAIL"
        print(
            f"{status:5}{result.description:40}{result.error:8.1e}{result.tolerance:8.0e}  {result.detail}", flush=True
        )
    print(f"reference: {sum(pass_flags)} passed, {pass_flags.count(False)} failed")
    sys.exit(0 if all(pass_flags) else 1)


if __name__ == "__main__":
    main()
