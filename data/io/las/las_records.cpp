#include "camfgp/data/io/las/las_records.h"

#include <cstddef>
#include <cstring>

#include "camfgp/data/io/common/record_writer.h"

namespace camfgp::las {
namespace {

template <class Length>
std::vector<Record> parse_records(std::string_view bytes, Index max_count) {
  std::vector<Record> records;
  RecordHeader<Length> header;
  while (std::ssize(records) < max_count && bytes.size() >= sizeof header) {
    std::memcpy(&header, bytes.data(), sizeof header);
    const std::size_t payload_size = header.payload_size;
    if (payload_size > bytes.size() - sizeof header) break;
    records.push_back({bytes.substr(offsetof(RecordHeader<Length>, user_id), get_text(header.user_id).size()),
                       header.record_id,
                       bytes.substr(offsetof(RecordHeader<Length>, description), get_text(header.description).size()),
                       bytes.substr(sizeof header, payload_size)});
    bytes.remove_prefix(sizeof header + payload_size);
  }
  return records;
}

}  // namespace

std::vector<Record> parse_vlrs(std::string_view bytes, Index max_count) {
  return parse_records<std::uint16_t>(bytes, max_count);
}

std::vector<Record> parse_evlrs(std::string_view bytes, Index max_count) {
  return parse_records<std::uint64_t>(bytes, max_count);
}

std::string encode_vlr(const Record& record) {
  VlrHeader header{.record_id = record.record_id, .payload_size = static_cast<std::uint16_t>(record.payload.size())};
  record.user_id.copy(header.user_id, sizeof header.user_id);
  record.description.copy(header.description, sizeof header.description);
  std::string bytes;
  append_bytes(bytes, header);
  return bytes.append(record.payload);
}

}  // namespace camfgp::las
