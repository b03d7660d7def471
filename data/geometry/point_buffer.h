#pragma once

#include <cstring>

#include "camfgp/base/error.h"
#include "camfgp/data/geometry/point.h"
#include "camfgp/tensor/dtype.h"

namespace camfgp {

/// A non-owning view of coordinates: f32 or f64, with arbitrary byte strides, and not necessarily aligned.
struct PointBuffer {
  const void* data = nullptr;
  std::size_t point_count = 0;
  DType dtype = DType::f32;
  std::ptrdiff_t point_stride = 0, axis_stride = 0;

  static PointBuffer from_points(const Points& points) {
    return {points.data(), points.size(), DType::f64, sizeof(Point), sizeof(double)};
  }

  void validate() const {
    constexpr std::size_t kMaxBufferPointCount = 500'000'000;
    require(point_count <= kMaxBufferPointCount, "it has {} points, and the limit is {}", point_count,
            kMaxBufferPointCount);
    require(data != nullptr || point_count == 0, "the address of its {} points is null", point_count);
  }

  Point operator[](std::size_t index) const {
    return dtype == DType::f64 ? load_point<double>(index) : load_point<float>(index);
  }

  Points copy_points() const {
    validate();
    Points points;
    points.reserve(point_count);
    for (std::size_t i = 0; i < point_count; ++i) points.push_back((*this)[i]);
    return points;
  }

 private:
  template <class Coordinate>
  Point load_point(std::size_t index) const {
    const char* point_bytes = static_cast<const char*>(data) + static_cast<std::ptrdiff_t>(index) * point_stride;
    const auto load_coordinate = [&](int axis) -> double {
      Coordinate value;
      std::memcpy(&value, point_bytes + axis * axis_stride, sizeof value);
      return value;
    };
    return {load_coordinate(0), load_coordinate(1), load_coordinate(2)};
  }
};

}  // namespace camfgp
