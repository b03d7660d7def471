#include "camfgp/models/stored_format.h"

#include "camfgp/base/version.h"

namespace camfgp {

void StoredFormat::save_file(const Path& path, Safetensors contents) const {
  contents.metadata["format"] = std::format("camfgp {}", kind);
  contents.metadata["format_version"] = std::to_string(version);
  contents.metadata["written_by"] = "camfgp " + camfgp::get_version();
  save_safetensors(path, contents);
  // Resuming relies on the order of a run's writes, so a power failure must not lose an earlier write but keep a later
  // one.
  flush_to_disk(path.parent_path() / ".");
}

void StoredFormat::load_file(const Path& path, const std::function<void(const Safetensors&)>& callback) const {
  read_contents(load_safetensors(path), path.string(), callback);
}

void StoredFormat::read_contents(Safetensors contents, const std::string& source_name,
                                 const std::function<void(const Safetensors&)>& callback) const {
  const std::string format = contents.metadata["format"], stored_version = contents.metadata["format_version"];
  require(format == std::format("camfgp {}", kind), "{}: this is {}, not a camfgp {}; give a run's {}.safetensors",
          source_name, format.starts_with("camfgp ") ? "a " + format : "another program's file", kind, kind);
  bool is_supported = false;
  for (int supported_version = 1; supported_version <= version; ++supported_version)
    is_supported |= stored_version == std::to_string(supported_version);
  require(is_supported, "{}: its format version is {}, and this camfgp reads 1 to {}; use a newer camfgp", source_name,
          stored_version, version);
  try {
    callback(contents);
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", source_name, error.what());
  } catch (const std::logic_error&) {
    throw_error("{}: a part of the {} is missing or malformed; replace the corrupt file", source_name, kind);
  }
}

}  // namespace camfgp
