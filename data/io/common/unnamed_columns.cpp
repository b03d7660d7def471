#include "camfgp/data/io/common/unnamed_columns.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <format>
#include <optional>
#include <set>

#include "camfgp/data/geometry/point.h"
#include "camfgp/data/io/common/cloud_table.h"

namespace camfgp {
namespace {

/// Returns the finite triples in the three columns from `first_column`.
Points extract_triples(std::span<const double> records, std::size_t column_count, std::size_t first_column) {
  Points values;
  for (std::size_t offset = first_column; offset + 2 < records.size(); offset += column_count) {
    values.emplace_back(records[offset], records[offset + 1], records[offset + 2]);
  }
  std::erase_if(values, [](const Point& value) { return !is_finite(value); });
  return values;
}

bool are_normals(Points values) {
  std::erase(values, Point::Zero());
  return !values.empty() &&
         std::ranges::all_of(values, [](const Point& value) { return std::abs(value.norm() - 1) < 0.02; });
}

/// Whether the values are 8-bit or floating-point colors or, if `is_16_bit`, span more than 8 bits in each channel.
bool are_colors(const Points& values, bool is_16_bit) {
  if (values.empty()) return false;
  const auto [low, high] = compute_bounding_box(values);
  const bool are_integers =
      std::ranges::all_of(values, [](const Point& value) { return (value.array() == value.array().floor()).all(); });
  if (low.minCoeff() < 0) return false;
  if (is_16_bit) return are_integers && high.minCoeff() > 255 && high.maxCoeff() <= 65535;
  // Waymo's intensity and elongation are fractions too, and a constant follows them.
  const bool has_constant_end = high.z() == low.z() && high.x() > low.x() && high.y() > low.y();
  return are_integers ? high.maxCoeff() <= 255 : high.maxCoeff() <= 1 && !has_constant_end;
}

/// Of four columns, the middle two are color channels in either order. Returns whether the intensity is the first
/// column, if either end differs clearly from the channels in its deviation or its correlation with them.
std::optional<bool> is_intensity_first(std::span<const double> records, std::size_t column_count,
                                       std::size_t first_column) {
  constexpr double kMinDeviationRatio = 2, kMinChannelCorrelation = 0.7;
  constexpr Index kMinRowCount = 10;
  Eigen::Vector4d sum = Eigen::Vector4d::Zero();
  Eigen::Matrix4d products = Eigen::Matrix4d::Zero();
  double row_count = 0;
  for (std::size_t offset = first_column; offset + 3 < records.size(); offset += column_count) {
    const Eigen::Vector4d row(&records[offset]);
    if (!row.allFinite()) continue;
    sum += row;
    products += row * row.transpose();
    ++row_count;
  }
  if (row_count < kMinRowCount) return {};
  const Eigen::Matrix4d covariance = (products - sum * sum.transpose() / row_count) / row_count;
  // The floor gives constant columns equal deviations.
  const Eigen::Vector4d deviations = covariance.diagonal().cwiseMax(1e-8).cwiseSqrt();
  const double channel_deviation = (deviations[1] + deviations[2]) / 2;
  const double deviation_difference =
      std::abs(std::log(deviations[0] / channel_deviation)) - std::abs(std::log(deviations[3] / channel_deviation));
  if (std::exp(std::abs(deviation_difference)) > kMinDeviationRatio) return deviation_difference > 0;
  const double first_correlation = covariance(0, 1) / (deviations[0] * deviations[1]),
               last_correlation = covariance(2, 3) / (deviations[2] * deviations[3]);
  const auto [low, high] = std::minmax(first_correlation, last_correlation);
  if (high > kMinChannelCorrelation && 1 - low > 3 * (1 - high) + 0.05) return last_correlation > first_correlation;
  return {};
}

}  // namespace

bool infer_column_names(std::span<Field> fields, std::span<const double> records, bool intensity_first) {
  const auto get_triples = [&](std::size_t column) { return extract_triples(records, fields.size(), column); };
  const auto assign_names = [&](std::size_t column, std::string_view names) {
    for (const std::string_view token : split_string(names, " ")) fields[column++].name = token;
  };
  assign_names(0, "x y z");
  // The columns in [first_column, end_column) are still unnamed.
  std::size_t first_column = 3, end_column = fields.size();
  if (end_column - first_column >= 3 && are_normals(get_triples(end_column - 3))) {
    assign_names(end_column -= 3, "nx ny nz");
  } else if (end_column - first_column >= 3 && are_normals(get_triples(first_column))) {
    assign_names(first_column, "nx ny nz");
    first_column += 3;
  }
  const std::size_t unnamed_count = end_column - first_column;
  if (unnamed_count == 1) assign_names(first_column, "intensity");
  if (unnamed_count != 3 && unnamed_count != 4) return true;
  for (const bool is_16_bit : {false, true}) {
    const bool starts_with_color = are_colors(get_triples(first_column), is_16_bit);
    const bool ends_with_color = unnamed_count == 4 && are_colors(get_triples(first_column + 1), is_16_bit);
    if (!starts_with_color && !ends_with_color) continue;
    const std::optional<bool> starts_with_intensity = starts_with_color && ends_with_color && !intensity_first
                                                          ? is_intensity_first(records, fields.size(), first_column)
                                                          : ends_with_color;
    if (!starts_with_intensity) return false;
    assign_names(first_column, *starts_with_intensity ? "intensity red green blue" : "red green blue");
    if (unnamed_count == 4 && !*starts_with_intensity) assign_names(first_column + 3, "intensity");
    break;
  }
  return true;
}

std::string make_column_name(std::size_t column_index) { return std::format("column_{}", column_index + 1); }

ColumnHeadings parse_columns_option(std::string_view columns) {
  ColumnHeadings headings = parse_column_headings(columns, columns.contains(',') ? ',' : ' ');
  require(has_coordinate_headings(headings),
          "`columns` is {}, but must name x, y and z; list the columns in order, with _ for one to skip, as in _,x,y,z",
          format_excerpt(columns));
  return headings;
}

std::vector<std::string> make_field_names(const ColumnHeadings& headings) {
  constexpr std::size_t kMaxNameLength = 64;
  std::vector<std::string> names;
  std::set<std::string> lower_case_names;
  for (const ColumnHeading& heading : headings) {
    std::string name = is_cloud_field(heading.name) ? heading.name : heading.identifier.substr(0, kMaxNameLength);
    while (!name.empty() && !lower_case_names.insert(to_lower_case(name)).second) {
      require(!is_in_list(name, "x y z"), "two columns are named {}; rename one, or select them with `columns`", name);
      name += std::format("_{}", names.size() + 1);
    }
    names.push_back(std::move(name));
  }
  return names;
}

std::vector<double> read_first_records(std::string_view bytes, Table table) {
  table.row_count = std::min(table.row_count, kProbeRecordCount);
  std::vector<double> values;
  read_binary_records(bytes, table, [&](std::span<const double> records) {
    values.insert(values.end(), records.begin(), records.end());
  });
  return values;
}

}  // namespace camfgp
