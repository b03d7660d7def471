#include "camfgp/pipeline/common/standard_streams.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "camfgp/base/filesystem.h"
#include "camfgp/base/limits.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/mapped_file.h"

namespace camfgp {
namespace {

constexpr std::string_view kGzipSignature = "\x1F\x8B";
constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
    {"ply", ".ply"},  {"# .PCD", ".pcd"}, {"VERSION", ".pcd"}, {"\x93NUMPY", ".npy"}, {"PK\x03\x04", ".npz"},
    {"LASF", ".las"}, {"glTF", ".glb"},   {"OFF", ".off"},     {"\x89PNG", ".png"},   {"solid", ".stl"}};

std::string format_extension(const std::string& format) {
  require(!format.contains('/'), "\"{}\" is not a format; give an extension, such as ply", format);
  return format.starts_with('.') ? format : '.' + format;
}

std::string detect_extension(MappedFile& source) {
  for (const auto& [signature, extension] : kSignatures) {
    if (source.get_bytes().starts_with(signature)) return std::string(extension);
  }
  const std::string_view text = source.get_text().substr(0, 1 << 16);
  require(!text.contains('\0') && !text.starts_with("v ") && !text.contains("\nv "),
          "its format has no signature; name it with `input_format`, such as obj, stl or bin");
  return ".xyz";
}

/// Returns whether the data is compressed.
bool copy_stdin(const Path& path) {
  require(isatty(STDIN_FILENO) == 0, "-: stdin is a terminal; pipe a file into it, or pass the file's path");
  bool is_compressed = false;
  write_file(path, [&](std::ostream& out) {
    std::string chunk(1 << 16, '\0');
    Index byte_count = 0;
    while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), stdin)) {
      if (byte_count == 0) is_compressed = chunk.starts_with(kGzipSignature);
      byte_count += static_cast<Index>(size);
      require_at_most(limit::kMaxFileBytes, static_cast<double>(byte_count), "bytes on stdin");
      if (!out.write(chunk.data(), static_cast<std::streamsize>(size))) return;
    }
    require(std::ferror(stdin) == 0, ErrorKind::filesystem, "-: stdin cannot be read");
  });
  return is_compressed;
}

}  // namespace

StreamRedirection::~StreamRedirection() {
  std::error_code ignored_error;
  if (!directory_.empty()) std::filesystem::remove_all(directory_, ignored_error);
}

const Path& StreamRedirection::get_directory() {
  if (!directory_.empty()) return directory_;
  std::string name = (std::filesystem::temp_directory_path() / "camfgp-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) {
    throw_error(ErrorKind::filesystem, "{}: cannot be created: {}; set TMPDIR to a writable directory", name,
                std::generic_category().message(errno));
  }
  return directory_ = name;
}

Path StreamRedirection::resolve_input(const Path& path, const std::string& format) {
  if (path != kStandardStreamPath) return path;
  require(input_path_.empty(), "-: stdin can be read only once; pass the other input as a file");
  const Path stem = get_directory() / "stdin";
  const auto rename_input = [&](const std::string& extension) {
    std::filesystem::rename(input_path_, stem.string() + extension);
    input_path_ = stem.string() + extension;
  };
  input_path_ = stem;
  const std::string gzip_extension = copy_stdin(stem) ? ".gz" : "";
  rename_input(gzip_extension);
  rename_input((format.empty() ? read_mapped_file(input_path_, detect_extension)
                               : strip_gzip_extension("stdin" + format_extension(format)).extension().string()) +
               gzip_extension);
  return input_path_;
}

std::vector<Path> StreamRedirection::resolve_inputs(const std::vector<std::string>& paths, const std::string& format) {
  require(format.empty() || std::ranges::contains(paths, kStandardStreamPath),
          "`input_format` applies only to the input -; a file's extension selects its format");
  std::vector<Path> resolved_paths(paths.size());
  std::ranges::transform(paths, resolved_paths.begin(),
                         [&](const std::string& path) { return resolve_input(path, format); });
  return resolved_paths;
}

Path StreamRedirection::resolve_output(const Path& path, const std::string& format) {
  if (path != kStandardStreamPath) return path;
  require(isatty(STDOUT_FILENO) == 0, "-: stdout is a terminal; redirect it, or pass a file as the output");
  return output_path_ = get_directory() / "output" / ("stdout" + format_extension(format.empty() ? "ply" : format));
}

void StreamRedirection::copy_output() const {
  if (!writes_stdout() || !is_existing_directory(output_path_.parent_path())) return;
  const std::vector<Path> files = list_directory(output_path_.parent_path());
  if (files.empty()) return;  // the command has reported why
  require(files.size() == 1, "-: stdout takes one file, and this input has {} objects; pass a directory as the output",
          files.size());
  std::ifstream file(files[0], std::ios::binary);
  // Unlike the insertion of a stream buffer, write() reports a failure after the first byte.
  for (std::string chunk(1 << 16, '\0'); file.read(chunk.data(), std::ssize(chunk)).gcount() > 0;)
    std::cout.write(chunk.data(), file.gcount());
  require(std::cout.flush().good(), ErrorKind::filesystem, "cannot write the result to stdout; check its destination");
}

std::string StreamRedirection::restore_paths(std::string text) const {
  for (const std::string& path : {input_path_.string(), output_path_.string()}) {
    for (std::size_t offset = 0; !path.empty() && (offset = text.find(path, offset)) != std::string::npos;)
      text.replace(offset, path.size(), kStandardStreamPath);
  }
  return text;
}

}  // namespace camfgp
