"""Tests the archive, the .deb and the CMake package, installed outside the checkout."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

import camfgp
from support import BUILD_DIRECTORY, GROUND_TRUTH_PATH, ROOT, SCAN_PATH, capture_output

SYSTEM_LIBRARY_PATTERN = re.compile(r"(libc|libm|libdl|librt|libpthread|ld-linux.*)\.so")
SITE_DIRECTORY = Path(camfgp.__file__).parents[1]


def assert_completion_improves(program: Path, directory: Path) -> None:
    capture_output(program, "complete", shutil.copy(SCAN_PATH, directory), "-o", directory / "completion.ply")
    input_metrics, completion_metrics = (
        json.loads(capture_output(program, "compare", cloud, GROUND_TRUTH_PATH, "--json"))
        for cloud in (SCAN_PATH, directory / "completion.ply")
    )
    assert completion_metrics["cd_l1"] < 0.7 * input_metrics["cd_l1"]
    subprocess.run([program, "complete", SCAN_PATH.name, "-o", "completion.stl"], cwd=directory, check=True)
    assert trimesh.load_mesh(directory / "completion.stl").is_watertight


def test_archive_program_is_self_contained(prefix: Path, tmp_path: Path) -> None:
    program = Path(shutil.copy(prefix / "bin" / "camfgp", tmp_path))
    assert_completion_improves(program, tmp_path)
    # The limit includes the model of 15 MB. It applies to CPU builds, and to one GPU architecture as in CI.
    assert program.stat().st_size <= 38_000_000 or BUILD_DIRECTORY.name == "build-release"


def test_deb_runs_and_depends_only_on_libc(tmp_path: Path) -> None:
    [deb] = BUILD_DIRECTORY.glob("packages/*.deb")
    capture_output("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert_completion_improves(tmp_path / "root" / "usr" / "bin" / "camfgp", tmp_path)
    dependencies = {
        dependency.split()[0] for dependency in capture_output("dpkg-deb", "--field", deb, "Depends").split(",")
    }
    assert dependencies == {"libc6"}


def test_wheel_includes_cli(tmp_path: Path) -> None:
    assert_completion_improves(SITE_DIRECTORY / "bin" / "camfgp", tmp_path)


@pytest.mark.skipif("CAMFGP_TEST_GIT_INSTALL" not in os.environ, reason="compiles everything again")
def test_pip_installs_from_git_url(tmp_path: Path) -> None:
    environment = tmp_path / "environment"
    capture_output(sys.executable, "-m", "venv", environment)
    install_command = [environment / "bin" / "pip", "install", f"git+{ROOT.as_uri()}"]
    subprocess.run(install_command, env=os.environ | {"PYTHONPATH": ""}, cwd=tmp_path, check=True)
    assert_completion_improves(environment / "bin" / "camfgp", tmp_path)


def test_man_page_and_completion_are_installed(prefix: Path) -> None:
    for directory in (prefix / "share", SITE_DIRECTORY / "share"):
        assert (directory / "man" / "man1" / "camfgp.1").read_text().startswith(".TH CAMFGP 1")
        assert "--skip-done" in (directory / "bash-completion" / "completions" / "camfgp").read_text()


def test_binaries_link_only_system_libraries_and_export_only_public_symbols(prefix: Path) -> None:
    [library], [module] = prefix.glob("lib*/libcamfgp.so"), SITE_DIRECTORY.glob("camfgp/_core.*.so")
    for binary in (prefix / "bin" / "camfgp", library, module):
        needed_libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", capture_output("readelf", "--dynamic", binary))
        assert needed_libraries
        assert all(map(SYSTEM_LIBRARY_PATTERN.match, needed_libraries)), needed_libraries
    declared_symbols = set(re.findall(r"\b(camfgp_\w+)\(", (prefix / "include" / "camfgp.h").read_text()))
    for binary, expected in ((library, declared_symbols), (module, {"PyInit__core"})):
        assert set(capture_output("nm", "--dynamic", "--defined-only", "--just-symbols", binary).split()) == expected


def test_licenses_are_installed(prefix: Path) -> None:
    for directory in (prefix / "share" / "doc" / "camfgp", SITE_DIRECTORY / "camfgp"):
        assert "CC BY" in (directory / "CREDITS.md").read_text()
        assert "eigen: MPL-2.0" in (directory / "NOTICE").read_text()
        assert any((directory / "licences" / "cli11").iterdir())


def test_c_project_finds_package_and_skips_invalid_frame(prefix: Path, tmp_path: Path) -> None:
    strict_flags = "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -Wpedantic -Werror"
    example = prefix / "share" / "doc" / "camfgp" / "examples" / "robot"
    capture_output("cmake", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", strict_flags)
    capture_output("cmake", "--build", tmp_path)
    points = camfgp.read(SCAN_PATH).points.astype(np.float32)
    np.savetxt(tmp_path / "valid.xyz", points)
    (tmp_path / "invalid.xyz").write_text("nan nan nan\n" * 100)
    invalid_output, valid_output = capture_output(
        tmp_path / "robot", tmp_path / "invalid.xyz", tmp_path / "valid.xyz"
    ).splitlines()
    assert "skipped" in invalid_output
    assert "8192 points" in valid_output
    assert [float(token) for token in valid_output.split()[-3:]] == pytest.approx(
        camfgp.complete(points).mean(0), abs=1e-4
    )


def test_camfgp_configures_as_subproject(tmp_path: Path) -> None:
    """Only configured, as building it would compile everything again."""
    local_source_flags = (
        "-DCAMFGP_GIT=unused",
        f"-DFETCHCONTENT_SOURCE_DIR_CAMFGP={ROOT}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    capture_output("cmake", "-S", ROOT / "examples" / "robot", "-B", tmp_path, *local_source_flags)
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in entries}
    assert "-O3" in commands[str(ROOT / "ops" / "cpu" / "matmul.cpp")]
    assert "-march" not in commands[str(ROOT / "examples" / "robot" / "robot.c")]
    assert str(ROOT / "tests" / "main.cpp") not in commands


@pytest.mark.skipif(platform.machine() != "x86_64", reason="requires x86-64 microarchitecture levels")
@pytest.mark.parametrize(("processor", "status"), [("core2duo", 1), ("IvyBridge", 1), ("Haswell", 0)])
def test_unsupported_processor_reports_error(prefix: Path, processor: str, status: int) -> None:
    [library] = prefix.glob("lib*/libcamfgp.so")
    library_host_command = ["-E", f"LD_PRELOAD={library.name}", "-E", f"LD_LIBRARY_PATH={library.parent}", "/bin/true"]
    for command in ([str(prefix / "bin" / "camfgp"), "info", str(SCAN_PATH)], library_host_command):
        result = subprocess.run(["qemu-x86_64", "-cpu", processor, *command], capture_output=True, text=True)
        assert result.returncode == status
        assert ("which this processor lacks" in result.stderr) == (status == 1)
