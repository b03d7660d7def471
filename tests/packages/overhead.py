"""Times the C and Python interfaces against the C++ call, interleaved on one thread, and measures their memory."""

import ctypes
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from ctypes import byref, c_bool, c_double, c_int, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import camfgp
from support import BUILD_DIRECTORY, SCAN_PATH, get_resident_bytes, train_tiny_model

C_LIBRARY = ctypes.CDLL(f"{BUILD_DIRECTORY}/libcamfgp.so")
time_direct_call = ctypes.CDLL(f"{BUILD_DIRECTORY}/tests/packages/libdirect_call.so").measure_call_seconds
time_direct_call.argtypes, time_direct_call.restype = [c_void_p, c_size_t, c_bool, c_int], c_double
Interface = Callable[[NDArray[Any]], object]


class Scan(ctypes.Structure):
    _fields_ = (("points", c_void_p), ("count", c_size_t), ("stride", c_size_t), ("type", c_int))


def create_c_interface(model_path: str) -> Interface:
    model = c_void_p()
    assert C_LIBRARY.camfgp_load(model_path.encode(), b"cpu", None, byref(model)) == 0

    def complete_points(points: NDArray[Any]) -> None:
        completion = c_void_p()
        assert (
            C_LIBRARY.camfgp_complete(
                model, byref(Scan(points.ctypes.data, len(points), 0, 1)), None, byref(completion)
            )
            == 0
        )
        C_LIBRARY.camfgp_free_completion(completion)

    return complete_points


def create_python_interface(model_path: str) -> Interface:
    return partial(camfgp.complete_cloud, model=camfgp.Model(model_path, device="cpu"))


def create_interfaces(model_path: str) -> dict[str, Interface]:
    return {"C": create_c_interface(model_path), "Python": create_python_interface(model_path)}


def measure_cpu_seconds(call: Interface, points: NDArray[Any]) -> float:
    start = time.process_time()
    call(points)
    return time.process_time() - start


def sample_scan(point_count: int) -> NDArray[Any]:
    generator = np.random.default_rng(0)
    return generator.choice(camfgp.read(SCAN_PATH).points, point_count) + generator.normal(0, 1e-3, (point_count, 3))


def print_times(point_count: int, round_count: int = 41) -> None:
    points = sample_scan(point_count)
    timers: dict[str, Callable[[], float]] = {
        "C++": partial(time_direct_call, points.ctypes.data, point_count, True, 1),
        "C++ with a moved scan": partial(time_direct_call, points.ctypes.data, point_count, False, 1),
    }
    timers |= {name: partial(measure_cpu_seconds, call, points) for name, call in create_interfaces("shipped").items()}
    generator = random.Random(0)
    times = [{name: timers[name]() for name in generator.sample(list(timers), len(timers))} for _ in range(round_count)]
    print(f"{point_count} points: C++ {1000 * statistics.median(row['C++'] for row in times):.1f} ms", end="")
    for name in list(timers)[1:]:
        print(f"; {name} {statistics.median(row[name] / row['C++'] for row in times) - 1:+.1%}", end="")
    print(flush=True)


def print_memory(model_path: str) -> None:
    points = sample_scan(200)
    for name, call in create_interfaces(model_path).items():
        resident_sizes = {}
        for call_count in range(1, 10_101):
            call(points)
            if call_count in (100, 1100, 10_100):
                resident_sizes[call_count] = get_resident_bytes() // 1024
        print(f"{name}: resident KiB by call count: {resident_sizes}", flush=True)


def main() -> None:
    C_LIBRARY.camfgp_set_threads(1)
    camfgp.set_threads(1)
    for point_count in (500, 10_000, 300_000, 3_000_000):
        print_times(point_count)
    with tempfile.TemporaryDirectory() as directory:
        print_memory(train_tiny_model(Path(directory)))


if __name__ == "__main__":
    main()
