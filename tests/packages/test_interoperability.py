"""Opens each output format in Open3D, trimesh, laspy or NumPy, and reads the files that they write."""

import json
import subprocess
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import open3d
import pytest
import trimesh
from numpy.typing import NDArray

import camfgp
from support import BUILD_DIRECTORY

MAP_OFFSET = (500_000.0, 5_400_000.0, 100.0)
LABELS = np.arange(500) % 7 - 2
COLORS = np.random.default_rng(1).integers(0, 256, (500, 3), dtype=np.uint8)


def run_program(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([BUILD_DIRECTORY / "camfgp", *arguments, "--json"]))


def convert_file(source: Path, name: str, *options: str) -> Path:
    run_program("convert", source, "-o", source.parent / name, *options)
    return source.parent / name


def write_labeled_cloud(directory: Path, offset: tuple[float, float, float]) -> tuple[Path, NDArray[np.float64]]:
    points = np.random.default_rng(0).uniform(-1, 1, (500, 3)) + offset
    records = np.rec.fromarrays([*points.T, *COLORS.T, LABELS], names="x,y,z,red,green,blue,label")
    np.save(directory / "input.npy", records)
    return directory / "input.npy", points


@pytest.mark.parametrize("offset", [(0.0, 0.0, 0.0), MAP_OFFSET])
@pytest.mark.parametrize("output", ["a.ply", "a.ply --ascii", "a.pcd", "a.pcd --ascii", "a.xyz"])
def test_open3d_reads_clouds(tmp_path: Path, output: str, offset: tuple[float, float, float]) -> None:
    source, points = write_labeled_cloud(tmp_path, offset)
    cloud = open3d.io.read_point_cloud(convert_file(source, *output.split()))
    np.testing.assert_allclose(cloud.points, points, rtol=0, atol=1e-6)
    if output != "a.xyz":
        np.testing.assert_allclose(np.asarray(cloud.colors) * 255, COLORS, atol=1e-6)


@pytest.mark.parametrize("name", ["a.ply", "a.pcd"])
def test_open3d_reads_labels(tmp_path: Path, name: str) -> None:
    source, _ = write_labeled_cloud(tmp_path, (0, 0, 0))
    cloud = open3d.t.io.read_point_cloud(str(convert_file(source, name)))
    np.testing.assert_array_equal(cloud.point["label"].numpy().ravel(), LABELS)


@pytest.mark.parametrize("name", ["a.npy", "a.csv", "a.txt"])
def test_numpy_reads_tables(tmp_path: Path, name: str) -> None:
    source, points = write_labeled_cloud(tmp_path, MAP_OFFSET)
    path = convert_file(source, name)
    delimiter = "," if name == "a.csv" else None
    records = np.load(path) if name == "a.npy" else np.genfromtxt(path, names=True, delimiter=delimiter)
    np.testing.assert_array_equal(np.column_stack([records[axis] for axis in "xyz"]), points)
    np.testing.assert_array_equal(records["label"], LABELS)


@pytest.mark.parametrize("output", ["a.ply", "a.obj", "a.off", "a.stl", "a.stl --ascii", "a.glb", "a.gltf"])
def test_trimesh_reads_meshes(tmp_path: Path, output: str) -> None:
    expected = trimesh.creation.box((1, 2, 3))
    expected.visual = trimesh.visual.ColorVisuals(expected, vertex_colors=COLORS[:8])
    expected.export(tmp_path / "input.ply")
    actual = trimesh.load_mesh(convert_file(tmp_path / "input.ply", *output.split()))
    np.testing.assert_allclose(actual.triangles, expected.triangles)


