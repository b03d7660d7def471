// NumPy's archives: a ZIP file of NPY arrays. One holds the points, and those with as many rows are their attributes.
#include <contrib/minizip/unzip.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/data/io/common/triangulation.h"
#include "camfgp/data/io/npy_array.h"

namespace camfgp {
namespace {

constexpr std::string_view kPointNames = "points xyz positions position vertices verts coords coord coordinates",
                           kNormalNames = "normals normal", kColorNames = "colors color colours colour rgb rgba",
                           kFaceNames = "faces triangles";

/// The bytes of each NPY file, by its name without the extension.
using Arrays = std::map<std::string, std::string>;

void require_valid_archive(bool condition) {
  require(condition, "the ZIP archive is truncated or corrupt; copy it again, or save it with numpy.savez");
}

/// The memory grows with the decompressed data, because the declared size is not validated.
std::string extract_current_file(unzFile archive) {
  require_valid_archive(unzOpenCurrentFile(archive) == UNZ_OK);
  std::string bytes;
  std::vector<char> buffer(1 << 18);
  while (const int size = unzReadCurrentFile(archive, buffer.data(), buffer.size())) {
    require_valid_archive(size > 0);
    bytes.append(buffer.data(), size);
  }
  require_valid_archive(unzCloseCurrentFile(archive) == UNZ_OK);  // checks the CRC
  return bytes;
}

Arrays extract_arrays(const Path& path) {
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
  require_valid_archive(archive != nullptr);
  Arrays arrays;
  double file_count = 0, byte_count = 0;
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    unz_file_info64 info{};
    std::array<char, 256> name{};
    require_valid_archive(
        unzGetCurrentFileInfo64(archive.get(), &info, name.data(), name.size() - 1, nullptr, 0, nullptr, 0) == UNZ_OK);
    require_at_most(limit::kMaxFieldCount, ++file_count, "arrays");
    require_at_most(limit::kMaxArchiveBytes, byte_count += static_cast<double>(info.uncompressed_size),
                    "bytes of arrays");
    const std::string_view file_name = name.data();
    arrays[std::string(file_name.substr(0, file_name.rfind(".npy")))] = extract_current_file(archive.get());
  }
  require_valid_archive(status == UNZ_END_OF_LIST_OF_FILE);
  return arrays;
}

std::vector<std::string> find_array_names(const Arrays& arrays, std::string_view names) {
  return std::views::keys(arrays) |
         std::views::filter([&](const std::string& name) { return is_in_list(to_lower_case(name), names); }) |
         std::ranges::to<std::vector>();
}

/// Returns nothing if the coordinates are the separate arrays x, y and z.
std::optional<std::string> find_point_array_name(const Arrays& arrays) {
  std::vector<std::string> names = find_array_names(arrays, kPointNames);
  if (names.empty() && find_array_names(arrays, "x y z").size() == 3) return {};
  if (names.empty()) {
    for (const auto& [name, bytes] : arrays) {
      const NpyArray array(bytes);
      const bool has_other_role =
          std::ranges::any_of(std::array{kNormalNames, kColorNames, kFaceNames},
                              [&](std::string_view list) { return is_in_list(to_lower_case(name), list); });
      if (!has_other_role && (array.is_structured() || array.shape.size() >= 2)) names.push_back(name);
    }
  }
  if (names.size() == 1) return names[0];
  std::string all_names;
  for (const std::string& name : std::views::keys(arrays)) all_names += (all_names.empty() ? "" : ", ") + name;
  throw_error("of the arrays {}, {} could be the points; save only one of them, or name it points",
              format_excerpt(all_names, 200), names.empty() ? "none" : "several");
}

void name_fields(Table& table, const std::string& array_name) {
  const std::string name = to_lower_case(array_name);
  const std::size_t column_count = table.fields.size();
  const auto assign_names = [&](std::string_view names) {
    for (auto&& [field, field_name] : std::views::zip(table.fields, split_string(names, " "))) field.name = field_name;
  };
  if (is_in_list(name, kNormalNames) && column_count == 3) return assign_names("nx ny nz");
  if (is_in_list(name, kColorNames) && (column_count == 3 || column_count == 4))
    return assign_names("red green blue alpha");
  if (name == kIntensities.name && column_count == 1) return assign_names("intensity");
  if (name == kConfidences.name && column_count == 1) return assign_names("confidence");
  table.fields = {{name, table.fields[0].type, static_cast<Index>(column_count), {}, array_name}};
}

/// Joins tables of equal row count side by side, a block at a time.
Geometry read_joined_tables(std::span<const NpyTable> parts, Index row_count) {
  Table table{.row_count = row_count};
  for (const NpyTable& part : parts) {
    for (const Field& field : part.table.fields) table.add_field(field);
  }
  CloudBuilder builder(table, row_count, RecordSource::bytes);
  const Index record_size = table.get_record_size(), block_row_count = ceil_div(Index{1} << 15, record_size);
  std::string block;
  for (Index first_row = 0; first_row < row_count; first_row += block_row_count) {
    const Index count = std::min(block_row_count, row_count - first_row);
    block.resize(count * record_size);
    for (Index offset = 0; const NpyTable& part : parts) {
      const Index size = part.table.get_record_size();
      for (Index row = 0; row < count; ++row)
        std::memcpy(&block[row * record_size + offset], part.records.data() + (first_row + row) * size, size);
      offset += size;
    }
    builder.add_binary_records(block);
  }
  return builder.take_cloud();
}

/// Returns false unless each row of the array is a polygon.
bool add_polygons(PolygonList& polygons, const NpyArray& array) {
  if (array.shape.size() != 2 || array.shape[1] < 3) return false;
  std::optional<NpyTable> faces = make_value_table(array, array.shape[0]);
  if (!faces) return false;
  const std::size_t size = faces->table.fields.size();
  read_binary_records(faces->records, faces->table, [&](std::span<const double> indices) {
    for (std::size_t i = 0; i < indices.size(); i += size) polygons.add_polygon(indices.subspan(i, size));
  });
  return true;
}

}  // namespace

