// LAS's variable-length records.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/io/las/las_layout.h"

namespace camfgp::las {

/// A view of a VLR or an extended VLR.
struct Record {
  std::string_view user_id;
  std::uint16_t record_id = 0;
  std::string_view description, payload;
};

/// Parses records from the front of `bytes` until `max_count` are read or the next one does not fit.
std::vector<Record> parse_vlrs(std::string_view bytes, Index max_count);
std::vector<Record> parse_evlrs(std::string_view bytes, Index max_count);

/// The payload must be at most UINT16_MAX bytes.
std::string encode_vlr(const Record& record);

}  // namespace camfgp::las
