#include "camfgp/data/io/common/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <new>

#include "camfgp/base/error.h"
#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/limits.h"

namespace camfgp {
namespace {

void inflate_chunks(std::string_view bytes, const std::function<void(std::string_view)>& on_chunk) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  constexpr std::size_t kChunkSize = 1 << 18;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> stream_guard(&stream, inflateEnd);
  std::string chunk(kChunkSize, '\0');
  while (true) {
    const std::size_t input_size = std::min(bytes.size(), kChunkSize);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = input_size;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = kChunkSize;
    const int status = inflate(&stream, Z_NO_FLUSH);
    require(status == Z_OK || status == Z_STREAM_END, "it is not valid gzip data ({}); copy or compress it again",
            stream.msg != nullptr ? stream.msg : "truncated");
    bytes.remove_prefix(input_size - stream.avail_in);
    on_chunk({chunk.data(), kChunkSize - stream.avail_out});
    if (status != Z_STREAM_END) continue;
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;  // gzip allows padding with zeros
    inflateReset(&stream);
  }
}

}  // namespace

bool has_gzip_extension(const Path& path) { return get_extension(path) == ".gz"; }

Path strip_gzip_extension(Path path) { return has_gzip_extension(path) ? path.replace_extension() : path; }

std::string get_format_extension(const Path& path) { return get_extension(strip_gzip_extension(path)); }

std::string decompress_gzip(std::string_view bytes) {
  // The first pass only counts, so that a file past the limit allocates nothing.
  Index byte_count = 0;
  inflate_chunks(bytes, [&](std::string_view chunk) {
    byte_count += std::ssize(chunk);
    require(byte_count <= limit::kMaxDecompressedBytes,
            "it decompresses to more than {} bytes, which is the limit; decompress it with gunzip first",
            limit::kMaxDecompressedBytes);
  });
  std::string contents;
  contents.reserve(byte_count);
  inflate_chunks(bytes, [&](std::string_view chunk) { contents += chunk; });
  return contents;
}

}  // namespace camfgp
