"""The installed Python package, against the command line, SciPy, POT, safetensors and trimesh."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import ot
import pytest
import trimesh
from safetensors import safe_open
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import camfgp
from _camfgp_program import PROGRAM
from support import (
    GROUND_TRUTH_PATH,
    ROOT,
    SCAN_PATH,
    capture_output,
    get_resident_bytes,
    sample_ellipsoids,
    train_tiny_model,
    write_tiny_config,
)

POINTS = camfgp.read(SCAN_PATH).points


@pytest.fixture(scope="module")
def tiny_model_path(tmp_path_factory: pytest.TempPathFactory) -> str:
    return train_tiny_model(tmp_path_factory.mktemp("tiny"))


def complete_points(points: Any, model: camfgp.Model | None = None) -> Any:
    return camfgp.complete_cloud(points, model).cloud.points


def test_completion_counts_outliers() -> None:
    scan = np.vstack([POINTS, POINTS.max(0) * 1000 + 1000])
    assert camfgp.complete_cloud(scan).outliers == camfgp.complete_cloud(POINTS).outliers + 1


def test_array_completion_matches_cli(tmp_path: Path) -> None:
    options = ("--keep", "--normals", "--points", "300", "--json")
    [summary] = json.loads(capture_output(PROGRAM, "complete", SCAN_PATH, "-o", tmp_path / "a.ply", *options))[
        "completed"
    ]
    completion = camfgp.complete_cloud(np.vstack([POINTS, [np.nan, 0, 0]]), part="keep", normals=True, count=300)
    expected = camfgp.read(tmp_path / "a.ply")
    assert (completion.gap, completion.relative_gap, completion.dropped, completion.warning) == (
        summary["gap"],
        summary["relative_gap"],
        1,
        None,
    )
    np.testing.assert_allclose(completion.cloud.points, expected.points, atol=1e-6)
    np.testing.assert_array_equal(completion.cloud.normals, expected.normals)
    np.testing.assert_array_equal(completion.cloud.added, [0] * len(POINTS) + [1] * 300)


@pytest.mark.parametrize("extension", ["stl", "ply", "obj", "off", "glb", "gltf"])
def test_trimesh_reads_a_watertight_mesh_with_the_reported_measurements(tmp_path: Path, extension: str) -> None:
    completion = camfgp.complete_cloud(POINTS, mesh=True, resolution=32)
    assert completion.measurements is not None
    camfgp.write(tmp_path / f"a.{extension}", camfgp.Cloud(completion.cloud.points, faces=completion.cloud.faces))
    mesh = trimesh.load_mesh(tmp_path / f"a.{extension}")
    assert mesh.is_volume
    assert mesh.volume == pytest.approx(completion.measurements.volume, rel=1e-5)
    assert mesh.area == pytest.approx(completion.measurements.surface_area, rel=1e-5)
    np.testing.assert_allclose(mesh.center_mass, completion.measurements.center_of_mass, atol=1e-5)
    assert completion.measurements.oriented_bounding_box.extents.prod() < 1.005 * mesh.bounding_box_oriented.volume


def test_priors_constrain_the_completion() -> None:
    low, high = POINTS.min(0), POINTS.max(0)
    box = camfgp.OrientedBox((low + high) / 2, high - low, np.eye(3))
    plane_height = 0.9 * low[1] + 0.1 * high[1]
    completion = camfgp.complete_cloud(POINTS, bounding_box=box, support_plane=(0, 1, 0, -plane_height))
    assert (completion.cloud.points >= [low[0], plane_height, low[2]]).all()
    assert (completion.cloud.points <= high).all()
    assert completion.cloud.confidences is not None
    assert 0 <= completion.cloud.confidences.min() < completion.cloud.confidences.max() <= 1
    with pytest.raises(camfgp.Error, match="viewpoint needs 3 numbers"):
        camfgp.complete_cloud(POINTS, viewpoint=(1, 2))


def test_result_is_independent_of_array_layout_and_dtype(tiny_model_path: str) -> None:
    points = np.round(POINTS[:500] * 1000) + 0.0
    packed_records = np.zeros(500, [("flag", "u1"), ("xyz", "f4", 3)])
    packed_records["xyz"] = points
    layouts: list[Any] = [
        *(points.astype(dtype) for dtype in ("f4", "i4", ">f8", "longdouble")),
        np.asfortranarray(points),
        points[::-1, ::-1].copy()[::-1, ::-1],
        np.hstack([points, points])[:, :3],
        np.frombuffer(points.tobytes()).reshape(-1, 3),
        np.ma.masked_equal(np.vstack([points, [7e3] * 3]), 7e3),
        packed_records["xyz"],
        points.tolist(),
    ]
    model = camfgp.Model(tiny_model_path)
    for layout in layouts:
        np.testing.assert_array_equal(complete_points(layout, model), complete_points(points, model))


def test_implausible_scan_emits_warning() -> None:
    with pytest.warns(camfgp.ScanWarning, match="Look at the result"):
        assert camfgp.complete(np.random.default_rng(0).random((3000, 3))).shape == (8192, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: camfgp.complete(POINTS.T), r"\(N, 3\)"),
        (lambda: camfgp.complete(POINTS[:0]), "0 points"),
        (lambda: camfgp.complete(POINTS * 1j), "real numbers"),
        (lambda: camfgp.complete("scan.ply"), "camfgp.read"),
        (lambda: camfgp.complete(POINTS, count=0), "0 points"),
        (lambda: camfgp.complete(POINTS, count=10**9), "points must be"),
        (lambda: camfgp.complete(POINTS, SCAN_PATH), "scan.ply"),
        (lambda: camfgp.complete(camfgp.Cloud(POINTS, colours=np.zeros((2, 4), np.uint8))), "but 2 colours"),
        (lambda: camfgp.complete(camfgp.Cloud(POINTS, colours=np.full(POINTS.shape, 0.5))), "must be integers"),
        (lambda: camfgp.complete(camfgp.Cloud(POINTS, normals=np.zeros(9, np.float32))), "wrong shape"),
        (lambda: camfgp.complete(camfgp.Cloud(POINTS, faces=np.array([[0, 1, 10**6]]))), "a face uses"),
        (lambda: camfgp.read("absent.ply"), "absent.ply"),
        (lambda: camfgp.read("absent-\udcff.ply"), "absent-"),
        (lambda: camfgp.Model(device="tpu"), "unknown device"),
        (lambda: camfgp.set_threads(0), "thread count"),
        (lambda: camfgp.compare(POINTS * np.nan, POINTS), "finite"),
        (lambda: camfgp.sinkhorn(np.eye(2), 0), "epsilon"),
        (lambda: camfgp.sinkhorn(np.eye(2), 1, rows=[1, 1]), "sum to 1"),
        (lambda: camfgp.sliced_wasserstein(POINTS, POINTS[1:]), "same shape"),
        (lambda: camfgp.train([], "run"), "not empty"),
        (lambda: camfgp.train("absent", "run"), "absent"),
    ],
)
def test_invalid_input_raises_error(call: Callable[[], object], message: str) -> None:
    with pytest.raises(camfgp.Error, match=message):
        call()


def test_threads_and_forked_children_share_a_model() -> None:
    scans, cpu_model = [POINTS[start::4] for start in range(4)], camfgp.Model(device="cpu")
    expected = [complete_points(scan, cpu_model) for scan in scans]
    with ThreadPoolExecutor(4) as executor:
        np.testing.assert_array_equal(list(executor.map(complete_points, scans, [cpu_model] * 4)), expected)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(complete_points(scans[0], cpu_model), expected[0])
    )
    child.start()
    child.join()
    assert child.exitcode == 0


def test_memory_does_not_grow(tiny_model_path: str) -> None:
    model = camfgp.Model(tiny_model_path)
    resident_sizes = []
    for _ in range(600):
        camfgp.complete_cloud(POINTS[:100], model, count=2000)
        resident_sizes.append(get_resident_bytes())
    assert resident_sizes[-1] - resident_sizes[100] < 4 << 20  # the results alone would be 24 MB


@pytest.mark.parametrize(
    "long_call",
    [
        partial(camfgp.sinkhorn, np.ones((300, 300)), 1, rounds=100_000),
        partial(camfgp.compare, *sample_ellipsoids(2, 65536), emd=True),
    ],
)
def test_other_threads_and_signal_handlers_run_during_a_call(long_call: Callable[[], object]) -> None:
    """Each signal's handler starts the thread that sends the next signal; the fifth interrupts the call."""
    senders: list[threading.Timer] = []

    def schedule_signal(*_: object) -> None:
        if len(senders) == 5:
            raise KeyboardInterrupt
        senders.append(threading.Timer(0.05, signal.raise_signal, [signal.SIGUSR1]))
        senders[-1].start()

    signal.signal(signal.SIGUSR1, schedule_signal)
    schedule_signal()
    with pytest.raises(KeyboardInterrupt):
        long_call()