@pytest.mark.parametrize("point_format", [0, 1, 2, 3, 6, 7, 8])
def test_laspy_reads_the_fields_that_it_wrote(tmp_path: Path, point_format: int) -> None:
    generator = np.random.default_rng(point_format)
    header = laspy.LasHeader(point_format=point_format)
    header.offsets = np.array(MAP_OFFSET)
    header.add_extra_dims([laspy.ExtraBytesParams("label", "i4"), laspy.ExtraBytesParams("range", "f4")])
    header.vlrs.append(laspy.VLR("a program", 7, "settings", b"abc"))
    if point_format >= 6:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["WGS 84 / UTM zone 33N"]'))
    expected = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(500, header=header))
    for dimension in expected.point_format.dimensions:
        if dimension.name != "withheld":
            expected[dimension.name] = generator.integers(0, min(dimension.max, 30_000), 500, endpoint=True)
    expected.write(tmp_path / "input.las")
    expected = laspy.read(tmp_path / "input.las")

    actual = laspy.read(convert_file(tmp_path / "input.las", "a.las"))
    assert actual.point_format.id == point_format
    np.testing.assert_allclose(actual.xyz, expected.xyz, rtol=0, atol=1e-8)
    for name in list(expected.point_format.dimension_names)[3:]:
        np.testing.assert_array_equal(np.asarray(actual[name]), np.asarray(expected[name]), name)
    np.testing.assert_array_equal(actual.header.number_of_points_by_return, expected.header.number_of_points_by_return)

    def list_records(data: Any) -> list[tuple[int, bytes]]:
        return sorted((vlr.record_id, vlr.record_data_bytes()) for vlr in data.vlrs if vlr.user_id != "LASF_Spec")

    assert list_records(actual) == list_records(expected)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_numpy_archives_are_read(tmp_path: Path, is_compressed: bool) -> None:
    points = np.random.default_rng(0).uniform(-1, 1, (500, 3)).astype(np.float16)
    save = np.savez_compressed if is_compressed else np.savez
    save(tmp_path / "input.npz", points=points, colors=COLORS, label=LABELS)
    records = np.load(convert_file(tmp_path / "input.npz", "a.npy"))
    np.testing.assert_array_equal(np.column_stack([records[axis] for axis in "xyz"]), points)
    np.testing.assert_array_equal(records["green"], COLORS[:, 1])
    np.testing.assert_array_equal(records["label"], LABELS)


def test_python_keeps_named_attributes(tmp_path: Path) -> None:
    cloud = camfgp.read(write_labeled_cloud(tmp_path, (0, 0, 0))[0])
    np.testing.assert_array_equal(cloud.attributes["label"], LABELS)
    cloud.attributes["uv"] = np.arange(1000.0).reshape(500, 2)
    camfgp.write(tmp_path / "a.pcd", cloud)
    np.testing.assert_equal(camfgp.read(tmp_path / "a.pcd").attributes, cloud.attributes)


def test_completion_keeps_measured_points_and_labels(tmp_path: Path) -> None:
    directions = np.random.default_rng(0).standard_normal((1000, 3))
    directions[:, 2] = np.abs(directions[:, 2])
    points = np.round(directions / np.linalg.norm(directions, axis=1, keepdims=True), 6)
    labels = np.where(points[:, 0] > 0, 5, 9).astype(np.int32)
    np.save(tmp_path / "input.npy", np.rec.fromarrays([*points.T, labels], names="x,y,z,label"))
    run_program("complete", tmp_path / "input.npy", "--keep", "-o", tmp_path / "a.pcd")

    completed_points = np.asarray(open3d.io.read_point_cloud(tmp_path / "a.pcd").points)
    completed_labels = open3d.t.io.read_point_cloud(str(tmp_path / "a.pcd")).point["label"].numpy().ravel()
    assert len(completed_points) > 1000
    np.testing.assert_allclose(completed_points[:1000], points, rtol=0, atol=1e-7)
    np.testing.assert_array_equal(completed_labels[:1000], labels)
    assert np.mean(completed_labels[1000:] == np.where(completed_points[1000:, 0] > 0, 5, 9)) > 0.9
