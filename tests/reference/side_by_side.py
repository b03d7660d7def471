"""Times camfgp and its peers alternately, with the same inputs, threads and trials, and prints a Markdown table."""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

DEFAULT_ROWS = {
    "cpu": ["infer:1", "infer:8", "train:8", "train:8:hotn:muon"],
    "cuda": ["train:32", "train:32:hotn:muon", "infer:32", "infer:1"],
}
REFERENCE_COMMAND = [sys.executable, str(Path(__file__).with_name("bench.py"))]
REDUCED_COLUMN = "camfgp, reduced"  # int8 for inference, and bf16 for training
MODES = {
    "eager": [],
    "graph": ["--graph"],
    "compiled": ["--compile"],
    "compiled-bf16": ["--compile", "--bf16"],
    "onnxruntime": ["--runtime", "onnxruntime"],
    "openvino": ["--runtime", "openvino"],
    "openvino-bf16": ["--runtime", "openvino", "--bf16"],
}


def validate_row_name(text: str) -> str:
    if not re.fullmatch(r"infer:[1-9]\d*|train:[1-9]\d*(:hotn|:muon)*", text.rpartition("/")[2]):
        raise argparse.ArgumentTypeError(f"{text} must have the form infer:1, train:32:hotn:muon or pcn/train:8")
    return text


def validate_device_name(text: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text} is not cpu, cuda or cuda:N")
    return text


@dataclass(frozen=True, order=True)
class Measurement:
    median_ms: float
    peak_mib: float  # peak resident host memory


def has_bf16_instructions() -> bool:
    return "bf16" in Path("/proc/cpuinfo").read_text()


def get_default_modes(device: str) -> list[str]:
    if device != "cpu":
        return ["eager", "compiled"]
    return [mode for mode in MODES if mode != "graph" and (has_bf16_instructions() or not mode.endswith("bf16"))]


def measure_command(command: list[str]) -> Measurement:
    """Runs in a separate process, so that no idle thread pool or cached memory affects the next measurement."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=stdout, stderr=stderr).pid, 0)
        stdout.seek(0)
        stderr.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{stderr.read()}")
        output = json.load(stdout)
    # The reference reports its peak memory itself, to exclude compilation.
    return Measurement(output["ms"], output.get("resident_mib", usage.ru_maxrss / 1024))


def measure_row(row: str, options: argparse.Namespace) -> dict[str, Measurement]:
    """Returns the median over the rounds for camfgp, for camfgp on one thread, and for each mode that can run `row`."""
    architecture, _, workload = row.rpartition("/")
    job, batch_size, *flags = workload.split(":")
    run_count = 5 if job == "train" and options.device == "cpu" else 20
    arguments = ["--arch", architecture or "camfgp", *(f"--{flag}" for flag in flags), "--device", options.device]
    arguments += ["--runs", str(run_count), "--json", "--threads"]
    camfgp_command = [options.camfgp, "bench", job, "--batch", batch_size, *arguments]
    is_exportable = job == "infer" and not architecture and options.device == "cpu"
    measurements = defaultdict(list)
    # Interleaved, because the machine's speed drifts.
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as directory:
            batch_file = f"{directory}/batch.safetensors"
            commands = {
                "one thread": [*camfgp_command, "1", "--save-batch", batch_file],
                "camfgp": [*camfgp_command, str(options.threads)],
            }
            if options.device == "cpu" and (job == "infer" or has_bf16_instructions()):
                commands[REDUCED_COLUMN] = [*commands["camfgp"], "--precision", "int8" if job == "infer" else "bf16"]
            for mode in options.modes:
                if is_exportable or "--runtime" not in MODES[mode]:
                    commands[mode] = [
                        *REFERENCE_COMMAND,
                        job,
                        batch_file,
                        *MODES[mode],
                        *arguments,
                        str(options.threads),
                    ]
            for name, command in commands.items():
                measurements[name].append(measure_command(command))
    return {name: sorted(values)[len(values) // 2] for name, values in measurements.items()}


def print_row(cells: list[str]) -> None:
    print(f"| {cells[0]:<22} |", *(f"{cell:>17} |" for cell in cells[1:]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camfgp", help="the camfgp executable")
    parser.add_argument(
        "--rows", nargs="+", type=validate_row_name, help="such as infer:1, train:32:hotn:muon or pcn/train:8"
    )
    parser.add_argument("--modes", nargs="+", choices=MODES, help="compiling takes minutes")
    parser.add_argument("--device", type=validate_device_name, default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100, 2), default=1, metavar="ODD", help="processes per program"
    )
    options = parser.parse_args()
    options.modes = options.modes or get_default_modes(options.device)

    print(f"Median milliseconds and the host's peak MiB, on {options.device} with {options.threads} threads.\n")
    columns = ["camfgp", REDUCED_COLUMN, *options.modes]
    headers = [*columns, "speedup", "speedup, reduced", "memory ratio", "parallel speedup"]
    print_row(["job:batch", *headers])
    print_row(["---"] + ["--:"] * len(headers))
    for row in options.rows or DEFAULT_ROWS[options.device.split(":")[0]]:
        results = measure_row(row, options)
        actual, peers = results["camfgp"], [results[mode] for mode in options.modes if mode in results]
        peer_ms = min((peer.median_ms for peer in peers), default=math.nan)
        ratios = (
            peer_ms / actual.median_ms,
            peer_ms / results[REDUCED_COLUMN].median_ms if REDUCED_COLUMN in results else math.nan,
            actual.peak_mib / min((peer.peak_mib for peer in peers), default=math.nan),
            results["one thread"].median_ms / actual.median_ms,
        )
        cells = [results.get(name) for name in columns]
        measurement_cells = [f"{x.median_ms:.2f}, {x.peak_mib:.0f}" if x else "" for x in cells]
        print_row([row, *measurement_cells, *("" if math.isnan(x) else f"{x:.2f}" for x in ratios)])


if __name__ == "__main__":
    main()
