#pragma once

#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/math.h"

namespace camfgp::cuda {

struct Point {
  float x, y, z;

  __device__ Point operator-(const Point& other) const { return {x - other.x, y - other.y, z - other.z}; }
  __device__ Point operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  __device__ float squared_length() const { return math::compute_squared_norm(x, y, z); }
};

/// Squared distances are compared as bits, with NaN as infinity, so every point is nearer than an empty entry.
__device__ __forceinline__ unsigned compute_distance_bits(const Point& point, const Point& query) {
  return __float_as_uint(std::fmin((point - query).squared_length(), float{kInfinity}));
}

/// A view of a contiguous f32 [B, N, 3] tensor.
struct CloudBatch {
  const Point* points;
  Index point_count;

  explicit CloudBatch(const Tensor& tensor)
      : points(reinterpret_cast<const Point*>(tensor.data<float>())), point_count(tensor.size(1)) {}
  __device__ const Point* operator[](Index cloud_index) const { return points + cloud_index * point_count; }
};

}  // namespace camfgp::cuda
