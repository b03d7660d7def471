"""Point searches as PyTorch ops: compiled kernels on the GPU, SciPy's k-d tree on the CPU."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

COMPILE_COMMANDS = {
    "cuda": ["nvcc", "-O3", "-std=c++17", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "geometry.cu"],
    "cpu": ["g++", "-O3", "-march=native", "-ffinite-math-only", "-fopenmp", "-shared", "-fPIC", "geometry.cpp"],
}


@functools.cache
def _load_library(device_type: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as directory:
        library_path = f"{directory}/geometry.so"
        subprocess.run([*COMPILE_COMMANDS[device_type], "-o", library_path], cwd=Path(__file__).parent, check=True)
        return ctypes.CDLL(library_path)


def _launch_kernel(function_name: str, first_tensor: Tensor, *arguments: Tensor | int) -> None:
    device_type = first_tensor.device.type
    stream = torch.cuda.current_stream().cuda_stream if device_type == "cuda" else 0
    c_arguments = [ctypes.c_void_p(a.data_ptr()) if isinstance(a, Tensor) else a for a in (first_tensor, *arguments)]
    if status := getattr(_load_library(device_type), function_name)(*c_arguments, ctypes.c_void_p(stream)):
        raise RuntimeError(f"{function_name} failed with status {status}")


@torch.library.custom_op("reference::farthest_points", mutates_args=())
def sample_farthest_points(points: Tensor, sample_count: int) -> Tensor:
    """[B, sample_count] indices. Starts at point 0; ties resolve to the lowest index."""
    indices = points.new_empty((len(points), sample_count), dtype=torch.int32)
    _launch_kernel("farthest_points", points.contiguous(), *points.shape[:2], sample_count, indices)
    return indices


@sample_farthest_points.register_fake
def _(points: Tensor, sample_count: int) -> Tensor:
    return points.new_empty((len(points), sample_count), dtype=torch.int32)


@torch.library.custom_op("reference::nearest_points", mutates_args=())
def find_nearest_neighbors(queries: Tensor, points: Tensor, k: int) -> Tensor:
    """[B, Q, k] indices into points, nearest first."""
    if not queries.is_cuda:
        worker_count = torch.get_num_threads()
        neighbor_indices = [
            cKDTree(p).query(q, k, workers=worker_count)[1] for q, p in zip(queries.numpy(), points.numpy())
        ]
        return torch.from_numpy(np.stack(neighbor_indices).astype(np.int32)).view(*queries.shape[:2], k)
    indices = queries.new_empty((*queries.shape[:2], k), dtype=torch.int32)
    _launch_kernel(
        "nearest_points", queries.contiguous(), points.contiguous(), *queries.shape[:2], points.shape[1], k, indices
    )
    return indices


@find_nearest_neighbors.register_fake
def _(queries: Tensor, points: Tensor, k: int) -> Tensor:
    return queries.new_empty((*queries.shape[:2], k), dtype=torch.int32)


def gather_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Gathers `values` [B, N, C] at `indices` [B, ...] and returns [B, ..., C]."""
    flat_indices = indices.long().flatten(1).unsqueeze(-1).expand(-1, -1, values.shape[-1])
    return values.gather(1, flat_indices).view(*indices.shape, values.shape[-1])


def compute_nearest_distances(a: Tensor, b: Tensor) -> Tensor:
    """[B, N] distance from each point of a to the nearest point of b."""
    nearest_indices = find_nearest_neighbors(a.detach(), b.detach(), 1).squeeze(-1)
    return torch.linalg.vector_norm(a - gather_rows(b, nearest_indices), dim=-1)


def compute_chamfer_l1(a: Tensor, b: Tensor) -> Tensor:
    """[B] mean of the two directions' mean distances."""
    return (compute_nearest_distances(a, b).mean(1) + compute_nearest_distances(b, a).mean(1)) / 2
