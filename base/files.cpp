#include "camfgp/base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "camfgp/base/error.h"
#include "camfgp/base/file_commit.h"

namespace camfgp {
namespace {

constexpr const char* kPartialFileSuffix = ".partial";

std::string get_last_system_error() { return std::generic_category().message(errno); }

[[noreturn]] void throw_write_error(const Path& path) {
  throw_error(ErrorKind::filesystem, "{}: cannot be written: {}; check the directory and the free space", path.string(),
              get_last_system_error());
}

}  // namespace

void rename_file(const Path& temporary_path, const Path& target_path) {
  if (std::rename(temporary_path.c_str(), target_path.c_str()) != 0) throw_write_error(target_path);
}

void FileCommitScope::commit_file(const Path& temporary_path, const Path& target_path) {
  if (current_scope == nullptr) return rename_file(temporary_path, target_path);
  const Commit& commit = current_scope->commit_;
  const FileCommitScope default_scope(rename_file);
  commit(temporary_path, target_path);
}

std::string read_file(const Path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error)
    throw_error(ErrorKind::filesystem, "{}: cannot be read: {}; check the path", path.string(), error.message());
  std::ifstream stream(path, std::ios::binary);
  std::string bytes(size, '\0');
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw_error(ErrorKind::filesystem, "{}: cannot be read: {}", path.string(), get_last_system_error());
  }
  return bytes;
}

void write_file(const Path& path, const std::function<void(std::ostream&)>& writer) {
  std::error_code error;
  require(!std::filesystem::exists(path, error) || std::filesystem::is_regular_file(path, error),
          "{}: exists and is not a regular file; choose another name", path.string());
  const Path existing_path = std::filesystem::canonical(path, error),
             target_path = existing_path.empty() ? path : existing_path;
  require(existing_path.empty() || access(existing_path.c_str(), W_OK) == 0, ErrorKind::filesystem,
          "{}: it is read-only; choose another name", path.string());
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  static std::atomic<unsigned> write_counter = 0;
  const Path temporary_path =
      std::format("{}.{}-{}{}", target_path.string(), getpid(), write_counter++, kPartialFileSuffix);
  try {
    std::ofstream out(temporary_path, std::ios::binary);
    if (!existing_path.empty())
      std::filesystem::permissions(temporary_path, std::filesystem::status(existing_path).permissions(), error);
    if (out) writer(out);
    out.close();
    // Without the flush, a power failure can leave an empty file under the new name.
    if (!out || !flush_to_disk(temporary_path)) throw_write_error(path);
    FileCommitScope::commit_file(temporary_path, target_path);
  } catch (...) {
    std::filesystem::remove(temporary_path, error);
    throw;
  }
}

void write_file(const Path& path, std::string_view bytes) {
  write_file(path, [&](std::ostream& out) { out << bytes; });
}

void remove_partial_files(const Path& path) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path.parent_path() / ".", error)) {
    const Path& file = entry.path();
    if (file.extension() == kPartialFileSuffix && file.stem().stem() == path.filename())
      std::filesystem::remove(file, error);
  }
}

bool flush_to_disk(const Path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_flushed = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor >= 0) close(descriptor);
  return is_flushed;
}

}  // namespace camfgp
