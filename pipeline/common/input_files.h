// The scan inputs of a command: a cloud file, a depth image, or the objects in a LiDAR frame.
#pragma once

#include <new>
#include <optional>

#include "camfgp/base/error.h"
#include "camfgp/base/files.h"
#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/sensors/boxes.h"
#include "camfgp/data/sensors/depth.h"
#include "camfgp/pipeline/common/output_record.h"

namespace camfgp {

struct InputOptions {
  /// For depth images: "fx,fy,cx,cy", or a file that holds them.
  std::string intrinsics;
  /// The factor from a pixel value to a depth. It overrides the camera file's, and the default of make_depth_image.
  std::optional<double> depth_scale;
  /// Each is a file, or a directory that holds one file per input with the same stem as that input.
  Path mask_path, boxes_path, calibration_path;
  ReadOptions table;
};

struct NamedCloud {
  /// Empty without boxes. Otherwise the box's index and label, such as "0-car", sanitized for use in a file name.
  std::string name;
  Geometry cloud;
};

struct DepthInput {
  DepthFrame frame;
  std::optional<LabelImage> mask;
};

/// Whether `file` is a PNG image or, with intrinsics, a matrix.
bool is_depth_input(const Path& file, const InputOptions& options);

DepthInput read_depth_input(const Path& file, const InputOptions& options);

/// Reads the boxes of the frame `file` from `options.boxes_path`. There may be none.
std::vector<Box> read_input_boxes(const Path& file, const InputOptions& options);

/// Returns the file's cloud or mesh, or the points of a depth image that are in its mask.
Geometry read_sensor_frame(const Path& file, const InputOptions& options);

/// Returns one cloud per box, with that box as its prior.
std::vector<NamedCloud> crop_objects(const Geometry& frame, const std::vector<Box>& boxes);

/// Returns the file's cloud or, with boxes, one cloud per box, which is empty if the box contains no points.
std::vector<NamedCloud> read_objects(const Path& file, const InputOptions& options);

/// Returns every file that `read_objects` reads for `file`, so that a command can avoid overwriting one.
std::vector<Path> list_input_dependencies(const Path& file, const InputOptions& options);

/// Returns the source of `command`'s results for `file`. A mask is part of the input's identity, because each mask
/// selects another object. Boxes are not, because they name their outputs.
OutputSource describe_input(std::string command, const Path& file, const InputOptions& options,
                            std::string settings = "");

/// Calls `function` and returns its error, if any, so that other scans can continue.
template <class Function>
std::optional<Error> capture_error(const Path& scan_path, const Function& function) {
  try {
    function();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(
        std::format("{}: there is not enough memory for this scan; subsample it, or free memory", scan_path.string()),
        ErrorKind::out_of_memory);
  }
}

}  // namespace camfgp
