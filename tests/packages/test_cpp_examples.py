"""Builds and runs the C++ examples against the unpacked archive, and against a git URL."""

import json
import os
import subprocess
from pathlib import Path

from support import GROUND_TRUTH_PATH, ROOT, SCAN_PATH, capture_output


def build_project(source_directory: Path, build_directory: Path, *flags: str) -> None:
    capture_output("cmake", "-S", source_directory, "-B", build_directory, *flags)
    capture_output("cmake", "--build", build_directory, "--parallel", str(os.cpu_count() or 1))


def build_installed_example(prefix: Path, name: str, build_directory: Path) -> None:
    source_directory = prefix / "share" / "doc" / "camfgp" / "examples" / name
    strict_flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Werror"
    build_project(source_directory, build_directory, f"-DCMAKE_PREFIX_PATH={prefix}", strict_flags)


def test_classifier_learns_with_installed_engine(prefix: Path, tmp_path: Path) -> None:
    build_installed_example(prefix, "6_classifier", tmp_path)
    assert "Accuracy above 95%: true" in capture_output(tmp_path / "classifier")


def test_custom_network_works_with_every_command(prefix: Path, tmp_path: Path) -> None:
    build_installed_example(prefix, "custom_network", tmp_path)
    assert "snake(frequency=2)" in capture_output(tmp_path / "check_snake")

    def run_command(*arguments: str | Path) -> str:
        return capture_output(tmp_path / "snake_camfgp", *arguments, "--device", "cpu", "--json")

    shapes, run, completion = tmp_path / "shapes", tmp_path / "run", tmp_path / "completion.ply"
    model = run / "model.safetensors"
    run_command("synth", "-o", shapes, "--count", "12")
    run_command("train", shapes, "--arch", "snake", "-o", run, "--steps", "30", "--batch", "4")
    assert "cd_l1" in run_command("eval", shapes, "--model", model)
    run_command("complete", SCAN_PATH, "--model", model, "-o", completion)
    assert json.loads(run_command("compare", completion, GROUND_TRUTH_PATH))["cd_l1"] > 0
    values = json.loads(run_command("inspect", "values", "--model", model))["values"]
    assert {value["op"]: value["attributes"] for value in values}["snake"] == "frequency=2"
    assert json.loads(run_command("inspect", "gradients", "--model", model))["culprit"] is None

    result = subprocess.run([prefix / "bin" / "camfgp", "info", model], capture_output=True, text=True)
    assert '"snake" is unknown' in result.stderr


def test_classifier_learns_with_engine_from_git_url(tmp_path: Path) -> None:
    """It compiles the engine's last commit again, so it leaves out CUDA and most optimization."""
    flags = (f"-DCAMFGP_GIT={ROOT.as_uri()}", "-DCAMFGP_CUDA=OFF", "-DCMAKE_CXX_FLAGS_RELEASE=-O1")
    build_project(ROOT / "examples" / "lessons" / "6_classifier", tmp_path, *flags)
    assert "Accuracy above 95%: true" in capture_output(tmp_path / "classifier")
