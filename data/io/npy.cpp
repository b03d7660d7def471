// Reads and writes NumPy's format.
#include "camfgp/data/io/npy.h"

#include <algorithm>
#include <ostream>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/npy_array.h"

namespace camfgp {
namespace {

void write_header(std::ostream& out, const std::string& description, const std::string& shape_text) {
  const std::string dictionary =
      std::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}", description, shape_text);
  // Version 1 has a 16-bit header size and no UTF-8.
  const bool is_version_1 =
      dictionary.size() < 65'000 && std::ranges::all_of(dictionary, [](unsigned char byte) { return byte < 0x80; });
  // The header is padded so that the values start at a multiple of 64 bytes, as NumPy's own do.
  const Index size_byte_count = is_version_1 ? 2 : 4, preamble_size = 8 + size_byte_count;
  const Index size = ceil_div(preamble_size + std::ssize(dictionary) + 1, 64) * 64 - preamble_size;
  out << kNpyMagic << (is_version_1 ? '\1' : '\3') << '\0';
  out.write(reinterpret_cast<const char*>(&size), size_byte_count);
  out << dictionary << std::string(size - 1 - dictionary.size(), ' ') << '\n';
}

}  // namespace

Geometry read_npy(MappedFile& source) {
  NpyTable points = make_point_table(NpyArray(source.get_bytes()));
  if (points.storage) source.release_pages(source.get_bytes());
  Geometry cloud = read_binary_cloud(source, points.records, points.table);
  require_end_of_data(points.records);
  cloud.metadata.grid_width = points.grid_width;
  cloud.metadata.grid_height = points.grid_height;
  return cloud;
}

PixelMatrix parse_npy_matrix(std::string_view bytes) {
  const NpyArray array(bytes);
  std::vector<Index> shape = array.shape;
  if (shape.size() == 3 && (shape[0] == 1 || shape[2] == 1))
    shape.erase(shape[2] == 1 ? shape.end() - 1 : shape.begin());
  require(shape.size() == 2 && shape[0] > 0 && shape[1] > 0,
          "the array has the shape {}; save one image, as an [H, W] array", format_excerpt(array.shape_text));
  require_at_most(limit::kMaxPixelCount, static_cast<double>(shape[0]) * static_cast<double>(shape[1]), "pixels");
  const Table table{"pixels", shape[0] * shape[1], {{.type = array.get_scalar_type()}}};
  bytes = array.body;
  require_table_bytes(bytes, table);
  const ScalarType type = table.fields[0].type;
  require_end_of_data(bytes.substr(table.row_count * type.size));
  PixelMatrix matrix{shape[1], shape[0], std::vector<float>(table.row_count), type.kind != 'f'};
  const bool is_column_major = array.is_fortran_order;
  for (Index row = 0; row < shape[0]; ++row) {
    load_column(bytes.data() + row * (is_column_major ? 1 : shape[1]) * type.size, type,
                (is_column_major ? shape[0] : 1) * type.size, shape[1], &matrix.values[row * shape[1]], 1);
  }
  return matrix;
}

void write_npy(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const PointCloud& cloud = geometry.get_cloud();
  const RecordLayout layout = select_record_layout(cloud, ColorLayout::channels, Encoding::binary);
  const std::vector<Field> fields = make_record_fields(cloud, layout);
  const auto format_type_code = [](const Field& field) {
    return std::format("'<{}{}'", field.type.kind, field.type.size);
  };
  std::string structured_description;
  for (const Field& field : fields)
    structured_description += std::format("('{}', {}), ", field.name, format_type_code(field));
  const bool is_plain = fields.size() == 3;
  write_header(out, is_plain ? format_type_code(fields[0]) : '[' + structured_description + ']',
               std::format("{},{}", cloud.points.size(), is_plain ? " 3" : ""));
  write_records(out, cloud, layout);
}

void write_npy_tensor(std::ostream& out, const Tensor& tensor) {
  const DType dtype = get_accumulation_dtype(tensor.dtype());
  std::string shape_text;
  for (const Index size : tensor.shape()) shape_text += std::format("{}, ", size);
  write_header(out, std::format("'<{}{}'", to_string(dtype)[0], get_element_size(dtype)), shape_text);
  const Tensor values = tensor.to(cpu()).to(dtype);
  out.write(reinterpret_cast<const char*>(values.data_ptr()), static_cast<std::streamsize>(values.nbytes()));
}

}  // namespace camfgp
