#pragma once

#include <string>

#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/input_files.h"
#include "camfgp/pipeline/inference/point_output.h"
#include "camfgp/pipeline/inference/priors.h"
#include "camfgp/pipeline/inference/scene/scene_splitting.h"
#include "camfgp/pipeline/render/scene.h"

namespace camfgp {

struct CompleteOptions {
  /// Its normalization must map the scans to the coordinates of a benchmark-frame model.
  SimilarityTransform object_transform;
  InputOptions input;
  SceneOptions scene;
  /// An STL output implies `mesh`. Every format but NPY and the text tables implies `attributes`.
  OutputOptions output;
  Encoding encoding = Encoding::binary;
  /// A PNG or HTML file. With several scans, each scan's name is appended to the file name.
  Path preview_path;
  RenderOptions render_options;
  PriorOptions priors;
  /// The extension of the files in an output directory, with or without its dot. Empty selects PLY.
  std::string format;
  /// As in OverwriteGuard.
  bool force = false;
  /// Skips a scan whose outputs are current.
  bool skip_done = false;
  /// The model's file, if it has one, and a text that differs whenever an option that affects the results does. An
  /// output is current only if both are unchanged.
  Path model_path;
  std::string settings_description;

  std::string get_extension() const {
    return format.empty() ? ".ply" : format.starts_with('.') ? format : '.' + format;
  }
};

}  // namespace camfgp
