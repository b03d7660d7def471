"""Shared helpers of the package tests."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import camfgp

ROOT = Path(__file__).resolve().parents[2]
SCAN_PATH, GROUND_TRUTH_PATH = ROOT / "examples" / "scan.ply", ROOT / "examples" / "truth.ply"
BUILD_DIRECTORY = Path(os.environ.get("CAMFGP_BUILD", ROOT / "build")).absolute()


def capture_output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def sample_ellipsoids(cloud_count: int, point_count: int = 2000) -> list[NDArray[np.float64]]:
    generator = np.random.default_rng(0)
    directions = generator.standard_normal((cloud_count, point_count, 3))
    return list(
        directions / np.linalg.norm(directions, axis=2, keepdims=True) * generator.uniform(0.4, 1, (cloud_count, 1, 3))
    )


def write_tiny_config(directory: Path) -> Path:
    encoder = {"widths": [32, 32, 32], "points": [96, 32, 16, 4], "neighbours": 6, "states": 8}
    decoder = {"seeds": 12, "seed_depth": 1, "coarse_width": 64, "coarse_depth": 1, "fine_width": 16, "splits": [2, 3]}
    (directory / "tiny.json").write_text(json.dumps(encoder | decoder))
    return directory / "tiny.json"


def train_tiny_model(directory: Path) -> str:
    run = camfgp.train(
        sample_ellipsoids(3), directory / "run", arch=write_tiny_config(directory), steps=1, batch=2, progress=None
    )
    return run["model"]


def get_resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
