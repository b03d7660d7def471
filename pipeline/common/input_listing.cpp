#include "camfgp/pipeline/common/input_listing.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/io/common/mapped_file.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/io/png.h"

namespace camfgp {
namespace {

/// Documents, photographs, scripts and the usual companions of a scan. Any other extension may be a scanner's format.
constexpr std::string_view kNonScanExtensions =
    ".md .rst .pdf .doc .docx .odt .rtf .tex .html .htm .css .log .out .err .json .jsonl .yaml .yml .toml .ini .cfg "
    ".conf .xml .jpg .jpeg .png .gif .bmp .svg .webp .heic .tga .mp4 .mov .avi .mtl .prj .wkt .lax .label .labels .seg "
    ".py .pyc .ipynb .sh .bat .m .js .c .cpp .h .db .lock .md5 .sha256 .safetensors .partial";

/// True for a corrupt image, so that it is reported as an error.
bool may_be_depth_image(const Path& file) try {
  return get_format_extension(file) == ".png" && !read_mapped_file(file, is_color_png);
} catch (const Error&) {
  return true;
}

/// Whether the file starts with enough rows of three or more numbers for a scan. True if it is binary or unreadable.
bool may_be_point_table(const Path& file) try {
  return read_mapped_file(file, [](MappedFile& source) {
    constexpr std::size_t kMaxProbedSize = 1 << 20;
    const std::string_view text = source.get_text().substr(0, kMaxProbedSize);
    const auto is_point_row = [](std::string_view line) {
      const Tokens cells = split_string(line, " \t,;|\"");
      return std::ranges::count_if(cells, [](std::string_view cell) { return parse_number(cell).has_value(); }) >= 3;
    };
    return text.contains('\0') || std::ranges::count_if(split_string(text, "\r\n"), is_point_row) >= kMinScanPointCount;
  });
} catch (const Error&) {
  return true;
}

bool is_gltf_buffer(const Path& file) try {
  if (get_extension(file) != ".bin") return false;
  return std::ranges::any_of(list_directory(file.parent_path()), [&](const Path& sibling) {
    return get_extension(sibling) == ".gltf" && read_file(sibling).contains(file.filename().string() + '"');
  });
} catch (const Error&) {
  return false;
}

ExcludedFile explain_exclusion(const Path& file, const InputOptions& options) {
  const std::string extension = get_format_extension(file);
  if (may_be_depth_image(file)) return {file, "it may be a depth image, which needs `intrinsics`", true};
  if (!options.intrinsics.empty() && is_cloud_file(file))
    return {file, "`intrinsics` selects only the depth images of a directory; pass this file by name", true};
  const bool is_text = extension.empty() || is_in_list(extension, ".txt .csv .asc");
  if (is_in_list(extension, kNonScanExtensions) || is_gltf_buffer(file) || (is_text && !may_be_point_table(file)))
    return {file, "it is not a scan"};
  return {
      file,
      "it is not recognized as a point cloud; pass it by name to read it or to see the cause, or move it out of the "
      "directory",
      true};
}

/// Whether `file` is named by an option, or is in a separate directory that an option names.
bool is_option_file(const Path& file, const Path& directory, const InputOptions& options) {
  const auto matches_option = [&](const Path& option_path) {
    return !option_path.empty() && (is_same_file(file, option_path) || (is_same_file(file.parent_path(), option_path) &&
                                                                        !is_same_file(directory, option_path)));
  };
  return matches_option(options.intrinsics) || matches_option(options.mask_path) ||
         matches_option(options.boxes_path) || matches_option(options.calibration_path);
}

/// Returns the resolved paths of the files that are read together with `scan_paths`.
std::set<Path> list_companion_files(const std::vector<Path>& scan_paths, const InputOptions& options) {
  std::set<Path> companion_paths;
  for (const Path& scan_path : scan_paths) {
    try {
      for (const Path& path : list_input_dependencies(scan_path, options)) {
        if (path != scan_path) companion_paths.insert(resolve_path(path));
      }
    } catch (const Error&) {
      continue;  // a missing companion is reported when its scan is read
    }
  }
  return companion_paths;
}

}  // namespace

InputListing list_input_files(const Path& directory, const InputOptions& options,
                              const std::function<bool(const Path&)>& is_earlier_output) {
  std::vector<Path> files = list_files_recursively(directory);
  std::erase_if(files, [&](const Path& file) { return is_option_file(file, directory, options); });
  InputListing listing;
  std::erase_if(files, [&](const Path& file) {
    if (!is_earlier_output || !is_earlier_output(file)) return false;
    listing.excluded_files.push_back({file, "it is an earlier output"});
    return true;
  });
  if (options.intrinsics.empty()) {
    listing.scan_paths = select_cloud_files(files, &listing.shadowed_paths);
  } else {
    std::ranges::copy_if(files, std::back_inserter(listing.scan_paths),
                         [](const Path& file) { return may_be_depth_image(file) || is_depth_matrix_file(file); });
  }
  const std::set<Path> companion_paths = list_companion_files(listing.scan_paths, options);
  const auto is_companion = [&](const Path& file) { return companion_paths.contains(resolve_path(file)); };
  std::erase_if(listing.shadowed_paths, is_companion);
  std::set<Path> scan_paths(listing.scan_paths.begin(), listing.scan_paths.end());
  scan_paths.insert(listing.shadowed_paths.begin(), listing.shadowed_paths.end());
  for (const Path& file : files) {
    if (!scan_paths.contains(file) && !is_companion(file))
      listing.excluded_files.push_back(explain_exclusion(file, options));
  }
  return listing;
}

}  // namespace camfgp
