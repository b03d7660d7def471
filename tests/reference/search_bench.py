"""Times Chamfer distance against SciPy's k-d tree, and farthest point sampling, on all cores. Prints Markdown."""

import argparse
import itertools
import math
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import cKDTree

from check import Recorder
from metrics import PointCloud, generate_cases

# SciPy's search is quadratic for queries in a central cluster, and would take hours above this point count.
MAX_SCIPY_CLUSTER_SIZE = 20_000


def generate_pairs(program: Path, point_count: int, seed: int) -> Iterator[tuple[str, PointCloud, PointCloud]]:
    yield from generate_cases(program, 1, point_count, seed)
    cluster, directions = np.random.default_rng(seed).normal(size=(2, point_count, 3))
    yield (
        "cluster at the center of a sphere",
        0.01 * cluster,
        directions / np.linalg.norm(directions, axis=1, keepdims=True),
    )


def benchmark_scipy_chamfer(a: PointCloud, b: PointCloud, run_count: int) -> tuple[float, float]:
    """Returns CD-L1 and the median seconds of the fastest SciPy configuration."""
    medians = []
    for is_balanced, worker_count in itertools.product([True, False], [1, -1]):
        seconds = []
        for _ in range(run_count):
            start = time.perf_counter()
            trees = (cKDTree(cloud, balanced_tree=is_balanced, compact_nodes=is_balanced) for cloud in (b, a))
            mean_distances = [np.mean(tree.query(cloud, workers=worker_count)[0]) for tree, cloud in zip(trees, (a, b))]
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds))
    return float(np.mean(mean_distances)), min(medians)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path, help="the program built from record.cpp")
    parser.add_argument("program", type=Path, help="the camfgp executable")
    parser.add_argument("--points", type=int, nargs="+", default=[2048, 16384, 1_000_000])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    print("| Points | Clouds | Loss | Metrics | SciPy | Speedup of metrics | 2,048 farthest |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for point_count in options.points:
        is_small = point_count <= MAX_SCIPY_CLUSTER_SIZE
        run_count = 15 if point_count <= 4096 else 3 if is_small else 1
        for name, a, b in generate_pairs(options.program, point_count, options.seed):
            clouds = {key: torch.from_numpy(cloud).float().unsqueeze(0) for key, cloud in (("a", a), ("b", b))}
            recording = Recorder(options.recorder, "cpu")("timings", clouds, runs=max(3, run_count))
            loss_ms, metrics_ms, sampling_ms = (
                1000 * recording[f"seconds.{job}"].item() for job in ("loss", "score", "farthest")
            )
            scipy_cells = " | "
            if is_small or name == "two samplings":
                expected, seconds = benchmark_scipy_chamfer(a, b, run_count)
                if not all(math.isclose(recording[job].item(), expected, rel_tol=1e-4) for job in ("loss", "score")):
                    raise SystemExit(f"{name}: camfgp and SciPy disagree")
                scipy_cells = f"{1000 * seconds:,.1f} | {1000 * seconds / metrics_ms:.1f}"
            timings = f"{loss_ms:,.1f} | {metrics_ms:,.1f} | {scipy_cells} | {sampling_ms:.1f}"
            print(f"| {point_count:,} | {name} | {timings} |", flush=True)


if __name__ == "__main__":
    main()
