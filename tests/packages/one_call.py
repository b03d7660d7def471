"""Calls one interface once on a file's points, for the sweep to time. Usage: one_call.py JOB FILE.npy THREADS"""

import sys
from collections.abc import Callable

import numpy as np

import camfgp
from overhead import C_LIBRARY, create_c_interface, create_python_interface, time_direct_call

job, points, thread_count = sys.argv[1], np.load(sys.argv[2]), int(sys.argv[3])
C_LIBRARY.camfgp_set_threads(thread_count)
camfgp.set_threads(thread_count)


def write_and_read() -> None:
    camfgp.write("out.ply", points)
    camfgp.read("out.ply")


calls: dict[str, Callable[[], object]] = {
    "nothing": lambda: None,
    "c++": lambda: time_direct_call(points.ctypes.data, len(points), True, thread_count),
    "c": lambda: create_c_interface("shipped")(points),
    "python": lambda: create_python_interface("shipped")(points),
    "python-files": write_and_read,
    "python-compare": lambda: camfgp.compare(points, points[:, ::-1]),
    "python-sinkhorn": lambda: camfgp.sinkhorn(1 - points[:200] @ points.T, 0.05),
    "python-sliced": lambda: camfgp.sliced_wasserstein(points, points[:, ::-1]),
}
calls[job]()
