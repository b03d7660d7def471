#include "camfgp/pipeline/common/input_files.h"

#include <algorithm>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/sensors/box_file.h"

namespace camfgp {
namespace {

constexpr std::string_view kImageExtension = ".png", kMaskExtensions = ".png .npy", kTextExtensions = ".txt .csv";

/// Returns `option_path` or, if it is a directory, the file in it with the same stem as `input`.
Path find_companion_file(const Path& input, const Path& option_path, std::string_view extensions) {
  if (!is_existing_directory(option_path)) return option_path;
  const auto is_companion = [&](const Path& file) {
    return file.stem() == strip_gzip_extension(input).stem() && is_in_list(get_extension(file), extensions) &&
           !is_same_file(file, input);
  };
  // Try the default name first, because listing a dataset's directory for each of its frames would be slow.
  Path default_path = option_path / (strip_gzip_extension(input).stem() += split_string(extensions, " ")[0]);
  if (is_file(default_path) && is_companion(default_path)) return default_path;
  const std::vector<Path> files = list_directory(option_path);
  const auto match = std::ranges::find_if(files, is_companion);
  require(match != files.end(), "{}: its companion file {} is missing; add that file, or omit this input",
          input.string(), default_path.string());
  return *match;
}

std::string format_object_name(std::size_t box_index, std::string_view label) {
  constexpr std::size_t kMaxLabelLength = 40;
  std::string sanitized_label = to_lower_case(label.substr(0, kMaxLabelLength)), name = std::to_string(box_index);
  std::ranges::replace_if(
      sanitized_label,
      [](char character) { return (character < 'a' || character > 'z') && (character < '0' || character > '9'); }, ' ');
  for (const std::string_view token : split_string(sanitized_label, " ")) name.append("-").append(token);
  return name;
}

}  // namespace

bool is_depth_input(const Path& file, const InputOptions& options) {
  return get_format_extension(file) == kImageExtension || (!options.intrinsics.empty() && has_depth_extension(file));
}

DepthInput read_depth_input(const Path& file, const InputOptions& options) {
  require(!options.intrinsics.empty(), "{}: a depth image needs its camera; pass fx,fy,cx,cy as `intrinsics`",
          file.string());
  DepthInput input{read_depth_frame(file, options.intrinsics, options.depth_scale)};
  if (!options.mask_path.empty()) {
    input.mask = read_mask(find_companion_file(file, options.mask_path, kMaskExtensions), input.frame.image.width,
                           input.frame.image.height);
  }
  return input;
}

std::vector<Box> read_input_boxes(const Path& file, const InputOptions& options) {
  return read_boxes(find_companion_file(file, options.boxes_path, kTextExtensions),
                    find_companion_file(file, options.calibration_path, kTextExtensions), file);
}

Geometry read_sensor_frame(const Path& file, const InputOptions& options) {
  if (!is_depth_input(file, options)) {
    require(options.mask_path.empty(), "{}: is not a depth image, so a mask cannot be applied; remove `mask`",
            file.string());
    return read_cloud(file, options.table);
  }
  const DepthInput input = read_depth_input(file, options);
  Geometry cloud = extract_depth_points(input.frame, input.mask ? &*input.mask : nullptr);
  require(!cloud.get_points().empty(), "{}: none of the {} pixels{} has a depth; check the image{}", file.string(),
          cloud.dropped_count, input.mask ? " in the mask" : "",
          input.mask ? " and " + options.mask_path.string() : "");
  return cloud;
}

std::vector<NamedCloud> crop_objects(const Geometry& frame, const std::vector<Box>& boxes) {
  std::vector<NamedCloud> objects;
  for (PointCloud& box_points : crop_to_boxes(boxes, frame.get_cloud())) {
    Geometry cloud(std::move(box_points));
    cloud.priors = frame.priors;
    cloud.metadata = frame.metadata;
    const Box& box = boxes[objects.size()];
    cloud.priors.bounding_box = to_oriented_box(box);
    objects.push_back({format_object_name(objects.size(), box.label), std::move(cloud)});
  }
  return objects;
}

std::vector<NamedCloud> read_objects(const Path& file, const InputOptions& options) {
  require(options.calibration_path.empty() || !options.boxes_path.empty(),
          "`calib` applies to KITTI labels; pass those as `boxes`");
  Geometry frame = read_sensor_frame(file, options);
  if (!options.boxes_path.empty()) return crop_objects(frame, read_input_boxes(file, options));
  std::vector<NamedCloud> objects;
  objects.push_back({"", std::move(frame)});
  return objects;
}

std::vector<Path> list_input_dependencies(const Path& file, const InputOptions& options) {
  std::vector<Path> files{file, options.intrinsics, find_companion_file(file, options.mask_path, kMaskExtensions),
                          find_companion_file(file, options.boxes_path, kTextExtensions),
                          find_companion_file(file, options.calibration_path, kTextExtensions)};
  std::erase_if(files, [](const Path& path) { return !is_file(path); });
  return files;
}

OutputSource describe_input(std::string command, const Path& file, const InputOptions& options, std::string settings) {
  std::vector<Path> dependency_paths = list_input_dependencies(file, options);
  std::erase(dependency_paths, file);
  return {std::move(command),
          {file, find_companion_file(file, options.mask_path, kMaskExtensions)},
          std::move(dependency_paths),
          std::move(settings)};
}

}  // namespace camfgp
