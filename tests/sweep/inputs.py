"""Writes the sweep's inputs without camfgp's code. A name such as street.text.ply is a shape and a file format."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

import h5py
import laspy
import lzf
import numpy as np
import trimesh
from PIL import Image

from shapes import CLOUD_GENERATORS, MESH_GENERATORS, Array, make_quad_mesh, sample_scan, sample_surface


def write_file(path: Path, *parts: str | bytes | Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(part.encode() if isinstance(part, str) else bytes(part) for part in parts)


def format_rows(table: Array, prefix: str = "") -> str:
    row_format = prefix + " ".join(["%.7g" if table.dtype.kind == "f" else "%d"] * table.shape[1]) + "\n"
    return row_format * len(table) % tuple(table.ravel().tolist())


def prepend_vertex_counts(faces: Array) -> Array:
    return np.insert(faces, 0, faces.shape[1], axis=1)


def encode_pcd(points: Array, encoding: str = "binary") -> tuple[str | bytes | Array, ...]:
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {len(points)}\nHEIGHT 1\nPOINTS {len(points)}\n"
    header += f"DATA {encoding}\n"
    if encoding != "binary_compressed":
        return header, points.astype("<f4")
    compressed_bytes = lzf.compress(points.T.astype("<f4").tobytes(), 16 * len(points))
    return header, np.array([len(compressed_bytes), 12 * len(points)], "<u4"), compressed_bytes


def format_ply_header(encoding: str, points: Array, extra_header: str = "") -> str:
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat {encoding} 1.0\nelement vertex {len(points)}\n{axes}{extra_header}end_header\n"


@functools.lru_cache(2)
def format_cloud(shape: str, size: int) -> str:
    return format_rows(CLOUD_GENERATORS[shape](size))


def write_cloud(path: Path, shape: str, file_format: str, size: int) -> None:
    points = CLOUD_GENERATORS[shape](size)
    intensities = np.arange(size) * 7 % 256
    match file_format:
        case "npy":
            np.save(path, points)
        case "columns.npy":
            np.save(path, np.asfortranarray(points, "f4"))
        case "ply" | "big.ply":
            byte_order, name = ("<", "little") if file_format == "ply" else (">", "big")
            records = np.rec.fromarrays([*points.T, *[intensities] * 4], formats=[byte_order + "f4"] * 4 + ["u1"] * 3)
            extra_header = "property float intensity\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n"
            write_file(path, format_ply_header(f"binary_{name}_endian", points, extra_header), records)
        case "text.ply":
            write_file(path, format_ply_header("ascii", points), format_cloud(shape, size))
        case "pcd" | "compressed.pcd":
            write_file(path, *encode_pcd(points, "binary" if file_format == "pcd" else "binary_compressed"))
        case "text.pcd":
            write_file(path, encode_pcd(points, "ascii")[0], format_cloud(shape, size))
        case "xyz":
            write_file(path, format_cloud(shape, size))
        case "csv":
            write_file(
                path, "x;y;z\r\n", format_cloud(shape, size).replace(" ", ";").replace(".", ",").replace("\n", "\r\n")
            )
        case "pts":
            write_file(path, f"{size}\n", format_cloud(shape, size).replace("\n", " -1200 90 120 200\n"))
        case "utf16.txt":
            write_file(path, format_cloud(shape, size).encode("utf-16"))
        case "bin":
            write_file(path, np.column_stack([points, intensities / 255]).astype("<f4"))
        case _:
            las = laspy.create(point_format=7, file_version="1.4")
            las.header.scales = np.full(3, 1e-4)
            las.x, las.y, las.z, las.intensity, las.red = *points.T, intensities, intensities * 257
            las.write(path)


def write_mesh(path: Path, shape: str, file_format: str, size: int) -> None:
    points, faces = MESH_GENERATORS[shape](size)
    face_element = f"element face {len(faces)}\nproperty list int int vertex_indices\n"
    match file_format:
        case "obj":
            write_file(path, format_rows(points, "v "), format_rows(faces + 1, "f "))
        case "off":
            write_file(
                path,
                f"OFF\n{len(points)} {len(faces)} 0\n",
                format_rows(points),
                format_rows(prepend_vertex_counts(faces)),
            )
        case "ply":
            header = format_ply_header("binary_little_endian", points, face_element)
            write_file(path, header, points.astype("<f4"), prepend_vertex_counts(faces).astype("<i4"))
        case "text.ply":
            write_file(
                path,
                format_ply_header("ascii", points, face_element),
                format_rows(points),
                format_rows(prepend_vertex_counts(faces)),
            )
        case "text.stl":
            face_vertex_lines = np.array(format_rows(points, "vertex ").splitlines(keepends=True), object)[faces].sum(
                axis=1
            )
            facets = (
                f"facet normal 0 0 0\nouter loop\n{vertex_lines}endloop\nendfacet\n"
                for vertex_lines in face_vertex_lines
            )
            write_file(path, "solid\n", "".join(facets), "endsolid\n")
        case _:
            mesh = trimesh.Trimesh(points, faces, process=False)
            mesh.export(path, embed_buffers=True) if file_format == "gltf" else mesh.export(path)


def write_depth_image(path: Path, size: int, is_mask: bool = False) -> None:
    v, u = np.mgrid[-1 : 1 : size**0.5 * 1j, -1 : 1 : size**0.5 * 1j]
    depths = 1500 + 300 * np.cos(4 * u) * v + np.random.default_rng(0).normal(0, 2, u.shape)
    Image.fromarray(u * u + v * v < 0.5 if is_mask else depths.astype("u2")).save(path, compress_level=1)


def write_boxes(path: Path, size: int) -> None:
    """Writes one bounding box per 10,000 points of the street."""
    centers = np.random.default_rng(0).uniform((-15, 5, -1), (15, 8, -1), (size // 10_000, 3))
    write_file(path, format_rows(np.column_stack([centers, np.tile([4.5, 2, 2, 0.3], (len(centers), 1))])))


def write_clouds(
    directory: Path, names: Iterable[str], sample_points: Callable[[int, int], Array], point_count: int
) -> None:
    for seed, name in enumerate(names):
        write_file(directory / name, *encode_pcd(sample_points(point_count, seed)))


def write_hdf5(path: Path, **arrays: Array) -> None:
    write_file(path)
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_dataset(directory: Path, layout: str, size: int) -> None:
    """Writes `size` training shapes and `size` test shapes."""
    names = [(split, f"02958343/{split}{i}") for split in ("train", "test") for i in range(size)]
    match layout:
        case "scans":
            write_clouds(directory, (f"{i % 7}/{i}.pcd" for i in range(size)), sample_scan, 5000)
        case "meshes" | "many_files":
            points, faces = make_quad_mesh(20_000 if layout == "meshes" else 40)
            face_lines = format_rows(faces + 1, "f ")
            for i, (split, name) in enumerate(names if layout == "meshes" else names[: size + 1]):
                write_file(
                    directory / split / str(i % 50) / f"{name}.obj", format_rows(points * (1 + i), "v "), face_lines
                )
        case "clouds":
            write_clouds(directory, (f"{split}/{name}.pcd" for split, name in names), sample_surface, 100_000)
        case "pairs" | "pcn":
            view = "/00" if layout == "pcn" else ""
            write_clouds(directory, (f"{split}/complete/{name}.pcd" for split, name in names), sample_surface, 16_384)
            write_clouds(directory, (f"{split}/partial/{name}{view}.pcd" for split, name in names), sample_scan, 3000)
        case "predictions":
            write_clouds(directory, (f"{name.replace('/', '-')}.pcd" for _, name in names), sample_scan, 16_384)
        case "shapenet":
            files = [f"{name.replace('/', '-')}.pcd" for _, name in names]
            write_clouds(directory / "shapenet_pc", files, sample_surface, 8192)
            write_file(directory / "train.txt", "\n".join(files[:size]))
            write_file(directory / "test.txt", "\n".join(files[size:]))
        case "kitti":
            write_clouds(directory, (f"cars/frame_{i}_car_0.pcd" for i in range(size)), sample_scan, 400)
            vertices = np.array([[x, y, z] for z in (-1, 1) for x, y in ((-1, -1), (-1, 1), (1, 1), (1, -1))])
            for i in range(size):
                write_file(directory / f"bboxes/frame_{i}_car_0.txt", format_rows(vertices))
        case "completion3d":
            for i in range(size):
                write_hdf5(directory / f"val/gt/knot/{i}.h5", data=sample_surface(2048, i))
                write_hdf5(directory / f"val/partial/knot/{i}.h5", data=sample_scan(2048, i))
        case _:
            scans = np.stack([sample_scan(2048, i) for i in range(26 * size)])
            complete_clouds = np.stack([sample_surface(2048, i) for i in range(size)])
            labels = np.zeros(len(scans), int)
            write_hdf5(
                directory / "MVP_Test_CP.h5", incomplete_pcds=scans, complete_pcds=complete_clouds, labels=labels
            )


WRITERS_BY_NAME: dict[str, Callable[[Path, int], None]] = {
    "depth.png": write_depth_image,
    "mask.png": functools.partial(write_depth_image, is_mask=True),
    "boxes.txt": write_boxes,
}


def get_or_create_input(name: str, size: int, directory: Path) -> Path:
    """Returns the input's path, and generates the input if it does not exist."""
    path = directory / f"{size}-{name}"
    shape, _, file_format = name.partition(".")
    if path.exists():
        return path
    if name in WRITERS_BY_NAME:
        WRITERS_BY_NAME[name](path, size)
    elif file_format:
        (write_cloud if shape in CLOUD_GENERATORS else write_mesh)(path, shape, file_format, size)
    else:
        write_dataset(path, name, size)
    return path
