// The structures of ASPRS's LiDAR format, versions 1.0 to 1.4: a header, variable-length records (VLRs), point records
// whose integer coordinates have a scale and an offset, and extended VLRs.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "camfgp/data/io/common/records.h"

namespace camfgp::las {

#pragma pack(push, 1)
struct Header {
  char signature[4] = {'L', 'A', 'S', 'F'};
  std::uint16_t source_id = 0, global_encoding = 0;
  char project_id[16] = {};
  std::uint8_t major = 1, minor = 2;
  char system[32] = "OTHER", software[32] = "camfgp";
  std::uint16_t day = 0, year = 0, header_size = 0;
  std::uint32_t point_data_offset = 0, vlr_count = 0;
  std::uint8_t format = 0;
  std::uint16_t record_size = 0;
  std::uint32_t legacy_point_count = 0, legacy_point_count_by_return[5] = {};
  double scale[3] = {}, offset[3] = {}, max_and_min[3][2] = {};
  /// From version 1.3.
  std::uint64_t waveform_offset = 0;
  /// From version 1.4.
  std::uint64_t evlr_offset = 0;
  std::uint32_t evlr_count = 0;
  std::uint64_t point_count = 0, point_count_by_return[15] = {};
};

/// `Length` is 16 bits in a VLR, and 64 in an extended VLR.
template <class Length>
struct RecordHeader {
  std::uint16_t reserved = 0;
  char user_id[16] = {};
  std::uint16_t record_id = 0;
  Length payload_size = 0;
  char description[32] = {};
};

/// Describes one field after the standard ones of a point record.
struct ExtraBytesDescriptor {
  std::uint16_t reserved = 0;
  /// 1 + an index into kExtraBytesTypes, plus 10 for each channel after the first. If 0, `options` is a byte count.
  std::uint8_t data_type = 0, options = 0;
  char name[32] = {}, unused[4] = {}, no_data_min_and_max[72] = {};
  double scale[3] = {}, offset[3] = {};
  char description[32] = {};
};
#pragma pack(pop)

using VlrHeader = RecordHeader<std::uint16_t>;
static_assert(sizeof(Header) == 375 && sizeof(VlrHeader) == 54 && sizeof(ExtraBytesDescriptor) == 192);

/// The size of the header before version 1.3.
constexpr std::size_t kLegacyHeaderSize = 227;
constexpr std::uint16_t kStandardGpsTimeFlag = 0x01, kWktFlag = 0x10;

constexpr std::string_view kProjectionUserId = "LASF_Projection", kSpecificationUserId = "LASF_Spec";
constexpr std::uint16_t kExtraBytesRecordId = 4, kWktRecordId = 2112, kGeoTiffRecordId = 34735;
constexpr ScalarType kExtraBytesTypes[] = {{'u', 1}, {'i', 1}, {'u', 2}, {'i', 2}, {'u', 4},
                                           {'i', 4}, {'u', 8}, {'i', 8}, {'f', 4}, {'f', 8}};

/// Keys of FileMetadata::records. Like kCoordinateSystemRecord, the first holds consecutive VLRs. The second is a flag.
constexpr std::string_view kOtherVlrsRecord = "variable-length records", kStandardGpsTimeRecord = "GPS time type";

/// A byte offset of 0 means that the format lacks the field.
struct PointFormat {
  Index size, time_offset, color_offset, infrared_offset;
  bool has_waveforms;
};

constexpr PointFormat kPointFormats[] = {{20, 0, 0, 0, false},   {28, 20, 0, 0, false},  {26, 0, 20, 0, false},
                                         {34, 20, 28, 0, false}, {57, 20, 0, 0, true},   {63, 20, 28, 0, true},
                                         {30, 22, 0, 0, false},  {36, 22, 30, 0, false}, {38, 22, 30, 36, false},
                                         {59, 22, 0, 0, true},   {67, 22, 30, 36, true}};
/// Formats from this one on need version 1.4, and arrange their bit fields differently.
constexpr unsigned kFirstExtendedFormat = 6;

/// The location of a field in the byte at `offset`, which is 0 if the format lacks the field.
struct BitRange {
  Index offset = 0;
  int shift = 0, bit_count = 8;

  constexpr int get_max_value() const { return (1 << bit_count) - 1; }
};

struct BitField {
  std::string_view name;
  BitRange legacy, extended;
  /// A field that is nowhere above this value is unused.
  std::uint8_t default_value = 0;

  constexpr BitRange get_range(unsigned format) const { return format < kFirstExtendedFormat ? legacy : extended; }
};

/// The attributes have laspy's names.
constexpr BitField kBitFields[] = {{"return_number", {14, 0, 3}, {14, 0, 4}, 1},
                                   {"number_of_returns", {14, 3, 3}, {14, 4, 4}, 1},
                                   {"scan_direction_flag", {14, 6, 1}, {15, 6, 1}},
                                   {"edge_of_flight_line", {14, 7, 1}, {15, 7, 1}},
                                   {"classification", {15, 0, 5}, {16}},
                                   {"key_point", {15, 6, 1}, {15, 1, 1}},
                                   {"overlap", {}, {15, 3, 1}},
                                   {"scanner_channel", {}, {15, 4, 2}},
                                   {"user_data", {17}, {17}}};
constexpr BitField kSyntheticField{"synthetic", {15, 5, 1}, {15, 0, 1}},
    kWithheldField{"withheld", {15, 7, 1}, {15, 2, 1}};

/// A field of whole bytes.
struct ScalarField {
  std::string_view name;
  ScalarType type;
  /// 0 if the format lacks the field.
  Index offset;
};

constexpr std::array<ScalarField, 5> list_scalar_fields(unsigned format) {
  const bool is_extended = format >= kFirstExtendedFormat;
  return {{{"scan_angle_rank", {'i', 1}, is_extended ? 0 : 16},
           {"scan_angle", {'i', 2}, is_extended ? 18 : 0},
           {"point_source_id", {'u', 2}, is_extended ? 20 : 18},
           {"gps_time", {'f', 8}, kPointFormats[format].time_offset},
           {"nir", {'u', 2}, kPointFormats[format].infrared_offset}}};
}

/// Returns the characters of a fixed-size field before its first null character.
template <std::size_t kSize>
constexpr std::string_view get_text(const char (&field)[kSize]) {
  return {field, std::ranges::find(field, '\0')};
}

}  // namespace camfgp::las
