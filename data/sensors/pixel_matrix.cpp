#include "camfgp/data/sensors/pixel_matrix.h"

#include <algorithm>
#include <format>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/npy.h"
#include "camfgp/data/io/png.h"
#include "camfgp/data/sensors/record_table.h"

namespace camfgp {
namespace {

PixelMatrix read_png_matrix(MappedFile& source) {
  const PngImage image = read_png(source);
  PixelMatrix matrix{image.width, image.height, std::vector<float>(image.get_pixel_count()), true};
  for (Index i = 0; i < image.get_pixel_count(); ++i) {
    const std::uint16_t* pixel = image[i];
    if (image.has_alpha() && pixel[image.channel_count - 1] == 0) continue;
    require(image.channel_count < 3 || (pixel[0] == pixel[1] && pixel[0] == pixel[2]),
            "this is a color image, not a depth image; save the raw depths as a 16-bit grayscale PNG");
    matrix.values[i] = pixel[0];
  }
  return matrix;
}

PixelMatrix read_text_matrix(MappedFile& source) {
  const std::string_view text = source.get_text();
  RecordTable table = open_record_table(text);
  require(table.has_rows, "it has no row of numbers; save one line of depths for each row of the image");
  require(!table.find_column("x") || !table.find_column("z"),
          "its header names x and z, so it is a point cloud and not a depth image; remove `intrinsics`");
  LineTokenizer& row = table.rows;
  const std::size_t first_column = table.has_index_column ? 1 : 0;
  // Empty cells at the end of the first row are holes if a later row fills those columns.
  std::size_t end_column = table.count_cells();
  for (LineTokenizer later_row = row; end_column < row.get_tokens().size() && later_row.read_next_line();)
    end_column = std::max(end_column, count_filled_columns(later_row.get_tokens()));
  PixelMatrix matrix{.width = static_cast<Index>(end_column - first_column)};
  bool has_empty_cells = false;
  do {
    if (row.get_tokens().size() < end_column || table.count_cells() > end_column)
      row.reject_line(std::format("a row of {} depths", matrix.width));
    require_at_most(limit::kMaxPixelCount, static_cast<double>(++matrix.height * matrix.width), "pixels");
    for (std::size_t i = first_column; i < end_column; ++i) {
      matrix.values.push_back(static_cast<float>(row.parse_double(i)));
      has_empty_cells = has_empty_cells || row.get_tokens()[i].empty();
    }
  } while (row.read_next_line());
  // The tokenizer skips a line of only separators, which would shift the rows below it.
  const auto is_empty_row = [](std::string_view line) {
    return line.find_first_not_of(",;|\t") == std::string_view::npos;
  };
  require(!has_empty_cells || std::ranges::none_of(split_string(text, "\r\n"), is_empty_row),
          "a line has only empty cells, so it could be padding or a row of holes; write holes as 0 or nan");
  return matrix;
}

}  // namespace

PixelMatrix read_pixel_matrix(MappedFile& source) {
  const std::string extension = get_format_extension(source.get_path());
  if (extension == ".png") return read_png_matrix(source);
  return extension == ".npy" ? parse_npy_matrix(source.get_bytes()) : read_text_matrix(source);
}

}  // namespace camfgp
