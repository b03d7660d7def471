// One entry of the report on a completion of files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "camfgp/base/error.h"
#include "camfgp/base/files.h"
#include "camfgp/pipeline/inference/solid/solid_measurements.h"

namespace camfgp {

/// As in SceneObject.
struct SceneObjectInfo {
  std::int32_t label = 0;
  std::string name;
  bool is_box = false;
  std::optional<Plane> support_plane;
};

struct CompletedFile {
  Path scan_path, output_path, preview_path;
  Index scan_point_count = 0, output_point_count = 0;
  Index dropped_count = 0;                               // non-finite points removed from the scan
  Index outlier_count = 0;                               // as in CompletedScan
  double scan_distance = 0, relative_scan_distance = 0;  // as in Completion
  std::vector<std::string> warnings;                     // only for an output that was written
  std::string error_message;                             // empty on success
  ErrorKind error_kind = ErrorKind::invalid_input;
  /// Not empty if the file needs no completion: it is not a scan, or its output is current.
  std::string skip_reason;
  /// Set if a stop request came before the scan was started.
  bool is_pending = false;
  Index output_face_count = 0;
  std::optional<SolidMeasurements> measurements;  // as in CompletedScan
  std::optional<Point> viewpoint;
  /// Set for an object of a scene.
  std::optional<SceneObjectInfo> object;
  /// Set for a skipped part of a scene.
  std::optional<Point> segment_center;

  /// The scan's path, and the object's name if it has one. Messages start with it.
  std::string format_source() const {
    if (!object || object->name.empty()) return scan_path.string();
    return scan_path.string() + (object->is_box ? ", box " : ", object ") + object->name;
  }

  void set_error(const std::optional<Error>& error) {
    if (!error) return;
    error_message = error->what();
    error_kind = error->get_kind();
  }
};

}  // namespace camfgp
