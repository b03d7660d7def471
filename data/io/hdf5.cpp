#include "camfgp/data/io/hdf5.h"

#include "camfgp/base/error.h"

#ifdef CAMFGP_HDF5_LIBRARY
#include <dlfcn.h>
#include <hdf5.h>

#include <mutex>
#include <tuple>

namespace camfgp {
namespace {

/// Far exceeds the size of any benchmark's cloud or label list. A corrupt header could request terabytes.
constexpr double kMaxValueCount = 3e7;

void* load_symbol(const char* name) {
  static void* const library = dlopen(CAMFGP_HDF5_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  // Uses the dynamic loader's lookup order: if the program links HDF5, its copies of the global variables are the ones
  // in use.
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr && library != nullptr) address = dlsym(library, name);
  require(address != nullptr, "{}: cannot be loaded, and HDF5 files need it; install HDF5 (libhdf5-dev in Debian)",
          CAMFGP_HDF5_LIBRARY);
  return address;
}

#define HDF5(name) reinterpret_cast<decltype(&(name))>(load_symbol(#name))

/// Owns any HDF5 object. A failed open gives a negative id.
struct Handle {
  hid_t id = -1;

  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id >= 0) HDF5(H5Idec_ref)(id);
  }
};

class Hdf5Array {
 public:
  Hdf5Array(const Path& file, const std::string& name)
      : error_prefix_(std::format("{}: the array {}", file.string(), name)) {
    HDF5(H5open)();
    HDF5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
    constexpr unsigned kReadOnly = 0;  // H5F_ACC_RDONLY, whose macro calls into the library
    file_.id = HDF5(H5Fopen)(file.c_str(), kReadOnly, H5P_DEFAULT);
    require(file_.id >= 0, "{}: cannot be opened as HDF5; copy the file again", file.string());
    array_.id = HDF5(H5Dopen2)(file_.id, name.c_str(), H5P_DEFAULT);
    require(array_.id >= 0, "{} is missing; use the benchmark's own file", error_prefix_);
    space_.id = HDF5(H5Dget_space)(array_.id);
    const int rank = HDF5(H5Sget_simple_extent_dims)(space_.id, shape_.data(), nullptr);
    require(rank > 0, "{} has no axes; use the benchmark's own file", error_prefix_);
    shape_.resize(rank);
  }

  std::vector<Index> get_shape() const { return {shape_.begin(), shape_.end()}; }

  std::vector<double> read_values(std::optional<Index> row_index) const {
    std::vector<hsize_t> offsets(shape_.size()), counts = shape_;
    if (row_index) std::tie(offsets[0], counts[0]) = std::pair(*row_index, 1);
    double value_count = 1;
    for (const hsize_t count : counts) value_count *= static_cast<double>(count);
    require(value_count > 0 && value_count <= kMaxValueCount,
            "{} has {:.0f} values to read; use the benchmark's own file", error_prefix_, value_count);
    std::vector<double> values(static_cast<std::size_t>(value_count));
    Handle memory_space;
    memory_space.id = HDF5(H5Screate_simple)(static_cast<int>(counts.size()), counts.data(), nullptr);
    const hid_t double_type = *HDF5(H5T_NATIVE_DOUBLE_g);
    require(
        HDF5(H5Sselect_hyperslab)(space_.id, H5S_SELECT_SET, offsets.data(), nullptr, counts.data(), nullptr) >= 0 &&
            HDF5(H5Dread)(array_.id, double_type, memory_space.id, space_.id, H5P_DEFAULT, values.data()) >= 0,
        "{} cannot be read as numbers; copy the file again", error_prefix_);
    return values;
  }

 private:
  /// Most builds of HDF5 are not thread-safe.
  static std::mutex& get_library_mutex() {
    static std::mutex mutex;
    return mutex;
  }

  std::scoped_lock<std::mutex> library_lock_{get_library_mutex()};
  std::string error_prefix_;
  Handle file_, array_, space_;
  std::vector<hsize_t> shape_ = std::vector<hsize_t>(H5S_MAX_RANK);
};

}  // namespace

std::vector<Index> read_hdf5_shape(const Path& file, const std::string& array_name) {
  return Hdf5Array(file, array_name).get_shape();
}

std::vector<double> read_hdf5(const Path& file, const std::string& array_name, std::optional<Index> row_index) {
  return Hdf5Array(file, array_name).read_values(row_index);
}

}  // namespace camfgp

#else

namespace camfgp {
namespace {

[[noreturn]] void throw_unsupported_error(const Path& file) {
  throw_error(
      "{}: this build cannot read HDF5; install it (libhdf5-dev in Debian) and build again with the default preset",
      file.string());
}

}  // namespace

std::vector<Index> read_hdf5_shape(const Path& file, const std::string& /*array_name*/) {
  throw_unsupported_error(file);
}

std::vector<double> read_hdf5(const Path& file, const std::string& /*array_name*/, std::optional<Index> /*row_index*/) {
  throw_unsupported_error(file);
}

}  // namespace camfgp

#endif
