"""Runs the reference's inference in ONNX Runtime or OpenVINO.

Neither has the network's searches, so their indices are constants of the exported graph, and take no time.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn

import model

# Both packages would otherwise report usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def gather_flat_rows(values: Tensor, indices: Tensor) -> Tensor:
    """geometry.gather_rows as one Gather of whole rows, which these runtimes compute faster than GatherElements."""
    batch_size, row_count = values.shape[:2]
    first_rows = row_count * torch.arange(batch_size).view(-1, *[1] * (indices.dim() - 1))
    return values.flatten(0, 1)[indices + first_rows]


def pool_neighbors(
    layer: model.NeighborMaxPool, queries: Tensor, xyz: Tensor, features: Tensor, neighbor_indices: Tensor
) -> Tensor:
    """NeighborMaxPool.forward as a plain maximum, since inference needs no argmax."""
    offset_weight = layer.relative / layer.spacing
    values = layer.project(layer.norm(features)) + xyz @ offset_weight
    return gather_flat_rows(values, neighbor_indices).amax(2) - queries @ offset_weight


@contextmanager
def freeze_searches() -> Iterator[None]:
    """Each search runs once for each combination of sizes, and later calls return that result."""
    results: dict[str, Tensor] = {}

    def make_frozen(name: str) -> Callable[..., Tensor]:
        search = getattr(model, name)

        def get_indices(*arguments: Any) -> Tensor:
            key = repr([name, *(list(x.shape) if isinstance(x, Tensor) else x for x in arguments)])
            if key not in results:
                results[key] = search(*arguments).long()
            return results[key]

        return get_indices

    searches = {name: make_frozen(name) for name in ("sample_farthest_points", "find_nearest_neighbors")}
    with mock.patch.dict(vars(model), searches):
        yield


class FinalCloud(nn.Module):
    def __init__(self, network: model.CamFgp) -> None:
        super().__init__()
        self.network = network

    def forward(self, scans: Tensor) -> Tensor:
        return self.network(scans)[0][-1]


def export_network(scans: Tensor, path: Path) -> np.ndarray:
    """Writes an ONNX file that is specialized to `scans`, and returns PyTorch's output for them."""
    network = FinalCloud(model.CamFgp(model.Config())).eval()
    with (
        torch.no_grad(),
        freeze_searches(),
        mock.patch.object(model, "gather_rows", gather_flat_rows),
        mock.patch.object(model.NeighborMaxPool, "forward", pool_neighbors),
    ):
        for parameter in network.parameters():  # a runtime could remove a layer whose weights are zero
            parameter.add_(torch.randn_like(parameter), alpha=0.01)
        expected = network(scans).numpy()
        torch.onnx.export(network, (scans,), path, input_names=["scans"], verbose=False)
    return expected


def create_runtime_workload(runtime: str, scans: Tensor, use_bf16: bool, thread_count: int) -> Callable[[], Any]:
    inputs = {"scans": scans.numpy()}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "network.onnx")
        expected = export_network(scans, path)
        if runtime == "openvino":
            import openvino

            config = {"INFERENCE_PRECISION_HINT": "bf16" if use_bf16 else "f32", "INFERENCE_NUM_THREADS": thread_count}
            request = openvino.Core().compile_model(path, "CPU", config).create_infer_request()

            def run_inference() -> Any:
                return request.infer(inputs)[0]
        else:
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = thread_count
            session = onnxruntime.InferenceSession(path, options)

            def run_inference() -> Any:
                return session.run(None, inputs)[0]

    error = np.linalg.norm(run_inference() - expected) / np.linalg.norm(expected)
    if not error < (0.1 if use_bf16 else 1e-3):
        sys.exit(f"{runtime}'s output differs from PyTorch's by a relative error of {error}")
    return run_inference
