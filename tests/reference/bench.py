"""Times the reference at PCN's size (2,048 points in, 16,384 out). Example: bench.py train BATCH --compile"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch._inductor.config
from safetensors.torch import load_file
from torch import Tensor

from baseline_layers import Baseline, upcast
from baselines import BASELINES
from model import CamFgp, Config
from runtimes import create_runtime_workload
from training import BF16_DEVICE_TYPES, Optimizer, capture_cuda_graph, compute_completion_loss, enable_mixed_precision


def measure_median_ms(function: Callable[[], object], device: torch.device, run_count: int) -> float:
    is_cuda, warmup_count, durations = device.type == "cuda", 2, []
    for run_index in range(warmup_count + run_count):
        if run_index == warmup_count:
            Path("/proc/self/clear_refs").write_text("5")  # excludes compilation from the peak memory
        start = time.perf_counter()
        function()
        if is_cuda:
            torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return 1000 * statistics.median(durations[warmup_count:])


def compute_baseline_loss(model: Baseline, partial: Tensor, complete: Tensor, _target: None) -> Tensor:
    with enable_mixed_precision(partial.device):
        return model.compute_loss([upcast(cloud) for cloud in model(partial)], partial, complete)


def create_workload(options: argparse.Namespace) -> Callable[[], object]:
    device = options.device
    is_baseline = options.arch in BASELINES
    model = (BASELINES[options.arch](16384) if is_baseline else CamFgp(Config())).to(device).float()
    batch = load_file(options.batch_file, str(device))
    partial, complete = batch["scans"], batch["ground_truths"]
    if options.runtime:
        return create_runtime_workload(options.runtime, partial, options.bf16, options.threads)
    if options.job == "train":
        compute_loss: Callable[..., Tensor] = compute_baseline_loss if is_baseline else compute_completion_loss
        loss = torch.compile(compute_loss, disable=not options.compile)
        optimizer = Optimizer(model, torch.tensor(1e-4, device=device), options.muon)
        target = batch["target_scans"] if options.hotn else None

        def run_step() -> None:
            loss(model, partial, complete, target).backward()
            optimizer.step()
    else:
        model.eval()
        forward = torch.compile(
            lambda points: (model(points) if is_baseline else model(points)[0])[-1], disable=not options.compile
        )
        torch._inductor.config.freezing = True

        def run_step() -> None:
            with torch.no_grad(), enable_mixed_precision(device):
                forward(partial)

    return capture_cuda_graph(run_step) if (options.compile or options.graph) and device.type == "cuda" else run_step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["infer", "train"])
    parser.add_argument("batch_file", help="the inputs, from camfgp bench --save-batch")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--runtime", choices=["onnxruntime", "openvino"], help="run the inference there, on the CPU")
    parser.add_argument("--bf16", action="store_true", help="bf16 on the CPU too")
    parser.add_argument("--arch", choices=["camfgp", *BASELINES], default="camfgp")
    parser.add_argument("--graph", action="store_true", help="a CUDA graph on the GPU, without compiling")
    parser.add_argument("--compile", action="store_true", help="torch.compile, and a CUDA graph on the GPU")
    parser.add_argument("--hotn", action="store_true", help="also align half a batch of noisy scans")
    parser.add_argument("--muon", action="store_true", help="Muon for the hidden matrices, instead of AdamW")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.hotn and options.arch in BASELINES:
        parser.error(f"--hotn is a part of CAM-FGP, which {options.arch} does not have")
    if options.bf16:
        BF16_DEVICE_TYPES.add("cpu")
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.set_num_threads(options.threads)
    if options.device.type == "cuda":
        torch.cuda.set_device(options.device.index or 0)
    median_ms = measure_median_ms(create_workload(options), options.device, options.runs)
    peak_mib = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    summary = f"{options.job} on {options.device}: {median_ms:.3f} ms, {peak_mib:.0f} MiB host memory"
    print(json.dumps({"ms": median_ms, "resident_mib": peak_mib}) if options.json else summary)


if __name__ == "__main__":
    main()