Geometry read_npz(MappedFile& source) {
  require(source.get_bytes().starts_with("PK"),
          "this is not an NPZ file; check its extension, or save it with numpy.savez");
  const Arrays arrays = extract_arrays(source.get_path());
  const std::optional<std::string> point_array_name = find_point_array_name(arrays);
  std::vector<NpyTable> parts;
  Index row_count = 0;
  if (point_array_name) {
    const NpyTable& points = parts.emplace_back(make_point_table(NpyArray(arrays.at(*point_array_name))));
    row_count = points.table.row_count;
    require_end_of_data(points.records.substr(row_count * points.table.get_record_size()));
  } else {
    const NpyArray x(arrays.at(find_array_names(arrays, "x y z")[0]));
    require(x.shape.size() == 1, "the array x has the shape {}; save x, y and z with ravel()",
            format_excerpt(x.shape_text));
    row_count = x.shape[0];
    require_point_count_within_limit(static_cast<double>(row_count));
  }
  const bool is_transposed_image =
      !parts.empty() && parts[0].grid_height > 0 && NpyArray(arrays.at(*point_array_name)).is_fortran_order;
  PolygonList polygons;
  std::vector<std::string> unread_names;
  for (const auto& [name, bytes] : arrays) {
    if (name == point_array_name) continue;
    const NpyArray array(bytes);
    if (is_in_list(to_lower_case(name), kFaceNames) && add_polygons(polygons, array)) continue;
    if (std::optional<NpyTable> values = is_transposed_image ? std::nullopt : make_value_table(array, row_count)) {
      name_fields(values->table, name);
      parts.push_back(std::move(*values));
    } else {
      unread_names.push_back(sanitize_name(name));
    }
  }
  Geometry cloud = read_joined_tables(parts, row_count);
  cloud.mesh.triangles = polygons.triangulate(cloud.get_points());
  cloud.metadata.grid_width = parts[0].grid_width;
  cloud.metadata.grid_height = parts[0].grid_height;
  cloud.metadata.unread_names = std::move(unread_names);
  return cloud;
}

}  // namespace camfgp
