#pragma once

#include <optional>

#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/input_files.h"
#include "camfgp/pipeline/common/progress.h"

namespace camfgp {

struct ConvertOptions {
  InputOptions input;
  Encoding encoding = Encoding::binary;
  /// The number of points to sample from a mesh's surface, or to keep of a larger cloud.
  std::optional<Index> point_count;
  std::uint64_t seed = 0;
  /// Omits the attributes and the faces.
  bool positions_only = false;
  /// As in OverwriteGuard.
  bool force = false;
  /// The extension of the files in an output directory, with or without its dot. Empty selects PLY.
  std::string format;
};

struct ConvertedFile {
  Path output_path;
  Index point_count = 0, dropped_count = 0, face_count = 0;
  /// The input's attributes that the output lacks, unless their removal was requested.
  std::vector<std::string> lost_attributes;
  /// If not empty, no file was written.
  std::string error_message;
  ErrorKind error_kind = ErrorKind::invalid_input;
  Path input_path;
};

/// With boxes, writes one file per box, with the box's name inserted before the extension of `output_path`; an empty
/// box gets an `error_message` instead. Nothing is written if OverwriteGuard rejects an output.
std::vector<ConvertedFile> convert_file(const Path& input_path, const Path& output_path, const ConvertOptions& options,
                                        const ProgressCallbacks& callbacks = {});

/// Like convert_file for one input and an output file. Otherwise `output_path` is a directory, an input may be one too,
/// and an input that fails gets an `error_message` while the others continue.
std::vector<ConvertedFile> convert_files(const std::vector<Path>& input_paths, const Path& output_path,
                                         const ConvertOptions& options, const ProgressCallbacks& callbacks = {});

}  // namespace camfgp
