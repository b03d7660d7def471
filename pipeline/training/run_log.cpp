#include "camfgp/pipeline/training/run_log.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <format>
#include <fstream>
#include <ostream>
#include <string>
#include <string_view>

namespace camfgp {
namespace {

/// Returns NaN if `series` has no value at `step`.
double find_value(const Series& series, Index step) {
  const auto entry = std::ranges::lower_bound(series, step, {}, &Series::value_type::first);
  return entry != series.end() && entry->first == step ? entry->second : NAN;
}

std::string format_optional(double value) { return std::isnan(value) ? "" : std::format("{:.6g}", value); }

// An event file is a sequence of TFRecords, each holding a protocol buffer of the type tensorflow.Event.

template <class Value>
std::string encode_little_endian(Value value) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string encode_masked_crc32c(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t index = 0; index < table.size(); ++index) {
      table[index] = index;
      for (int bit = 0; bit < 8; ++bit) table[index] = (table[index] >> 1) ^ (0x82F63B78 * (table[index] & 1));
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kTable[(crc ^ byte) & 0xFF];
  return encode_little_endian<std::uint32_t>(std::rotr(~crc, 15) + 0xA282EAD8);
}

std::string encode_record(const std::string& payload) {
  const std::string length = encode_little_endian<std::uint64_t>(payload.size());
  return length + encode_masked_crc32c(length) + payload + encode_masked_crc32c(payload);
}

std::string encode_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };

std::string encode_field(int field_number, WireType wire_type, const std::string& bytes) {
  return encode_varint(field_number << 3 | static_cast<int>(wire_type)) +
         (wire_type == WireType::length_delimited ? encode_varint(bytes.size()) : "") + bytes;
}

/// Returns a Summary.Value, or nothing if `value` is not finite.
std::string encode_scalar(const std::string& tag, double value) {
  if (!std::isfinite(value)) return "";
  return encode_field(1, WireType::length_delimited,
                      encode_field(1, WireType::length_delimited, tag) +
                          encode_field(2, WireType::fixed32, encode_little_endian(static_cast<float>(value))));
}

/// TensorBoard groups the tags that share the text before a slash.
std::string format_tag(std::string name) {
  for (const std::string_view prefix : {kLossPrefix, kValidationPrefix}) {
    if (name.starts_with(prefix)) name[prefix.size() - 1] = '/';
  }
  return name;
}

std::string encode_step_event(const RunRecord& record, Index step, double start_time) {
  const StepRecord& row = record.history[step - 1];
  std::string summary = encode_scalar("loss/total", row.loss) + encode_scalar("loss/occupancy", row.occupancy_loss) +
                        encode_scalar("rate", row.learning_rate) +
                        encode_scalar("validation/cd_l1", row.validation_cd_l1) +
                        encode_scalar("validation/iou", row.validation_iou);
  for (const auto& [name, series] : record.series) summary += encode_scalar(format_tag(name), find_value(series, step));
  return encode_record(encode_field(1, WireType::fixed64, encode_little_endian(start_time + row.elapsed_seconds)) +
                       encode_field(2, WireType::varint, encode_varint(step)) +
                       encode_field(5, WireType::length_delimited, summary));
}

std::string encode_version_event(double start_time) {
  return encode_record(encode_field(1, WireType::fixed64, encode_little_endian(start_time)) +
                       encode_field(3, WireType::length_delimited, "brain.Event:2"));
}

}  // namespace

void write_csv_log(const Path& path, const RunRecord& record) {
  const bool has_occupancy = record.config.architecture.has_occupancy();
  write_file(path, [&](std::ostream& out) {
    out << "step,seconds,rate,loss,validation_cd_l1" << (has_occupancy ? ",occupancy_loss,validation_iou" : "");
    for (const auto& [name, series] : record.series) out << ',' << name;
    out << '\n';
    for (Index step = 0; const StepRecord& row : record.history) {
      out << std::format("{},{:.3f},{},{:.6g},{}", ++step, row.elapsed_seconds, row.learning_rate, row.loss,
                         format_optional(row.validation_cd_l1));
      if (has_occupancy) out << std::format(",{:.6g},{}", row.occupancy_loss, format_optional(row.validation_iou));
      for (const auto& [name, series] : record.series) out << ',' << format_optional(find_value(series, step));
      out << '\n';
    }
  });
}

void EventFile::write_new_steps(const RunRecord& record) {
  const auto write_steps = [&](std::ostream& out) {
    for (Index step = written_step_count_ + 1; step <= std::ssize(record.history); ++step)
      out << encode_step_event(record, step, start_time_);
  };
  if (written_step_count_ == 0) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    start_time_ = now.count() - record.history.back().elapsed_seconds;
    write_file(path_, [&](std::ostream& out) {
      out << encode_version_event(start_time_);
      write_steps(out);
    });
  } else {
    std::ofstream out(path_, std::ios::binary | std::ios::app);
    write_steps(out);
    require(out.flush().good(), ErrorKind::filesystem, "{}: cannot be written; check the disk's free space",
            path_.string());
  }
  written_step_count_ = std::ssize(record.history);
}

}  // namespace camfgp
