// The container format of models and checkpoints: safetensors whose metadata gives the kind and the format version.
#pragma once

#include "camfgp/tensor/safetensors.h"

namespace camfgp {

struct StoredFormat {
  const char* kind;
  int version;

  void save_file(const Path& path, Safetensors contents) const;

  /// Throws for a file of another kind or a newer version. An error from `callback` is prefixed with the file name.
  void load_file(const Path& path, const std::function<void(const Safetensors&)>& callback) const;
  void read_contents(Safetensors contents, const std::string& source_name,
                     const std::function<void(const Safetensors&)>& callback) const;
};

inline constexpr StoredFormat kModelFormat{"model", 4}, kCheckpointFormat{"checkpoint", 5};

}  // namespace camfgp
