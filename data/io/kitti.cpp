// LiDAR frames without a header: a record of float32 values for each point, which starts with x, y and z. KITTI's
// records have 4 values, nuScenes's 5, and those of other datasets 3, 6 or more.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/unnamed_columns.h"

namespace camfgp {
namespace {

constexpr Index kFloatSize = sizeof(float), kMinRecordLength = 3, kMaxRecordLength = 20;
constexpr std::string_view kColumnsAdvice = "name each value of a point with `columns`, as in x,y,z,intensity,ring";

/// Other data, interpreted as floats, almost always contains a very small or very large value.
bool is_plausible_measurement(double value) {
  return value == 0 || std::isnan(value) || (std::abs(value) > 1e-25 && std::abs(value) < 1e8);
}

/// Consecutive values of the file, from `first_index`.
struct ValueRange {
  Index first_index;
  std::vector<float> values;
};

std::vector<ValueRange> sample_value_ranges(std::string_view bytes) {
  constexpr Index kRangeCount = 8, kMaxRangeLength = 512;
  const Index value_count = std::ssize(bytes) / kFloatSize;
  std::vector<ValueRange> ranges;
  for (Index i = 0; i < kRangeCount; ++i) {
    const Index first = value_count * i / kRangeCount, end = value_count * (i + 1) / kRangeCount;
    if (first == end) continue;
    std::vector<float> values(std::min(end - first, kMaxRangeLength));
    std::memcpy(values.data(), bytes.data() + first * kFloatSize, values.size() * kFloatSize);
    ranges.push_back({first, std::move(values)});
  }
  return ranges;
}

constexpr Index kBinCount = 8;

/// Replaces each value by the index of its quantile bin.
void quantize_values(std::vector<ValueRange>& ranges) {
  // A stride that is coprime with every record length visits each field equally often.
  const std::size_t stride = ranges[0].values.size() > 100 ? 23 : 1;
  std::vector<float> sorted_values{0};
  for (const ValueRange& range : ranges) {
    for (std::size_t i = 0; i < range.values.size(); i += stride) {
      if (!std::isnan(range.values[i])) sorted_values.push_back(range.values[i]);
    }
  }
  std::ranges::sort(sorted_values);
  std::array<float, kBinCount - 1> edges{};
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = sorted_values[(i + 1) * sorted_values.size() / kBinCount];
  for (ValueRange& range : ranges) {
    for (float& value : range.values)
      value = static_cast<float>(std::ranges::count_if(edges, [&](float edge) { return value > edge; }));
  }
}

/// Returns the G-test statistic for the dependence of a value's bin on its index modulo `record_length`, minus a bound
/// on what chance gives.
double score_record_length(const std::vector<ValueRange>& bins, Index record_length) {
  std::array<std::array<int, kBinCount>, kMaxRecordLength> counts{};
  for (const ValueRange& range : bins) {
    for (Index field = range.first_index % record_length; const float bin : range.values) {
      ++counts[field][static_cast<std::size_t>(bin)];
      if (++field == record_length) field = 0;
    }
  }
  const auto multiply_by_log = [](int count) { return count == 0 ? 0 : count * std::log(count); };
  std::array<int, kBinCount> bin_totals{};
  int total_count = 0;
  double statistic = 0;
  for (Index field = 0; field < record_length; ++field) {
    int field_total = 0;
    for (Index bin = 0; bin < kBinCount; ++bin) {
      statistic += multiply_by_log(counts[field][bin]);
      field_total += counts[field][bin];
      bin_totals[bin] += counts[field][bin];
    }
    statistic -= multiply_by_log(field_total);
    total_count += field_total;
  }
  for (const int bin_total : bin_totals) statistic -= multiply_by_log(bin_total);
  const Index degrees_of_freedom = (record_length - 1) * (kBinCount - 1);
  return 2 * (statistic + multiply_by_log(total_count)) - static_cast<double>(2 * degrees_of_freedom + 20);
}

/// The fields of a record have different distributions, so the values' distribution repeats with the record length.
/// Returns the shortest period that explains most of the variation, as its multiples do too.
std::optional<Index> find_value_period(std::vector<ValueRange> ranges) {
  constexpr double kMinScoreFraction = 0.75;
  quantize_values(ranges);
  std::array<double, kMaxRecordLength + 1> scores{};
  for (Index length = kMinRecordLength; length <= kMaxRecordLength; ++length)
    scores[length] = score_record_length(ranges, length);
  const double max_score = std::ranges::max(scores);
  if (max_score <= 0) return {};
  return std::ranges::find_if(scores, [&](double score) { return score >= kMinScoreFraction * max_score; }) -
         scores.begin();
}

/// For a file with too few points to show a period: whether KITTI's layout is the only common one that fits.
bool fits_only_kitti_layout(const std::vector<ValueRange>& ranges, Index value_count) {
  bool is_constant = true;
  // The minimum and the maximum of the would-be coordinates, and of the would-be intensities.
  std::array<float, 2> low{}, high{};
  for (const ValueRange& range : ranges) {
    for (Index index = range.first_index; const float value : range.values) {
      const std::size_t group = index++ % 4 / 3;
      low[group] = std::min(low[group], value);
      high[group] = std::max(high[group], value);
      is_constant = is_constant && value == ranges[0].values[0];
    }
  }
  const bool has_unit_intensities = high[1] <= 1 && (low[0] < 0 || high[0] > 1);
  return value_count % 4 == 0 && low[1] >= 0 &&
         (is_constant || has_unit_intensities || (value_count % 3 != 0 && value_count % 5 != 0));
}

/// A float64 that was converted from a float32 or an integer has 29 low bits of zero, and reads as two plausible
/// floats.
bool are_widened_floats(const std::vector<ValueRange>& ranges) {
  constexpr std::uint32_t kLowBitMask = (1U << 29) - 1;
  constexpr Index kMinValueCount = 6;
  std::array<Index, 2> low_bit_counts{};
  for (const ValueRange& range : ranges) {
    for (Index index = range.first_index; const float value : range.values)
      low_bit_counts[index++ % 2] += (std::bit_cast<std::uint32_t>(value) & kLowBitMask) != 0 ? 1 : 0;
  }
  return low_bit_counts[0] == 0 && low_bit_counts[1] >= kMinValueCount;
}

Table make_float_table(std::string_view bytes, Index record_length) {
  return {.row_count = std::ssize(bytes) / (record_length * kFloatSize), .fields = std::vector<Field>(record_length)};
}

/// A grid or a sensor's interleaved beams also give a period, which is a multiple of the record length. Returns whether
/// the table's fields cannot be those of several points.
bool is_single_record(const Table& table, const std::vector<double>& records) {
  const Index length = std::ssize(table.fields);
  if (length <= 5 || length == 7) return true;
  const auto has_negative_value = [&](Index field) {
    return std::ranges::any_of(std::views::drop(records, field) | std::views::stride(length),
                               [](double value) { return value < 0; });
  };
  if (!table.fields[3].name.empty())
    return std::ranges::any_of(records, [](double value) { return value != std::floor(value); });
  // A second point would have the signs of the first.
  return length == 6 &&
         (has_negative_value(0) != has_negative_value(3) || has_negative_value(1) != has_negative_value(4));
}

Table infer_float_table(const MappedFile& source) {
  const std::string_view bytes = source.get_bytes();
  const std::vector<ValueRange> ranges = sample_value_ranges(bytes);
  require(!are_widened_floats(ranges), "its values appear to be float64; save them as float32, or as .npy");
  const bool is_nuscenes =
      to_lower_case(strip_gzip_extension(source.get_path()).filename().string()).ends_with(".pcd.bin");
  std::optional<Index> record_length = find_value_period(ranges);
  if (!record_length && is_nuscenes) record_length = 5;
  if (!record_length && fits_only_kitti_layout(ranges, std::ssize(bytes) / kFloatSize)) record_length = 4;
  require(record_length.has_value(), "its {} bytes do not show how many float32 values a point has; {}", bytes.size(),
          kColumnsAdvice);
  Table table = make_float_table(bytes, *record_length);
  const std::vector<double> records = read_first_records(bytes, table);
  infer_column_names(table.fields, records);
  require(is_single_record(table, records),
          "its values repeat every {} floats, which could be one point or several; {}", *record_length, kColumnsAdvice);
  if (*record_length > 3 && table.fields[3].name.empty()) table.fields[3].name = "intensity";
  for (std::size_t i = 0; i < table.fields.size(); ++i) {
    if (table.fields[i].name.empty()) table.fields[i].name = is_nuscenes && i == 4 ? "ring" : make_column_name(i);
  }
  return table;
}

Table make_named_float_table(std::string_view bytes, std::string_view columns) {
  std::vector<std::string> names = make_field_names(parse_columns_option(columns));
  Table table = make_float_table(bytes, std::ssize(names));
  for (std::size_t i = 0; i < names.size(); ++i)
    table.fields[i] = {.name = to_lower_case(names[i]), .original_name = names[i]};
  return table;
}

}  // namespace

Geometry read_kitti(MappedFile& source, const ReadOptions& options) {
  std::string_view bytes = source.get_bytes();
  require(!options.columns.empty() || probe_kitti(source),
          "it does not start with plausible float32 coordinates, as a .bin file must; save other data as .npy");
  const Table table =
      options.columns.empty() ? infer_float_table(source) : make_named_float_table(bytes, options.columns);
  require(std::ssize(bytes) % table.get_record_size() == 0,
          "its {} bytes are not an integer number of points of {} float32 values; copy the file again, or {}",
          bytes.size(), table.fields.size(), kColumnsAdvice);
  const std::vector<double> records = read_first_records(bytes, table);
  for (std::size_t i = 0; i < table.fields.size(); ++i) {
    if (!is_in_list(table.fields[i].name, "x y z")) continue;
    for (std::size_t offset = i; offset < records.size(); offset += table.fields.size()) {
      require(is_plausible_measurement(records[offset]),
              "point {} has the {} {:.6g}; a .bin file must hold float32 values, so save other data as .npy",
              offset / table.fields.size() + 1, table.fields[i].name, records[offset]);
    }
  }
  Geometry cloud = read_binary_cloud(source, bytes, table);
  cloud.priors.viewpoint = Point::Zero();
  return cloud;
}

/// The format has no signature. One value of a record, such as a time or a packed color, may be implausible.
bool probe_kitti(MappedFile& source) {
  const std::vector<double> values = read_first_records(source.get_bytes(), make_float_table(source.get_bytes(), 1));
  return std::ssize(values) >= kMinRecordLength &&
         4 * std::ranges::count_if(values, is_plausible_measurement) >= 3 * std::ssize(values);
}

}  // namespace camfgp
