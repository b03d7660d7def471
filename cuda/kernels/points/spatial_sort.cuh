// Clouds sorted along a Hilbert curve and split into tiles of 32 points, each with its bounding box.
#pragma once

#include "camfgp/cuda/points.cuh"
#include "camfgp/cuda/reduce.cuh"

namespace camfgp::cuda {

struct alignas(kVectorBytes) IndexedPoint {
  Point position;
  std::int32_t index;
};

struct alignas(8) BoundingBox {
  Point min, max;

  __device__ static BoundingBox merge(const BoundingBox& a, const BoundingBox& b) {
    return {{std::fmin(a.min.x, b.min.x), std::fmin(a.min.y, b.min.y), std::fmin(a.min.z, b.min.z)},
            {std::fmax(a.max.x, b.max.x), std::fmax(a.max.y, b.max.y), std::fmax(a.max.z, b.max.z)}};
  }

  __device__ BoundingBox reduce_warp() const {
    return reduce_lanes(*this, kWarpSize, [](const BoundingBox& a, const BoundingBox& b) { return merge(a, b); });
  }

  /// Returns the bits of a squared distance, rounded like a point-to-point distance so that it remains a lower bound.
  __device__ unsigned compute_lower_bound(const BoundingBox& other) const {
    const Point below = min - other.max, above = other.min - max;
    const auto compute_separation = [](float a, float b) { return std::fmax(std::fmax(a, b), 0.0F); };
    return __float_as_uint(math::compute_squared_norm(compute_separation(below.x, above.x),
                                                      compute_separation(below.y, above.y),
                                                      compute_separation(below.z, above.z)));
  }
};

/// The last tile of each cloud is padded with copies of its last point.
struct SortedClouds {
  CloudBatch source;
  Index cloud_count;
  int tile_count;
  IndexedPoint* points;  // [B, tile_count, 32]
  BoundingBox* boxes;    // [B, tile_count]

  static Tensor allocate_workspace(const Tensor& clouds) {
    constexpr Index kTileBytes = kWarpSize * sizeof(IndexedPoint) + sizeof(BoundingBox);
    return clouds.new_empty({clouds.size(0), ceil_div(clouds.size(1), kWarpSize), kTileBytes}, DType::u8);
  }

  SortedClouds(const Tensor& clouds, const Tensor& workspace)
      : source(clouds),
        cloud_count(clouds.size(0)),
        tile_count(static_cast<int>(workspace.size(1))),
        points(reinterpret_cast<IndexedPoint*>(workspace.data_ptr())),
        boxes(reinterpret_cast<BoundingBox*>(points + cloud_count * tile_count * kWarpSize)) {}
};

/// Fills the points and boxes of one or two `batches`, on the GPU of `tensor`. One launch sorts both.
void sort_clouds(const Tensor& tensor, std::initializer_list<SortedClouds> batches);

}  // namespace camfgp::cuda
