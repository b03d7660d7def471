"""Loads a camfgp model file into the PyTorch reference."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file

from model import CamFgp, Config


def load_model(path: str | Path) -> CamFgp:
    """Returns the network of a run's model.safetensors, in float32 and in evaluation mode."""
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
    if metadata.get("format") != "camfgp model":
        raise ValueError(f"{path} is not a camfgp model; pass a run's model.safetensors")
    fields = json.loads(metadata["network"])
    if metadata["architecture"] != "camfgp" or fields.pop("occupancy_width", 0):
        raise ValueError(f"{path}: the reference has only CAM-FGP without an occupancy head")
    values: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
    model = CamFgp(Config(**values))
    model.load_state_dict(load_file(path))
    return model.eval()
