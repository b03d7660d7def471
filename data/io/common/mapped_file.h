// Read-only access to a file's contents.
#pragma once

#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "camfgp/base/error.h"
#include "camfgp/base/files.h"
#include "camfgp/data/io/common/bus_error_guard.h"

namespace camfgp {

/// The file is memory-mapped rather than copied, so that a large file and its points need not both be fully resident.
/// A .gz file is decompressed into memory instead.
class MappedFile {
 public:
  explicit MappedFile(Path file_path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  const Path& get_path() const { return path_; }
  std::string_view get_bytes() const { return decompressed_bytes_ ? *decompressed_bytes_ : bytes_; }
  /// Returns the bytes, converted to UTF-8 if they start with a UTF-16 byte-order mark.
  std::string_view get_text();
  /// Releases the resident pages of `range`, which remains readable. Ignores a range outside the mapping.
  void release_pages(std::string_view range) const;
  /// Replaces the bytes with their decompressed form if the path ends in .gz.
  void decompress_if_gzip();
  /// Throws if the file was truncated since it was mapped. The bytes that were read are then arbitrary.
  void require_unchanged() const;

 private:
  Path path_;
  std::string_view bytes_;
  std::optional<std::string> decompressed_bytes_;
  std::string utf8_text_;
  std::optional<BusErrorGuard> guard_;
};

/// Maps the file and returns reader(file). Prepends `path` to any error message.
template <class Reader>
auto read_mapped_file(const Path& path, const Reader& reader) try {
  MappedFile source(path);
  auto result = [&] {
    try {
      source.decompress_if_gzip();
      return reader(source);
    } catch (const Error&) {
      source.require_unchanged();
      throw;
    }
  }();
  source.require_unchanged();
  return result;
} catch (const Error& error) {
  throw_error(error.get_kind(), "{}: {}", path.string(), error.what());
} catch (const std::bad_alloc&) {
  throw_error(ErrorKind::out_of_memory,
              "{}: there is not enough memory to read it; free some, or make the file smaller", path.string());
}

}  // namespace camfgp
