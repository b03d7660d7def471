// Conversions between NumPy arrays and the library's types.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/pipeline/inference/scan_completer.h"

namespace camfgp {

namespace nb = nanobind;

/// f32 or f64, with any strides.
using CoordinateArray = nb::ndarray<nb::ro, nb::shape<-1, 3>, nb::device::cpu>;
using Float64Array = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
template <class Scalar>
using Array = nb::ndarray<nb::numpy, Scalar>;
using Fields = nb::typed<nb::dict, nb::str, nb::any>;

inline PointBuffer make_point_buffer(const CoordinateArray& array) {
  const bool is_float64 = array.dtype() == nb::dtype<double>();
  require(is_float64 || array.dtype() == nb::dtype<float>(), "coordinates must be float32 or float64");
  const auto item_size = static_cast<std::ptrdiff_t>(array.itemsize());
  return {array.data(), array.shape(0), is_float64 ? DType::f64 : DType::f32, array.stride(0) * item_size,
          array.stride(1) * item_size};
}

inline Points copy_to_points(const CoordinateArray& array) { return make_point_buffer(array).copy_points(); }

inline Tensor copy_to_tensor(const Float64Array& array) {
  Shape shape;
  for (std::size_t dim = 0; dim < array.ndim(); ++dim) shape.push_back(static_cast<Index>(array.shape(dim)));
  return Tensor::from_vector(std::vector(array.data(), array.data() + array.size()), shape);
}

/// The scalar type and shape of the array that corresponds to a std::vector<Value>.
template <class Value>
struct RowTraits {
  using Scalar = Value;
  using Extents = nb::shape<-1>;
};
template <class Value, std::size_t kColumnCount>
struct RowTraits<std::array<Value, kColumnCount>> {
  using Scalar = Value;
  using Extents = nb::shape<-1, kColumnCount>;
};

template <>
struct RowTraits<Point> : RowTraits<std::array<double, 3>> {};

/// Returns an array that takes ownership of `values`, without a copy.
template <class Value>
auto move_to_array(std::vector<Value> values) {
  using Scalar = RowTraits<Value>::Scalar;
  auto owned_values = std::make_unique<std::vector<Value>>(std::move(values));
  const nb::capsule owner(owned_values.get(),
                          [](void* storage) noexcept { delete static_cast<std::vector<Value>*>(storage); });
  std::vector<Value>& storage = *owned_values.release();
  const std::size_t shape[] = {storage.size(), sizeof(Value) / sizeof(Scalar)};
  return Array<Scalar>(storage.data(), std::is_scalar_v<Value> ? 1 : 2, shape, owner);
}

/// The array takes ownership of `attribute`, with no copy.
template <class Value>
auto convert_attribute(AttributeKey<Value> /*key*/, AttributeArray attribute) {
  auto storage = std::make_unique<AttributeArray>(std::move(attribute));
  const std::span<Value> values = storage->get_values<Value>();
  const std::size_t shape[] = {values.size(), AttributeTraits<Value>::kChannelCount};
  const nb::capsule owner(storage.get(), [](void* pointer) noexcept { delete static_cast<AttributeArray*>(pointer); });
  std::ignore = storage.release();
  return Array<typename RowTraits<Value>::Scalar>(values.data(), std::is_scalar_v<Value> ? 1 : 2, shape, owner);
}

/// Calls `visitor` with the key of each attribute that Python's Cloud has a field for.
template <class Visitor>
void for_each_cloud_field(const Visitor& visitor) {
  std::apply([&](auto... keys) { (visitor(keys), ...); },
             std::tuple(kColors, kIntensities, kNormals, kAddedFlags, kConfidences));
}

inline nb::dict convert_named_attributes(const PointCloud& cloud) {
  nb::dict arrays;
  for (const auto& entry : cloud.attributes) {
    const std::string& name = entry.first;
    if (is_standard_attribute(name)) continue;
    nb::object array = entry.second.visit_scalars([]<class Scalar>(std::span<const Scalar> scalars) {
      return nb::cast(move_to_array(std::vector<Scalar>(scalars.begin(), scalars.end())));
    });
    if (entry.second.get_channel_count() > 1) array = array.attr("reshape")(-1, entry.second.get_channel_count());
    // A file's field names need not be UTF-8.
    const nb::object key = nb::bytes(name.c_str()).attr("decode")("utf-8", "replace");
    arrays[key] = array;
  }
  return arrays;
}

/// Each of the `arrays` has two dimensions, and an integer dtype, float32 or float64.
inline void read_named_attributes(const nb::dict& arrays, std::size_t point_count, PointCloud& cloud) {
  for (const auto& [key, value] : arrays) {
    const std::string name = nb::str(key).c_str();
    nb::ndarray<nb::ro, nb::ndim<2>, nb::c_contig> array;
    require(nb::try_cast(value, array) && array.shape(0) == point_count,
            "the attribute {} must have a row for each of the {} points", name, point_count);
    const auto type_code = static_cast<nb::dlpack::dtype_code>(array.dtype().code);
    const char kind = type_code == nb::dlpack::dtype_code::Float ? 'f'
                      : type_code == nb::dlpack::dtype_code::Int ? 'i'
                                                                 : 'u';
    AttributeArray values(get_attribute_dtype({kind, static_cast<Index>(array.itemsize())}),
                          static_cast<Index>(array.shape(1)), static_cast<Index>(point_count));
    values.visit_scalars([&](auto scalars) {
      require(scalars.size_bytes() == array.nbytes(), "the attribute {} has an unsupported dtype", name);
      if (!scalars.empty()) std::memcpy(scalars.data(), array.data(), array.nbytes());
    });
    add_named_attribute(cloud, name, std::move(values));
  }
}

/// Returns the keyword arguments of Python's Cloud.
inline Fields convert_cloud_to_fields(Geometry cloud) {
  Fields fields;
  fields["points"] = move_to_array(std::move(cloud.get_points()));
  for_each_cloud_field([&](auto key) {
    const auto entry = cloud.get_cloud().attributes.find(key.name);
    if (entry == cloud.get_cloud().attributes.end()) return;
    fields[entry->first.c_str()] = convert_attribute(key, std::move(entry->second));
  });
  fields["attributes"] = convert_named_attributes(cloud.get_cloud());
  if (cloud.is_mesh()) fields["faces"] = move_to_array(std::move(cloud.mesh.triangles));
  fields["dropped"] = cloud.dropped_count;
  if (const auto& viewpoint = cloud.priors.viewpoint) {
    fields["viewpoint"] = move_to_array(std::vector(viewpoint->begin(), viewpoint->end()));
  }
  if (const auto& box = cloud.priors.bounding_box) {
    const auto [x, y, z] = split_rows(box->axes);
    fields["bounding_box"] = move_to_array(Points{box->center, box->half_extents * 2, x, y, z});
  }
  return fields;
}

/// Reads the attributes and faces for `point_count` points. The caller reads the points without the GIL.
inline Geometry read_attributes(const nb::dict& fields, std::size_t point_count) {
  Geometry cloud;
  const auto read_field = [&](const char* name, const auto& allocate_rows) {
    using Value = decltype(allocate_rows(0))::value_type;
    if (!fields.contains(name)) return;
    nb::ndarray<const typename RowTraits<Value>::Scalar, typename RowTraits<Value>::Extents, nb::c_contig> array;
    require(nb::try_cast(fields[name], array), "the {} have the wrong shape; see help(camfgp.Cloud)", name);
    const std::span<Value> values = allocate_rows(array.shape(0));
    require(std::is_same_v<Value, Face> || values.size() == point_count, "there are {} points but {} {}", point_count,
            values.size(), name);
    if (!values.empty()) std::memcpy(values.data(), array.data(), array.nbytes());
  };
  for_each_cloud_field([&]<class Value>(AttributeKey<Value> key) {
    const std::string name(key.name);

    AttributeArray attribute = AttributeArray::create_zeros<Value>();
    read_field(name.c_str(), [&](std::size_t row_count) {
      attribute.resize(static_cast<Index>(row_count));
      return attribute.get_values<Value>();
    });
    cloud.get_cloud().set_attribute(name, std::move(attribute));
  });
  if (fields.contains("attributes"))
    read_named_attributes(nb::cast<nb::dict>(fields["attributes"]), point_count, cloud.get_cloud());
  read_field("faces", [&](std::size_t row_count) {
    cloud.mesh.triangles.resize(row_count);
    return std::span(cloud.mesh.triangles);
  });
  for (const Face& face : cloud.mesh.triangles) {
    require(std::ranges::max(face) < point_count, "a face uses point index {}, but the point count is {}",
            std::ranges::max(face), point_count);
  }
  return cloud;
}

}  // namespace camfgp
