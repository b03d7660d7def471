"""Times `camfgp compare --emd` against POT's exact solver, on one thread each. check.py reuses the cases."""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import ot
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, directed_hausdorff

PointCloud = NDArray[np.float64]


def run_cli(program: Path, *arguments: object) -> dict[str, float]:
    command = [str(argument) for argument in (program.absolute(), *arguments, "--json", "--threads", 1)]
    output: dict[str, float] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return output


def generate_cases(
    program: Path, shape_count: int, point_count: int, seed: int
) -> Iterator[tuple[str, PointCloud, PointCloud]]:
    """Yields (name, prediction, ground truth) for three predictions per shape, from accurate to untrained."""
    generator = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as directory:
        run_cli(program, "synth", "--meshes", "--count", shape_count, "--seed", seed, "-o", directory)
        for mesh in sorted(Path(directory).glob("*/*.ply")):
            points_path = mesh.with_suffix(".npy")
            run_cli(program, "convert", mesh, "--bare", "--points", 4 * point_count, "-o", points_path)
            surface = generator.permutation(np.load(points_path).astype(np.float64))
            surface -= surface.mean(0)
            surface /= np.linalg.norm(surface, axis=1).max()
            ground_truth, resampled, remaining = np.split(surface, [point_count, 2 * point_count])
            yield "two samplings", resampled, ground_truth
            yield (
                "partial against complete",
                remaining[np.argsort(remaining @ generator.normal(size=3))[:point_count]],
                ground_truth,
            )
            yield "cluster inside the shape", generator.normal(0, 0.05, (point_count, 3)), ground_truth


def run_compare(
    program: Path, prediction: PointCloud, ground_truth: PointCloud, scan: PointCloud | None = None
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:

        def save_cloud(name: str, cloud: PointCloud) -> str:
            np.save(f"{directory}/{name}.npy", cloud)
            return f"{directory}/{name}.npy"

        options = [] if scan is None else ["--scan", save_cloud("scan", scan)]
        return run_cli(
            program,
            "compare",
            save_cloud("prediction", prediction),
            save_cloud("truth", ground_truth),
            "--emd",
            *options,
        )


def compute_scipy_metrics(prediction: PointCloud, ground_truth: PointCloud, scan: PointCloud) -> dict[str, float]:
    a, b = (
        np.asarray(cKDTree(ground_truth).query(prediction)[0]),
        np.asarray(cKDTree(prediction).query(ground_truth)[0]),
    )
    precision, recall = (a < 0.01).mean(), (b < 0.01).mean()
    return {
        "cd_l1": (a.mean() + b.mean()) / 2,
        "cd_l2": (a**2).mean() + (b**2).mean(),
        "f_score": 2 * precision * recall / (precision + recall) if precision else 0.0,
        "hausdorff": directed_hausdorff(prediction, ground_truth)[0],
        "hausdorff_from_truth": directed_hausdorff(ground_truth, prediction)[0],
        "input_hausdorff": directed_hausdorff(scan, prediction)[0],
    }


def compute_exact_emd(prediction: PointCloud, ground_truth: PointCloud) -> tuple[float, float]:
    """Returns the EMD and the solver's CPU seconds, excluding the computation of the distance matrix."""
    costs = cdist(prediction, ground_truth)
    start = time.thread_time()
    return float(ot.emd2([], [], costs, numItermax=10**9)), time.thread_time() - start


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the camfgp executable")
    parser.add_argument("--points", type=int, default=2048, help="POT is skipped above 4,096")
    parser.add_argument("--shapes", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    for name, prediction, ground_truth in generate_cases(options.program, options.shapes, options.points, options.seed):
        start = get_child_cpu_seconds()
        metrics = run_compare(options.program, prediction, ground_truth)
        seconds = get_child_cpu_seconds() - start
        line = f"{name:26} camfgp {seconds:6.3f} s, duality gap {metrics['emd_gap'] / metrics['emd']:.2%}"
        if options.points <= 4096:
            exact, pot_seconds = compute_exact_emd(prediction, ground_truth)
            line += f"; POT {pot_seconds:6.3f} s, ratio {seconds / pot_seconds:.2f}, "
            line += f"excess {metrics['emd'] / exact - 1:.3%}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