def test_metrics_match_scipy_and_pot() -> None:
    prediction, ground_truth = (cloud[:400] / 8 for cloud in sample_ellipsoids(2))
    a, b = KDTree(ground_truth).query(prediction)[0], KDTree(prediction).query(ground_truth)[0]
    precision_and_recall = np.mean(a < 0.01), np.mean(b < 0.01)
    metrics = camfgp.compare(prediction, ground_truth, emd=True, scan=ground_truth[:50])
    assert metrics.pop("emd") == pytest.approx(
        ot.emd2([], [], cdist(prediction, ground_truth)), abs=metrics.pop("emd_gap")
    )
    assert metrics == pytest.approx(
        {
            "cd_l1": (a.mean() + b.mean()) / 2,
            "cd_l2": np.mean(a**2) + np.mean(b**2),
            "f_score": 2 * np.prod(precision_and_recall) / np.sum(precision_and_recall),
            "hausdorff": a.max(),
            "hausdorff_from_truth": b.max(),
            "input_hausdorff": b[:50].max(),
            "emd_points": 400,
        }
    )


def test_compare_uses_the_surface_of_a_mesh() -> None:
    triangle = camfgp.Cloud(np.array([[0.0, 0, 0], [4, 0, 0], [0, 4, 0]]), faces=np.array([[0, 1, 2]], np.uint32))
    metrics = camfgp.compare([[1, 1, 0.5]], triangle)
    assert metrics["hausdorff"] == pytest.approx(0.5)
    assert metrics["hausdorff_from_truth"] == pytest.approx(np.linalg.norm([3, 1, 0.5]))


