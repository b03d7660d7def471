"""The sweep's commands. N is the size, @NAME a generated input of that size, and @NAME:COUNT one of size COUNT."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BenchmarkCase:
    command: str
    size: int
    unit: str
    is_streaming: bool = False
    """Whether peak memory must be independent of `size`."""


def make_cases(size: int, unit: str, *commands: str, is_streaming: bool = False) -> list[BenchmarkCase]:
    return [BenchmarkCase(command, size, unit, is_streaming) for command in commands]


def expand_pattern(pattern: str, values: str) -> list[str]:
    return [pattern.replace("*", value) for value in values.split()]


POINT_COUNT = 200_000
CAMERA_FLAGS = "--intrinsics 1500,1500,0,0"
LIGHT_MODEL_FLAGS = "--arch camfgp-light --batch 2 --no-validation"
PRETRAINED_FLAGS = "--model shipped"

CASE_GROUPS = {
    "Reading": [
        *make_cases(
            POINT_COUNT,
            "points",
            *expand_pattern("info @street.*", "ply big.ply pcd compressed.pcd npy columns.npy las laz bin"),
        ),
        *make_cases(
            POINT_COUNT,
            "points",
            *expand_pattern("info @street.*", "text.ply text.pcd xyz csv pts utf16.txt"),
            "info @nans.pcd",
        ),
        *make_cases(POINT_COUNT, "faces", *expand_pattern("info @triangles.*", "ply stl text.stl glb gltf")),
        *make_cases(POINT_COUNT // 2, "faces", *expand_pattern("info @quads.*", "text.ply obj off")),
        *make_cases(2000, "vertices", "info @gear.obj"),
        *make_cases(POINT_COUNT, "pixels", f"info @depth.png {CAMERA_FLAGS} --mask @mask.png"),
        *make_cases(POINT_COUNT, "points, one box per 10,000", "info @street.bin --boxes @boxes.txt"),
        *make_cases(0, "", "info shipped"),
    ],
    "Writing": [
        *make_cases(POINT_COUNT, "points", *expand_pattern("convert @street.ply -o out.*", "ply pcd npy las xyz csv")),
        *make_cases(POINT_COUNT, "points", *expand_pattern("convert @street.ply -o out.* --ascii", "ply pcd")),
        *make_cases(POINT_COUNT, "points", "convert @street.ply -o out.ply --points 2048"),
        *make_cases(
            POINT_COUNT, "faces", *expand_pattern("convert @triangles.ply -o out.ply *", "--bare --ascii --points=N")
        ),
        *make_cases(10, "shapes", "synth -o out --count N", "synth -o out --count N --meshes", is_streaming=True),
    ],
    "Completing": [
        *make_cases(
            POINT_COUNT,
            "points",
            *expand_pattern("complete @*.npy -o out.ply", "scan georeferenced duplicates padded nans outliers"),
        ),
        *make_cases(
            POINT_COUNT, "points", *expand_pattern("complete @scan.ply -o out.ply *", "--missing --keep --normals")
        ),
        *make_cases(
            POINT_COUNT, "points", *expand_pattern("complete @*.npy -o out.ply --keep --normals", "scan outliers")
        ),
        *make_cases(
            POINT_COUNT, "points", *expand_pattern("complete @scan.ply -o out.ply --preview out.*", "png html")
        ),
        *make_cases(
            POINT_COUNT,
            "points",
            *expand_pattern("complete @scan.npy:5000 -o out.ply --points N *", "--ascii --normals"),
        ),
        *make_cases(POINT_COUNT, "faces", "complete @triangles.ply -o out.ply"),
        *make_cases(POINT_COUNT, "pixels", f"complete @depth.png {CAMERA_FLAGS} -o out.ply"),
        *make_cases(40_000, "points, one box per 10,000", "complete @street.bin --boxes @boxes.txt -o out"),
        *make_cases(5, "files", "complete @scans -o out", is_streaming=True),
    ],
    "Metrics": [
        *make_cases(
            POINT_COUNT // 2,
            "points",
            *expand_pattern("compare @*.npy @complete.npy", "resampled scan duplicates padded outliers cluster"),
        ),
        *make_cases(
            POINT_COUNT // 2, "points", "compare @street.npy @street_shifted.npy", "compare @complete.npy @outliers.npy"
        ),
        *make_cases(POINT_COUNT // 2, "points", "compare @resampled.npy @complete.npy --scan @scan.npy"),
        *make_cases(
            1000,
            "points",
            *expand_pattern("compare @*.npy @complete.npy --emd", "resampled scan duplicates padded outliers"),
        ),
        *make_cases(2, "shapes", "eval @pcn --predictions @predictions --report out"),
        *make_cases(10, "cars", f"eval @kitti:2 {PRETRAINED_FLAGS} --cars @pcn"),
    ],
    "Datasets": [
        *make_cases(1, "shapes", *expand_pattern(f"eval @* {PRETRAINED_FLAGS}", "meshes clouds pairs")),
        *make_cases(
            4,
            "shapes",
            *expand_pattern(f"eval @* {PRETRAINED_FLAGS} --batch 4", "pcn kitti completion3d"),
            is_streaming=True,
        ),
        *make_cases(1, "shapes", *expand_pattern(f"eval @* {PRETRAINED_FLAGS}", "shapenet mvp"), is_streaming=True),
        *make_cases(
            2000,
            "files",
            f"eval @many_files {PRETRAINED_FLAGS}",
            f"train @many_files -o out --steps 1 {LIGHT_MODEL_FLAGS}",
        ),
    ],
    "Training": [
        *make_cases(
            1,
            "steps",
            *expand_pattern(f"train @*:4 -o out --steps N {LIGHT_MODEL_FLAGS}", "meshes pcn"),
            is_streaming=True,
        ),
        *make_cases(
            1, "steps", "train @meshes:4 -o out --steps N --from shipped --batch 2 --target @scans:4", is_streaming=True
        ),
        *make_cases(
            1,
            "steps",
            f"reproduce 4 @pcn:4 -o out --rows no-hotn,camfgp --steps N {LIGHT_MODEL_FLAGS}",
            is_streaming=True,
        ),
        *make_cases(1, "clouds", *expand_pattern("bench * --batch N --runs 1 --arch camfgp-small", "infer train")),
    ],
    "Rendering and inspection": [
        *make_cases(POINT_COUNT, "points", *expand_pattern("render @*.npy -o out.png", "street duplicates outliers")),
        *make_cases(
            POINT_COUNT,
            "points",
            *expand_pattern("render @resampled.npy --scan @scan.npy --truth @complete.npy -o out.*", "png html"),
        ),
        *make_cases(POINT_COUNT, "faces", "render @triangles.ply -o out.png"),
        *make_cases(0, "", "render @scan.npy:200000 -o out.png --size 4096"),
        *make_cases(
            1,
            "clouds",
            *expand_pattern("inspect * --batch N", "tree profile values nan"),
            "inspect graph -o out.html --batch N",
        ),
        *make_cases(0, "", "inspect walk -o out.html", "inspect value decoder -o out.npy"),
        *make_cases(0, "", *expand_pattern("inspect *", "devices gradients ops"), "doctor"),
    ],
    "Interfaces": [
        *make_cases(300_000, "points", *expand_pattern("call * @scan.npy", "nothing c++ c python")),
        *make_cases(300_000, "points", "call python @nans.npy", "call python @scan.columns.npy"),
        *make_cases(300_000, "points", "call python-files @scan.npy"),
        *make_cases(POINT_COUNT // 2, "points", "call python-compare @scan.npy"),
        *make_cases(200, "points", "call python-sinkhorn @scan.npy"),
        *make_cases(20_000, "points", "call python-sliced @scan.npy"),
    ],
}
