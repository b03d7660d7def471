#include "camfgp/data/io/common/mapped_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "camfgp/base/address_sanitizer.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/limits.h"

namespace camfgp {
namespace {

/// Returns the number of bytes between the end of a mapped file and the end of its page. They read as zeros, which
/// would hide an out-of-bounds read.
[[maybe_unused]] std::size_t get_page_padding(std::size_t size) { return -size % getpagesize(); }

std::string convert_utf16_to_utf8(std::string_view bytes) {
  std::string utf8_text(bytes.size() / 2 * 3, '\0');
  char *in = const_cast<char*>(bytes.data()), *out = utf8_text.data();
  std::size_t input_remaining = bytes.size(), output_remaining = utf8_text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &input_remaining, &out, &output_remaining);
    iconv_close(converter);
  }
  require(input_remaining == 0, "the UTF-16 text cannot be read past byte {}; save it as UTF-8",
          bytes.size() - input_remaining);
  utf8_text.resize(utf8_text.size() - output_remaining);
  return utf8_text;
}

}  // namespace

MappedFile::MappedFile(Path file_path) : path_(std::move(file_path)) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path_, error);
  if (error) throw_error(ErrorKind::filesystem, "cannot be read: {}; check the path", error.message());
  require(size > 0, "the file is empty (0 bytes); copy or export it again");
  require_at_most(limit::kMaxFileBytes, static_cast<double>(size), "bytes");
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  void* address = descriptor < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error_number = errno;
  if (descriptor >= 0) close(descriptor);
  if (address == MAP_FAILED && error_number == ENOMEM) throw std::bad_alloc();
  if (address == MAP_FAILED)
    throw_error(ErrorKind::filesystem, "cannot be read: {}; check its permissions",
                std::generic_category().message(error_number));
  bytes_ = {static_cast<const char*>(address), size};
  guard_.emplace(bytes_);
  ASAN_POISON_MEMORY_REGION(bytes_.end(), get_page_padding(size));
}

MappedFile::~MappedFile() {
  ASAN_UNPOISON_MEMORY_REGION(bytes_.end(), get_page_padding(bytes_.size()));
  guard_.reset();
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::decompress_if_gzip() {
  if (!has_gzip_extension(path_)) return;
  decompressed_bytes_ = decompress_gzip(bytes_);
  require(!decompressed_bytes_->empty(), "the file decompresses to 0 bytes; copy or export it again");
}

void MappedFile::require_unchanged() const {
  // The rest of the page in which the file now ends reads as zeros, without a fault.
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path_, error);
  require(
      !guard_->has_faulted() && (error || size >= bytes_.size()), ErrorKind::filesystem,
      "the file was truncated, or its device failed, while it was being read; try again when it is completely written");
}

std::string_view MappedFile::get_text() {
  const std::string_view bytes = get_bytes();
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  if (utf8_text_.empty()) utf8_text_ = convert_utf16_to_utf8(bytes);
  return utf8_text_;
}

void MappedFile::release_pages(std::string_view range) const {
  const auto offset = reinterpret_cast<std::uintptr_t>(range.data()) - reinterpret_cast<std::uintptr_t>(bytes_.data());
  if (offset >= bytes_.size()) return;
  const std::size_t page_offset = offset % getpagesize();
  madvise(const_cast<char*>(range.data()) - page_offset, range.size() + page_offset, MADV_DONTNEED);
}

}  // namespace camfgp
