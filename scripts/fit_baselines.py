"""Shows that each baseline learns: trains it on four generated shapes, and compares its error on them with the scans'.

The networks are reduced to 256 points in and 512 out, so that a CPU suffices. Prints a Markdown table, and fails unless
every network's CD-L2 is at most half that of the unchanged scans.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SHAPE_COUNT = 4
MAX_ERROR_RATIO = 0.5
# A run this short needs a higher learning rate than some networks' default.
LEARNING_RATE = 5e-4
STEP_COUNTS = {
    "foldingnet": 100,
    "pcn": 100,
    "topnet": 150,
    "atlasnet": 100,
    "pfnet": 60,
    "grnet": 60,
    "seedformer": 100,
    "pointattn": 40,
    "anchorformer": 40,
}


def run_camfgp(options: argparse.Namespace, *arguments: object) -> dict[str, Any]:
    command = [options.program, *arguments, "--device", options.device, "--json", "--quiet"]
    command += ["--threads", options.threads] if options.threads else []
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(process.stderr or process.stdout)
    result: dict[str, Any] = json.loads(process.stdout)
    return result


def write_dataset(options: argparse.Namespace, data_directory: Path) -> None:
    run_camfgp(options, "synth", "-o", data_directory, "--count", 2 * SHAPE_COUNT)
    train_list = data_directory / "train.txt"
    train_list.write_text("".join(train_list.read_text().splitlines(keepends=True)[:SHAPE_COUNT]))


def fit_network(options: argparse.Namespace, name: str, directory: Path) -> bool:
    """Prints one row, and returns whether the network passed."""
    data_directory, run_directory, step_count = directory / "data", directory / name, options.steps or STEP_COUNTS[name]
    architecture = json.dumps({"architecture": name, "input_points": 256, "output_points": 512})
    flags = ["--arch", architecture, "--steps", step_count, "--batch", SHAPE_COUNT, "--rate", LEARNING_RATE]
    flags += ["--frame", "benchmark", "--rotations", "none", "--balance", 0, "--no-validation"]
    training = run_camfgp(options, "train", data_directory, "-o", run_directory, *flags)
    scores = run_camfgp(
        options, "eval", data_directory, "--split", "train", "--model", run_directory / "model.safetensors"
    )
    error, scan_error = 1000 * scores["cd_l2"], 1000 * scores["unchanged"]["cd_l2"]
    print(f"| {name} | {step_count} | {training['seconds']:.0f} | {error:.1f} | {scan_error:.1f} |", flush=True)
    return bool(error <= MAX_ERROR_RATIO * scan_error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the camfgp executable")
    parser.add_argument("--networks", nargs="+", choices=STEP_COUNTS, default=list(STEP_COUNTS))
    parser.add_argument("--steps", type=int, help="replaces each network's step count")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    options.program = options.program.absolute()

    print("| Network | Steps | Seconds | CD-L2 | CD-L2 of the scans |\n|---|--:|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        write_dataset(options, Path(directory) / "data")
        failed_names = [name for name in options.networks if not fit_network(options, name, Path(directory))]
    if failed_names:
        sys.exit(f"CD-L2 exceeds {MAX_ERROR_RATIO} times that of the scans for {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
