#pragma once

#include <dlfcn.h>

#include "camfgp/base/error.h"

namespace camfgp::cuda {

/// An NVIDIA shared library. These are large, so they are loaded on demand and never unloaded.
class SharedLibrary {
 public:
  /// Searches the system's library path, and then `fallback_directory`, where the build found the library.
  SharedLibrary(const char* library_name, const std::string& file_name, const std::string& fallback_directory)
      : library_name_(library_name), handle_(open_library(file_name)) {
    if (handle_ == nullptr) handle_ = open_library(fallback_directory + "/" + file_name);
    if (handle_ != nullptr) return;
    throw_error(ErrorKind::device_unavailable,
                "the GPU needs {}: install {}, or add its directory to LD_LIBRARY_PATH ({})", file_name, library_name,
                dlerror());  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
  }

  void* get_symbol(const char* name) const {
    void* symbol = dlsym(handle_, name);
    require(symbol != nullptr, ErrorKind::device_unavailable, "{} has no symbol {}; install a newer version",
            library_name_, name);
    return symbol;
  }

 private:
  static void* open_library(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }

  const char* library_name_;
  void* handle_;
};

/// Loads the function `name` from the SharedLibrary member `library`, with the type that its header declares.
#define CAMFGP_LOAD_SYMBOL(name) reinterpret_cast<decltype(&(name))>(library.get_symbol(#name))

}  // namespace camfgp::cuda
