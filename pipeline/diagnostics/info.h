#pragma once

#include "camfgp/pipeline/common/input_files.h"

namespace camfgp {

/// The summary of a cloud that `camfgp info` prints.
struct CloudInfo {
  /// As in NamedCloud.
  std::string name;
  Index point_count = 0, dropped_count = 0, face_count = 0;
  double area = 0;
  /// Zeros if there are no points.
  Point min = Point::Zero(), max = Point::Zero();
  /// The attributes that are present.
  std::vector<std::string> attribute_names;
  /// The number of points flagged as added.
  Index added_count = 0;
  /// The number of points that the file flags as withheld, which the other members do not include.
  Index withheld_count = 0;
};

/// Returns one entry per object in `file`.
std::vector<CloudInfo> describe_file(const Path& file, const InputOptions& options);

/// Whether `file` names a model, which `load_model` opens, rather than a cloud.
bool is_model_path(const Path& file);

}  // namespace camfgp