def test_transport_matches_pot() -> None:
    generator = np.random.default_rng(1)
    costs, row_marginals, column_marginals = (
        generator.random((7, 11)),
        generator.dirichlet([1] * 7),
        generator.dirichlet([1] * 11),
    )
    solution = camfgp.sinkhorn(costs, 0.1, rounds=500, rows=row_marginals, columns=column_marginals)
    np.testing.assert_allclose(
        solution.plan, ot.sinkhorn(row_marginals, column_marginals, costs, 0.1, stopThr=1e-13), atol=1e-10
    )
    assert solution.cost == pytest.approx(ot.sinkhorn2(row_marginals, column_marginals, costs, 0.1))
    assert solution.error < 1e-10 < camfgp.sinkhorn(costs, 0.1, rounds=1).error

    source, target, directions = (
        generator.normal(size=(3, 20, 5)),
        generator.normal(1, 2, (4, 20, 5)),
        generator.normal(size=(6, 5)),
    )
    projection = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T

    def compute_sliced_distances(sources: Any, targets: Any) -> Any:
        return np.sqrt(
            [[ot.wasserstein_1d(a @ projection, b @ projection, p=2) for b in targets] for a in sources]
        ).mean(2)

    np.testing.assert_allclose(
        camfgp.sliced_wasserstein(source, target, directions), compute_sliced_distances(source, target)
    )
    assert camfgp.sliced_wasserstein(source[0], source[0][::-1]) == pytest.approx(0, abs=1e-5)
    std = source.reshape(-1, 5).std(0, ddof=1)
    distances = compute_sliced_distances(source / std, target / std)
    expected = ot.sinkhorn2(ot.unif(3), ot.unif(4), distances, 0.05 * distances.mean())
    assert camfgp.hierarchical_distance(source, target, directions) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("name", "options"), [("a.ply", []), ("a.ply", ["--ascii"]), ("a.xyz", ["--normals"])])
