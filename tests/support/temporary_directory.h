#pragma once

#include <cstdlib>
#include <string>
#include <system_error>

#include "camfgp/base/error.h"
#include "camfgp/base/files.h"

namespace camfgp {

/// A new, empty directory that the destructor removes recursively.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string name = (std::filesystem::temp_directory_path() / "camfgp-test-XXXXXX").string();
    require(mkdtemp(name.data()) != nullptr, "{}: cannot be created; check TMPDIR", name);
    path_ = name;
  }
  ~TemporaryDirectory() {
    std::error_code ignored_error;
    std::filesystem::remove_all(path_, ignored_error);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const Path& get_path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace camfgp
