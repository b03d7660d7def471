"""From a depth frame to one collision mesh for each object, as a motion planner needs them.

Usage: collision_meshes.py DEPTH_PNG FX,FY,CX,CY OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import camfgp

depth_path, intrinsics, output_directory = sys.argv[1:]
frame = camfgp.read(depth_path, intrinsics=intrinsics)
# A coarse grid keeps the triangle count low, and so the collision checks fast.
scene = camfgp.complete_scene(frame, mesh=True, resolution=32)
for scene_object in scene.objects:
    mesh, measurements = scene_object.completion.cloud, scene_object.completion.measurements
    assert measurements is not None
    mesh_path = Path(output_directory) / f"object-{scene_object.label}.stl"
    camfgp.write(mesh_path, camfgp.Cloud(mesh.points, faces=mesh.faces))
    box = measurements.oriented_bounding_box
    print(f"{mesh_path}: {box.extents.round(3)} m at {box.center.round(3)}, confidence {measurements.confidence:.2f}")