def test_trimesh_loads_written_point_clouds(tmp_path: Path, name: str, options: list[str]) -> None:
    capture_output(PROGRAM, "complete", SCAN_PATH, "-o", tmp_path / name, *options)
    loaded_geometry: Any = trimesh.load(tmp_path / name)
    np.testing.assert_allclose(loaded_geometry.vertices, camfgp.complete(POINTS), atol=1e-6)


def test_colored_mesh_round_trips_through_trimesh(tmp_path: Path) -> None:
    sphere: Any = trimesh.creation.icosphere(1)
    colors = np.random.default_rng(0).integers(0, 256, (len(sphere.vertices), 3), np.uint8)
    camfgp.write(tmp_path / "written.ply", camfgp.Cloud(sphere.vertices, colors, faces=sphere.faces))
    loaded_geometry: Any = trimesh.load(tmp_path / "written.ply", process=False)
    np.testing.assert_array_equal(loaded_geometry.faces, sphere.faces)
    np.testing.assert_array_equal(loaded_geometry.visual.vertex_colors[:, :3], colors)
    loaded_geometry.export(tmp_path / "exported.ply")
    reloaded_cloud = camfgp.read(tmp_path / "exported.ply")
    np.testing.assert_allclose(reloaded_cloud.points, sphere.vertices, atol=1e-6)
    np.testing.assert_array_equal(reloaded_cloud.colours, loaded_geometry.visual.vertex_colors)
    with pytest.warns(UserWarning, match="cannot hold the faces"):
        camfgp.write(tmp_path / "written.pcd", reloaded_cloud)


def test_read_takes_column_names_and_decimal_comma(tmp_path: Path) -> None:
    (tmp_path / "survey.txt").write_text("7\t2,500\t1,500\t3,125\n")
    with pytest.raises(camfgp.Error, match="columns"):
        camfgp.read(tmp_path / "survey.txt")
    cloud = camfgp.read(tmp_path / "survey.txt", columns=["_", "y", "x", "z"], decimal_comma=True)
    assert cloud.points.tolist() == [[1.5, 2.5, 3.125]]


def test_read_objects_crops_frame_to_bounding_boxes(tmp_path: Path) -> None:
    camfgp.write(tmp_path / "frame.ply", np.array([[0, 0, 0], [5, 0, 0], [5, 0.1, 0]]))
    (tmp_path / "boxes.txt").write_text("5 0 0 1 1 1 0 car\n9 9 9 1 1 1 0 bus\n")
    objects = camfgp.read_objects(tmp_path / "frame.ply", tmp_path / "boxes.txt")
    assert {name: cloud.points.shape for name, cloud in objects.items()} == {"0-car": (2, 3), "1-bus": (0, 3)}


def test_read_applies_camera_file_to_depth_matrix(tmp_path: Path) -> None:
    np.save(tmp_path / "depth.npy", np.array([[4000, 8000]], np.uint16))
    np.save(tmp_path / "mask.npy", np.array([[False, True]]))
    camera = tmp_path / "camera.yaml"
    camera.write_text("fx: 2\nfy: 2\ncx: 0\ncy: 0\ndepth_scale: 4000\n")
    cloud = camfgp.read(tmp_path / "depth.npy", intrinsics=camera, mask=tmp_path / "mask.npy")
    np.testing.assert_array_equal(cloud.points, [[1, 0, 2]])
    assert camfgp.read(tmp_path / "depth.npy", intrinsics=camera, depth_scale=1).points[0, 2] == 4000


def test_safetensors_loads_models_and_checkpoints(tiny_model_path: str) -> None:
    for file in (tiny_model_path, ROOT / "models" / "pretrained" / "model.safetensors"):
        with safe_open(file, "numpy") as model:
            assert model.metadata()["format"] == "camfgp model"
            parameter_count = sum(np.prod(model.get_slice(name).get_shape()) for name in model.offset_keys())
        assert parameter_count == json.loads(capture_output(PROGRAM, "info", file, "--json"))["parameters"]
    with (
        safe_open(tiny_model_path, "numpy") as model,
        safe_open(Path(tiny_model_path).with_stem("checkpoint"), "numpy") as checkpoint,
    ):
        for name in model.offset_keys():
            np.testing.assert_array_equal(model.get_tensor(name), checkpoint.get_tensor(name))


