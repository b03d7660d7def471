#include "camfgp/data/io/formats.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <ranges>
#include <set>
#include <variant>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/gzip.h"

namespace camfgp {
namespace {

using Reader = Geometry (*)(MappedFile& source);
/// For a format that may lack column names.
using TableReader = Geometry (*)(MappedFile& source, const ReadOptions& options);

struct Format {
  std::string_view extension;
  std::variant<Reader, TableReader> read;
  void (*write)(std::ostream& out, const Geometry& cloud, Encoding encoding) = nullptr;
  /// Set only for an extension that does not imply point data.
  bool (*probe_content)(MappedFile& source) = nullptr;
};

/// E57 has a row in kFormats so that its files are reported, and not skipped as unknown.
Geometry reject_e57(MappedFile& /*source*/) {
  throw_error(
      "E57 files cannot be read; convert this one with 'pdal translate scan.e57 scan.las', or export it as PLY or LAS "
      "from CloudCompare");
}

constexpr Format kFormats[] = {
    {".npy", read_npy, write_npy},
    {".pcd", read_pcd, write_pcd},
    {".ply", read_ply, write_ply},
    {".las", read_las, write_las},
    {".xyz", read_xyz, write_xyz},
    {".csv", read_xyz, write_csv, probe_xyz},
    {".txt", read_xyz, write_txt, probe_xyz},
    {".asc", read_xyz, nullptr, probe_xyz},
    {".pts", read_xyz},
    {".xyzn", read_xyz},
    {".xyzrgb", read_xyz},
    {".ptx", read_ptx},
    {".bin", read_kitti, nullptr, probe_kitti},
    {".laz", read_las},
    {".npz", read_npz},
    {".e57", reject_e57},
    {".obj", read_obj, write_obj},
    {".off", read_off, write_off},
    {".stl", read_stl, write_stl},
    {".glb", read_gltf, write_glb},
    {".gltf", read_gltf, write_gltf},
};

enum class AccessMode : std::uint8_t { read, write };

bool supports_access(const Format& format, AccessMode access_mode) {
  return access_mode == AccessMode::read || format.write != nullptr;
}

const Format* find_format(const Path& path) {
  const auto* match = std::ranges::find(kFormats, get_format_extension(path), &Format::extension);
  return match == std::end(kFormats) ? nullptr : match;
}

std::string format_extension_list(AccessMode access_mode) {
  std::string extensions;
  for (const Format& format : kFormats) {
    if (supports_access(format, access_mode) && format.extension != ".e57")
      extensions += std::format("{}{}", extensions.empty() ? "" : ", ", format.extension);
  }
  return extensions;
}

const Format& require_format(const Path& path, AccessMode access_mode) {
  require(!is_existing_directory(path), "{}: is a directory; specify a file", path.string());
  require(!has_gzip_extension(path) || access_mode == AccessMode::read,
          "{}: .gz files are read but not written; remove that extension, and run gzip on the result", path.string());
  const Format* format = find_format(path);
  require(!has_gzip_extension(path) || get_format_extension(path) != ".npz",
          "{}: an NPZ archive is not read through gzip; decompress it with gunzip", path.string());
  if (!format || !supports_access(*format, access_mode)) {
    throw_error("{}: the extension is not of a format that can be {}; use one of {}", path.string(),
                access_mode == AccessMode::read ? "read" : "written", format_extension_list(access_mode));
  }
  return *format;
}

void require_consistent(const Path& path, const Geometry& cloud) {
  require(!cloud.get_points().empty(), "{}: not written, as the cloud has no points", path.string());
  require(std::ranges::all_of(cloud.get_points(), is_finite),
          "{}: not written, as the cloud has points that are not finite", path.string());
  for (const auto& [name, values] : cloud.get_cloud().attributes) {
    require(values.size() == std::ssize(cloud.get_points()), "{}: not written, as the cloud has {} points but {} {}",
            path.string(), cloud.get_points().size(), values.size(), name);
  }
  require(std::ranges::all_of(cloud.mesh.triangles,
                              [&](const Face& face) { return std::ranges::max(face) < cloud.get_points().size(); }),
          "{}: not written, as a face uses a vertex that the cloud lacks", path.string());
}

std::vector<std::string> list_unsupported_metadata(const Geometry& cloud, bool is_las, bool is_pcd) {
  const FileMetadata& metadata = cloud.metadata;
  std::vector<std::string> names = metadata.unread_names;
  if (metadata.withheld_count > 0) names.emplace_back("withheld points");
  if (!is_las) names.append_range(std::views::keys(metadata.records));
  const bool has_position = cloud.priors.viewpoint.value_or(Point::Zero()) != Point::Zero();
  if (!is_pcd && (has_position || metadata.sensor_orientation)) names.emplace_back("viewpoint");
  if (metadata.grid_height > 0 && !(is_pcd && is_grid_complete(cloud))) names.emplace_back("organized layout");
  return names;
}

/// Among files with the same stem, the one with the lowest value is the cloud, and the others are its source, copy or
/// labels.
int get_format_priority(const Path& file) {
  if (has_gzip_extension(file)) return 3;
  if (is_in_list(get_extension(file), ".npy .pcd .ply")) return 0;
  return find_format(file)->probe_content == probe_xyz ? 2 : 1;
}

/// Keeps the cloud files. An empty file is kept as a corrupt cloud if its directory has cloud files with the same
/// extension, so that it is reported.
void remove_non_cloud_files(std::vector<Path>& files) {
  const auto get_group_key = [](const Path& file) { return file.parent_path().native() + '/' + get_extension(file); };
  std::set<Path> empty_files;
  std::erase_if(files, [&](const Path& file) {
    if (is_cloud_file(file)) return false;
    if (find_format(file) == nullptr || !is_file(file) || std::ifstream(file).peek() != EOF) return true;
    empty_files.insert(file);
    return false;
  });
  if (empty_files.empty()) return;
  std::set<std::string> cloud_groups;
  for (const Path& file : files) {
    if (!empty_files.contains(file)) cloud_groups.insert(get_group_key(file));
  }
  std::erase_if(files, [&](const Path& file) {
    return empty_files.contains(file) && !cloud_groups.contains(get_group_key(file));
  });
}

void remove_auxiliary_files(std::vector<Path>& files, std::vector<Path>* shadowed_files) {
  const auto strip_extension = [](const Path& file) { return strip_gzip_extension(file).replace_extension().native(); };
  std::set<Path> gltf_directories;
  for (const Path& file : files) {
    if (get_extension(file) == ".gltf") gltf_directories.insert(file.parent_path());
  }
  // A glTF file's buffers may have any name, and contain floats like a KITTI frame.
  std::erase_if(files, [&](const Path& file) {
    return get_extension(file) == ".bin" && gltf_directories.contains(file.parent_path());
  });
  std::map<std::string, int> best_priorities;
  for (const Path& file : files) {
    int& priority = best_priorities.try_emplace(strip_extension(file), get_format_priority(file)).first->second;
    priority = std::min(priority, get_format_priority(file));
  }
  const auto is_shadowed = [&](const Path& file) {
    return get_format_priority(file) > best_priorities.at(strip_extension(file));
  };
  if (shadowed_files != nullptr) std::ranges::copy_if(files, std::back_inserter(*shadowed_files), is_shadowed);
  std::erase_if(files, is_shadowed);
}

}  // namespace

Geometry read_cloud(const Path& path, const ReadOptions& options) {
  const Format& format = require_format(path, AccessMode::read);
  return read_mapped_file(path, [&](MappedFile& source) {
    const auto* read_table = std::get_if<TableReader>(&format.read);
    require(read_table != nullptr || options.columns.empty() || !options.requires_table,
            "`columns` applies only to text tables and .bin files; remove it");
    Geometry cloud = read_table != nullptr ? (*read_table)(source, options) : std::get<Reader>(format.read)(source);
    remove_non_finite_points(cloud);
    require(!cloud.get_points().empty(), "the file has {} points{}; export the scan again", cloud.dropped_count,
            cloud.dropped_count > 0 ? ", and none is finite" : ", and a cloud needs at least 1");
    return cloud;
  });
}

Points read_scan_points(const Path& file, const ReadOptions& options) {
  const Geometry cloud = read_cloud(file, options);
  try {
    return extract_scan_points(cloud);
  } catch (const Error& error) {
    throw_error("{}: {}", file.string(), error.what());
  }
}

void write_cloud(const Path& path, const Geometry& cloud, Encoding encoding) {
  const Format& format = require_format(path, AccessMode::write);
  require_consistent(path, cloud);
  require(cloud.is_mesh() || !requires_faces(path),
          "{}: not written, as STL holds only faces and the cloud has none; write .ply instead", path.string());
  write_file(path, [&](std::ostream& out) {
    try {
      format.write(out, cloud, encoding);
    } catch (const Error& error) {
      throw_error(error.get_kind(), "{}: not written: {}", path.string(), error.what());
    }
  });
}

std::vector<std::string> list_unsupported_attributes(const Path& path, const Geometry& cloud) {
  const auto write = require_format(path, AccessMode::write).write;
  std::vector<std::string> unsupported_names;
  const bool is_stl = write == write_stl, is_las = write == write_las;
  const bool has_fixed_fields = is_stl || write == write_obj || write == write_off;
  const auto add_if = [&](bool is_unsupported, const auto& values, const char* name) {
    if (is_unsupported && !values.empty()) unsupported_names.emplace_back(name);
  };
  add_if(!supports_faces(path), cloud.mesh.triangles, "faces");
  add_if(is_stl, cloud.get_cloud().get_attribute(kColors), "colours");
  add_if(is_stl || is_las, cloud.get_cloud().get_attribute(kNormals), "normals");
  add_if((is_las || write == write_obj) && !is_opaque(cloud.get_cloud()), cloud.get_cloud().get_attribute(kColors),
         "transparency");
  add_if(supports_faces(path) && write != write_ply, cloud.get_cloud().get_attribute(kIntensities), "intensities");
  if (is_las) unsupported_names.append_range(list_lost_in_las(cloud.get_cloud()));
  if (write == write_ply) unsupported_names.append_range(list_lost_in_ply(cloud.get_cloud()));
  if (write == write_xyz) unsupported_names.append_range(list_lost_in_xyz(cloud.get_cloud()));
  add_if(has_fixed_fields, cloud.get_cloud().get_attribute(kAddedFlags), "added flags");
  add_if(has_fixed_fields || is_las, cloud.get_cloud().get_attribute(kConfidences), "confidences");
  for (const auto& [name, values] : cloud.get_cloud().attributes) {
    if (supports_faces(path) && write != write_ply && !is_standard_attribute(name)) unsupported_names.push_back(name);
  }
  unsupported_names.append_range(list_unsupported_metadata(cloud, is_las, write == write_pcd));
  return unsupported_names;
}

bool supports_faces(const Path& path) { return is_in_list(get_extension(path), ".ply .obj .off .stl .glb .gltf"); }

bool requires_faces(const Path& path) { return get_extension(path) == ".stl"; }

bool is_plain_table_format(const Path& path) { return is_in_list(get_extension(path), ".npy .xyz .txt .csv"); }

bool is_cloud_file(const Path& path) {
  const Format* format = find_format(path);
  if (!format || !format->probe_content) return format != nullptr;
  try {
    return read_mapped_file(path, format->probe_content);
  } catch (const Error&) {
    return false;
  }
}

void require_writable_format(const Path& path, Encoding encoding) {
  const auto write = require_format(path, AccessMode::write).write;
  require(encoding == Encoding::binary || (write != write_npy && write != write_las && write != write_glb),
          "{}: this format has no text form; write it as binary, or choose .ply, .pcd, .xyz or .csv", path.string());
}

std::vector<Path> select_cloud_files(std::vector<Path> files, std::vector<Path>* shadowed_files) {
  remove_non_cloud_files(files);
  remove_auxiliary_files(files, shadowed_files);
  return files;
}

std::vector<Path> list_cloud_files(const Path& directory, std::vector<Path>* shadowed_files) {
  std::vector<Path> files = select_cloud_files(list_files_recursively(directory), shadowed_files);
  require(!files.empty(), "{}: contains no point clouds; specify a directory of {} files", directory.string(),
          format_extension_list(AccessMode::read));
  return files;
}

}  // namespace camfgp
