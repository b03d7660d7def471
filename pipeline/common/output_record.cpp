#include "camfgp/pipeline/common/output_record.h"

#include <sys/xattr.h>

#include <format>
#include <iomanip>
#include <sstream>
#include <utility>

#include "camfgp/base/checksum.h"
#include "camfgp/base/file_checksum.h"
#include "camfgp/base/filesystem.h"
#include "camfgp/base/version.h"

namespace camfgp {
namespace {

constexpr const char *kAttributeName = "user.camfgp.output", *kSidecarDirectoryName = ".camfgp";

std::uint64_t compute_content_checksum(const Path& file) { return compute_file_checksum({&file, 1}); }

/// The name depends on the contents, so that the records of a file and of its replacement can exist together.
Path get_sidecar_path(const Path& file, std::uint64_t content_checksum) {
  Checksum checksum{content_checksum};
  checksum.update(file.filename().native());
  return file.parent_path() / kSidecarDirectoryName / std::format("{:016x}", checksum.value);
}

std::string read_attribute(const Path& file) {
  const auto size = getxattr(file.c_str(), kAttributeName, nullptr, 0);
  if (size <= 0) return "";
  std::string value(size, '\0');
  return getxattr(file.c_str(), kAttributeName, value.data(), value.size()) == size ? value : "";
}

/// Returns nothing if `text` is corrupt or describes other contents than those of `file`.
std::optional<OutputRecord> parse_record(const std::string& text, const Path& file) {
  std::istringstream stream(text);
  OutputRecord record;
  std::uint64_t content_checksum = 0;
  stream >> content_checksum >> record.input_checksum >> record.settings_checksum >> record.command >>
      std::quoted(record.object_name) >> std::quoted(record.input_name);
  return stream && content_checksum == compute_content_checksum(file) ? std::optional(record) : std::nullopt;
}

}  // namespace

OutputSource::OutputSource(std::string command, const std::vector<Path>& input_paths,
                           std::vector<Path> dependency_paths, std::string settings)
    : command_(std::move(command)), settings_(std::move(settings)), dependency_paths_(std::move(dependency_paths)) {
  std::erase_if(dependency_paths_, [](const Path& path) { return !is_file(path); });
  for (const Path& path : input_paths) {
    if (!is_file(path)) continue;
    input_name_ += (input_paths_.empty() ? "" : " and ") + resolve_path(path).string();
    input_paths_.push_back(path);
  }
}

OutputSource OutputSource::from_description(std::string command, std::string description) {
  OutputSource source(std::move(command), {});
  source.input_name_ = std::move(description);
  return source;
}

const OutputRecord& OutputSource::get_record() const {
  if (!record_) {
    Checksum settings_checksum{compute_file_checksum(dependency_paths_)};
    settings_checksum.update(get_version());
    settings_checksum.update(settings_);
    record_ = {command_, input_name_, "", compute_file_checksum(input_paths_), settings_checksum.value};
  }
  return *record_;
}

bool OutputSource::has_same_input(const OutputRecord& record) const {
  return record.input_name == input_name_ ||
         (record.input_checksum != kUnreadableChecksum && record.input_checksum == get_record().input_checksum);
}

bool OutputSource::is_current(const OutputRecord& record) const {
  return record.command == command_ && has_same_input(record) && record.input_checksum == get_record().input_checksum &&
         record.settings_checksum == get_record().settings_checksum;
}

std::optional<Path> find_sidecar_file(const Path& file) {
  if (!is_existing_directory(file.parent_path() / kSidecarDirectoryName) || !is_file(file)) return std::nullopt;
  const Path sidecar_path = get_sidecar_path(file, compute_content_checksum(file));
  return is_file(sidecar_path) ? std::optional(sidecar_path) : std::nullopt;
}

std::optional<OutputRecord> read_output_record(const Path& file) {
  if (const std::string text = read_attribute(file); !text.empty()) return parse_record(text, file);
  const std::optional<Path> sidecar_path = find_sidecar_file(resolve_path(file));
  return sidecar_path ? parse_record(read_file(*sidecar_path), file) : std::nullopt;
}

void write_output_record(const Path& temporary_path, const Path& target_path, const OutputRecord& record) {
  const std::uint64_t content_checksum = compute_content_checksum(temporary_path);
  std::ostringstream stream;
  stream << std::format("{} {} {} {} ", content_checksum, record.input_checksum, record.settings_checksum,
                        record.command)
         << std::quoted(record.object_name) << ' ' << std::quoted(record.input_name);
  const std::string text = stream.str();
  if (setxattr(temporary_path.c_str(), kAttributeName, text.data(), text.size(), 0) != 0)
    write_file(get_sidecar_path(target_path, content_checksum), text);
}

}  // namespace camfgp