def test_resumed_training_on_arrays_is_bitwise_identical(tmp_path: Path) -> None:
    pairs = [(shape[shape[:, 0] > 0], shape) for shape in sample_ellipsoids(4)]
    options: dict[str, Any] = {
        "arch": write_tiny_config(tmp_path),
        "steps": 20,
        "batch": 2,
        "hotn": False,
        "muon": True,
    }
    uninterrupted_result = camfgp.train(pairs, tmp_path / "uninterrupted", **options)
    assert not camfgp.train(pairs, tmp_path / "interrupted", pause_after=5, **options)["finished"]

    def raise_interrupt(line: str) -> None:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        camfgp.train(pairs, tmp_path / "interrupted", resume=True, progress=raise_interrupt)
    resumed_result = camfgp.train(pairs, tmp_path / "interrupted", resume=True)
    assert Path(resumed_result["model"]).read_bytes() == Path(uninterrupted_result["model"]).read_bytes()
    repeated_result = camfgp.train(pairs, tmp_path / "repeated", repeat=tmp_path / "uninterrupted")
    assert Path(repeated_result["model"]).read_bytes() == Path(uninterrupted_result["model"]).read_bytes()
    (tmp_path / "empty").mkdir()
    with pytest.raises(camfgp.Error, match=r"matches no dataset layout.*\n +\w+: "):
        camfgp.train(tmp_path / "empty", tmp_path / "other")
    with pytest.raises(TypeError, match="no option 'stepz'"):
        camfgp.train(pairs, tmp_path / "other", stepz=1)


