"""Scenes in the installed Python package, against the command line and trimesh."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.typing import NDArray

import camfgp
from _camfgp_program import PROGRAM
from support import ROOT, capture_output

FRAME_PATH, INTRINSICS = ROOT / "examples" / "table.png", (600, 600, 319.5, 239.5)


def project_points(points: NDArray[np.floating]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    columns, rows = np.rint(600 * points[:, :2] / points[:, 2:] + INTRINSICS[2:]).astype(np.int64).T
    return rows, columns


@pytest.fixture(scope="module")
def depths() -> NDArray[np.uint16]:
    points = camfgp.read(FRAME_PATH, intrinsics=INTRINSICS).points
    image = np.zeros((480, 640), np.uint16)
    image[project_points(points)] = np.rint(1000 * points[:, 2])
    return image


def list_volumes(scene: camfgp.Scene) -> list[float]:
    return [item.completion.measurements.volume for item in scene.objects if item.completion.measurements]


def test_depth_array_matches_command_line(depths: NDArray[np.uint16], tmp_path: Path) -> None:
    command = [PROGRAM, "complete", FRAME_PATH, "--intrinsics", ",".join(map(str, INTRINSICS)), "-o", tmp_path]
    expected = [entry["volume"] for entry in json.loads(capture_output(*command, "--json"))["completed"]]
    assert len(expected) == 4
    assert list_volumes(camfgp.complete_scene(depths, INTRINSICS)) == expected
    camera_matrix = [[600, 0, 319.5], [0, 600, 239.5], [0, 0, 1]]
    assert list_volumes(camfgp.complete_scene(depths / 1000, camera_matrix)) == pytest.approx(expected, rel=0.05)


def test_masked_depths_are_invalid(depths: NDArray[np.uint16]) -> None:
    mask = np.zeros(depths.shape, bool)
    mask[:, :320] = True
    expected = list_volumes(camfgp.complete_scene(np.where(mask, 0, depths), INTRINSICS))
    assert 0 < len(expected) < 4
    assert list_volumes(camfgp.complete_scene(np.ma.masked_where(mask, depths), INTRINSICS)) == expected


def test_labels_replace_segmentation(depths: NDArray[np.uint16]) -> None:
    scan = camfgp.complete_scene(depths, INTRINSICS).objects[1].scan
    mask = np.zeros(depths.shape, np.uint8)
    mask[project_points(scan.points)] = 9
    cloud = camfgp.read(FRAME_PATH, intrinsics=INTRINSICS)
    for scene in (
        camfgp.complete_scene(depths, INTRINSICS, labels=mask),
        camfgp.complete_scene(cloud, labels=mask[project_points(cloud.points)]),
    ):
        assert [(item.label, len(item.scan.points)) for item in scene.objects] == [(9, len(scan.points))]
        assert scene.support_plane is not None


def test_invalid_frames_are_rejected(depths: NDArray[np.uint16]) -> None:
    assert camfgp.complete_scene(np.full((240, 320), 1.5), (300, 300, 160, 120)).objects == []
    with pytest.raises(camfgp.Error, match="has a depth"):
        camfgp.complete_scene(0 * depths, INTRINSICS)
    with pytest.raises(camfgp.Error, match="the mask is 3 x 2"):
        camfgp.complete_scene(depths, INTRINSICS, labels=np.ones((2, 3), int))
    with pytest.raises(camfgp.Error, match="intrinsics"):
        camfgp.complete_scene(depths, (600, 600))


def test_example_writes_collision_meshes(tmp_path: Path) -> None:
    example = ROOT / "examples" / "collision_meshes.py"
    capture_output(sys.executable, example, FRAME_PATH, ",".join(map(str, INTRINSICS)), tmp_path)
    meshes = [trimesh.load_mesh(path) for path in sorted(tmp_path.glob("*.stl"))]
    assert [mesh.is_volume for mesh in meshes] == [True] * 4
    # The frame was rendered with objects of these heights, from 40 degrees above the table.
    up = [0, -np.cos(np.radians(40)), -np.sin(np.radians(40))]
    assert sorted(np.ptp(mesh.vertices @ up) for mesh in meshes) == pytest.approx([0.085, 0.1, 0.12, 0.17], abs=0.015)
