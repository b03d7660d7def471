// A reader and a writer for each format. A reader's error messages omit the path, which read_cloud prepends, and its
// result may contain non-finite points, which read_cloud removes.
#pragma once

#include "camfgp/data/io/common/cloud_table.h"
#include "camfgp/data/io/common/record_writer.h"

namespace camfgp {

Geometry read_gltf(MappedFile& source);
Geometry read_kitti(MappedFile& source, const ReadOptions& options);
Geometry read_las(MappedFile& source);
Geometry read_npy(MappedFile& source);
Geometry read_npz(MappedFile& source);
Geometry read_obj(MappedFile& source);
Geometry read_off(MappedFile& source);
Geometry read_pcd(MappedFile& source);
Geometry read_ply(MappedFile& source);
Geometry read_ptx(MappedFile& source);
Geometry read_stl(MappedFile& source);
Geometry read_xyz(MappedFile& source, const ReadOptions& options);

/// Whether a file with an ambiguous extension starts with point data. May throw.
bool probe_kitti(MappedFile& source);
bool probe_xyz(MappedFile& source);

void write_csv(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_glb(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_gltf(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_las(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_npy(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_obj(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_off(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_pcd(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_ply(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_stl(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_txt(std::ostream& out, const Geometry& geometry, Encoding encoding);
void write_xyz(std::ostream& out, const Geometry& geometry, Encoding encoding);

/// Return the names of the attributes, or of their parts, that the format's writer omits.
std::vector<std::string> list_lost_in_las(const PointCloud& cloud);
std::vector<std::string> list_lost_in_ply(const PointCloud& cloud);
std::vector<std::string> list_lost_in_xyz(const PointCloud& cloud);

/// Whether the cloud is organized, and still has a point for each pixel.
bool is_grid_complete(const Geometry& geometry);

}  // namespace camfgp