@pytest.fixture(autouse=True, scope="module")
def install_sigint_handler() -> None:
    """A shell's background job starts with SIGINT ignored, and Python then installs no handler."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def long_run_options(tmp_path: Path) -> dict[str, Any]:
    return {"arch": str(write_tiny_config(tmp_path)), "steps": 10**6, "batch": 1, "hotn": False, "validation": False}


def test_ctrl_c_saves_every_step_and_other_threads_run(tmp_path: Path, long_run_options: dict[str, Any]) -> None:
    is_finished = threading.Event()

    def interrupt_after_first_step() -> None:
        while not is_finished.wait(0.01):
            if (tmp_path / "run" / "run.html").exists():
                os.kill(os.getpid(), signal.SIGINT)
                return

    threading.Thread(target=interrupt_after_first_step).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            camfgp.train(sample_ellipsoids(2), tmp_path / "run", **long_run_options)
    finally:
        is_finished.set()
    step_count = len((tmp_path / "run" / "log.csv").read_text().splitlines()) - 1
    assert (tmp_path / "run" / "model.safetensors").exists()  # this run writes it only when it stops
    lines: list[str] = []
    result = camfgp.train(sample_ellipsoids(2), tmp_path / "run", resume=True, pause_after=1, progress=lines.append)
    assert f"Resuming after step {step_count}." in lines
    assert result["steps"] == step_count + 1


def test_sigterm_saves_the_run_and_then_terminates(tmp_path: Path, long_run_options: dict[str, Any]) -> None:
    capture_output(PROGRAM, "synth", "--count", "3", "-o", tmp_path / "data")
    script = f"import camfgp; camfgp.train('data', 'run', **{long_run_options!r})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as process:
        while not (tmp_path / "run" / "run.html").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert (tmp_path / "run" / "model.safetensors").exists()


def test_an_exception_from_progress_saves_the_run(tmp_path: Path) -> None:
    def fail_on_validation(line: str) -> None:
        if line.startswith("Step 2: validation"):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        camfgp.train(
            sample_ellipsoids(4),
            tmp_path / "run",
            arch=write_tiny_config(tmp_path),
            steps=10,
            batch=1,
            progress=fail_on_validation,
        )
    assert camfgp.train(sample_ellipsoids(4), tmp_path / "run", resume=True, pause_after=1)["steps"] == 3


def test_an_exception_from_progress_cancels_evaluate(tmp_path: Path) -> None:
    def fail_on_message(line: str) -> None:
        raise ZeroDivisionError(line)

    camfgp.write(tmp_path / "valid.ply", sample_ellipsoids(1)[0])
    (tmp_path / "truncated.ply").write_text("ply\n")
    with pytest.raises(ZeroDivisionError, match=r"Skipped .*truncated\.ply"):
        camfgp.evaluate(tmp_path, model="shipped", split="all", progress=fail_on_message)


def test_a_resumable_error_has_its_kind_and_the_next_step(tmp_path: Path, long_run_options: dict[str, Any]) -> None:
    def block_page(line: str) -> None:
        (tmp_path / "run" / "run.html" / "blocker").mkdir(parents=True, exist_ok=True)

    with pytest.raises(camfgp.Error, match=r"run\.html.*; continue with resume=True$") as error:
        camfgp.train(sample_ellipsoids(2), tmp_path / "run", progress=block_page, **long_run_options)
    assert error.value.kind == "resumable"
    assert camfgp.Error("raised by Python code").kind == "invalid_input"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 2.5}, "`steps` must be an integer, got 2.5"),
        ({"steps": True}, "`steps` must be an integer"),
        ({"seed": -1}, "`seed` must be an integer >= 0"),
        ({"rate": "fast"}, "`rate` must be a number"),
        ({"rate": 0}, "`rate` must be > 0 and <= 1, got 0"),
        ({"pause_after": 0}, "`pause_after` must be >= 1"),
        ({"hotn": "no"}, "`hotn` must be True or False"),
        ({"time": 30}, "`time` must be a string"),
        ({"time": "1s", "steps": 1}, "`time` excludes `steps`"),
        ({"frame": "tilted"}, "tilted"),
    ],
)
def test_train_rejects_an_invalid_option(tmp_path: Path, options: dict[str, Any], message: str) -> None:
    with pytest.raises(camfgp.Error, match=message) as error:
        camfgp.train(sample_ellipsoids(2), tmp_path / "run", **options)
    assert error.value.kind == "invalid_input"


def test_train_and_evaluate_return_the_command_line_json(tmp_path: Path) -> None:
    data, arch = tmp_path / "data", write_tiny_config(tmp_path)
    capture_output(PROGRAM, "synth", "--count", "12", "-o", data)
    flags = ["--steps", "1", "--batch", "2", "--rate", "0.01", "--unsliced", "--no-muon", "--frame", "scan", "--json"]
    expected = json.loads(capture_output(PROGRAM, "train", data, "-o", tmp_path / "cli", "--arch", arch, *flags))
    options: dict[str, Any] = {"steps": 1, "batch": np.int64(2), "rate": 0.01, "unsliced": True, "muon": False}
    actual = camfgp.train(data, tmp_path / "python", arch=arch, frame="scan", seed=None, threads=1, **options)
    assert actual | {"model": "", "seconds": 0} == expected | {"model": "", "seconds": 0}
    assert Path(actual["model"]).read_bytes() == Path(expected["model"]).read_bytes()

    expected_metrics = json.loads(
        capture_output(PROGRAM, "eval", data, "--model", actual["model"], "--limit", "1", "--json")
    )
    assert camfgp.evaluate(data, model=actual["model"], limit=1) == expected_metrics
    with pytest.raises(camfgp.Error, match="`model` or `predictions` is required"):
        camfgp.evaluate(data)


def test_evaluation_on_arrays_agrees_with_compare() -> None:
    ground_truth = camfgp.read(GROUND_TRUTH_PATH).points
    metrics = camfgp.evaluate([(POINTS, ground_truth)], model="shipped")
    radius = np.linalg.norm(ground_truth - (ground_truth.min(0) + ground_truth.max(0)) / 2, axis=1).max()
    assert metrics["cd_l1"] * radius == pytest.approx(
        camfgp.compare(camfgp.complete(POINTS), ground_truth)["cd_l1"], rel=0.05
    )
