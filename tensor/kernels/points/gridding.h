// Kernels on a grid of R^3 vertices, where vertex i of an axis is at 2 i / R - 1. Each has a function object that
// computes one element, which both backends run.
#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

constexpr int kCellCornerCount = 8;

/// Returns 0 or 1: the offset of a cell's corner along `axis`. The last axis varies fastest.
CAMFGP_HOST_DEVICE int get_corner_offset(int corner, int axis) { return corner >> (2 - axis) & 1; }

/// The cell that contains a point.
template <class T>
struct GridCell {
  int resolution;
  std::array<int, 3> first_vertex;
  std::array<T, 3> fractions;

  CAMFGP_HOST_DEVICE GridCell(const T* point, int resolution) : resolution(resolution) {
    for (int axis = 0; axis < 3; ++axis) {
      const T scaled = (point[axis] + 1) * T(resolution) / 2;
      const T coordinate = scaled > -2 && scaled < T(resolution) ? scaled : T(-2);  // NaN is outside too
      first_vertex[axis] = static_cast<int>(std::floor(coordinate));
      fractions[axis] = coordinate - T(first_vertex[axis]);
    }
  }

  /// Returns -1 for a corner outside the grid.
  CAMFGP_HOST_DEVICE int get_vertex_index(int corner) const {
    int index = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int vertex = first_vertex[axis] + get_corner_offset(corner, axis);
      if (vertex < 0 || vertex >= resolution) return -1;
      index = index * resolution + vertex;
    }
    return index;
  }

  /// Returns a corner's trilinear weight, or its derivative with respect to the fraction along `derivative_axis`.
  CAMFGP_HOST_DEVICE T compute_weight(int corner, int derivative_axis = -1) const {
    T weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_upper = get_corner_offset(corner, axis) == 1;
      weight *= axis == derivative_axis ? T(is_upper ? 1 : -1) : is_upper ? fractions[axis] : 1 - fractions[axis];
    }
    return weight;
  }
};

/// Sets each vertex to the sum of its trilinear weights over the points.
struct Gridding {
  Tensor points;  // accumulation dtype [B, N, 3]
  Tensor grid;    // accumulation dtype [B, R, R, R]
  CAMFGP_KERNEL("gridding", grid);
  CAMFGP_COST(8 * points.numel(), points);
};

struct GriddingGradient {
  Tensor points, dgrid, dpoints;
  CAMFGP_KERNEL("gridding_gradient", dpoints);
  CAMFGP_COST(32 * points.numel(), points, dgrid);

  template <class T>
  struct ElementFunction {
    Index element_count, point_count;
    int resolution;
    const T *points, *dgrid;
    T* dpoints;

    explicit ElementFunction(const GriddingGradient& kernel)
        : element_count(kernel.points.numel()),
          point_count(kernel.points.size(1)),
          resolution(static_cast<int>(kernel.dgrid.size(1))),
          points(kernel.points.data<T>()),
          dgrid(kernel.dgrid.data<T>()),
          dpoints(kernel.dpoints.data<T>()) {}

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      const GridCell<T> cell(points + index / 3 * 3, resolution);
      const T* cloud_dgrid = dgrid + index / 3 / point_count * resolution * resolution * resolution;
      T sum = 0;
      for (int corner = 0; corner < kCellCornerCount; ++corner) {
        const int vertex = cell.get_vertex_index(corner);
        if (vertex >= 0) sum += cloud_dgrid[vertex] * cell.compute_weight(corner, static_cast<int>(index % 3));
      }
      dpoints[index] = sum * T(resolution) / 2;
    }
  };
};

/// Lists the vertices of each point's cell. One outside the grid has the index R^3.
struct CellVertices {
  Tensor points;  // accumulation dtype [B, N, 3]
  int resolution;
  Tensor indices;  // [B, N, 8]
  CAMFGP_KERNEL("cell_vertices", indices);
  CAMFGP_COST(0, points);

  template <class T>
  struct ElementFunction {
    Index element_count;
    int resolution;
    const T* points;
    std::int32_t* indices;

    explicit ElementFunction(const CellVertices& kernel)
        : element_count(kernel.indices.numel()),
          resolution(kernel.resolution),
          points(kernel.points.data<T>()),
          indices(kernel.indices.data<std::int32_t>()) {}

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      const int vertex = GridCell<T>(points + index / kCellCornerCount * 3, resolution)
                             .get_vertex_index(static_cast<int>(index % kCellCornerCount));
      indices[index] = vertex < 0 ? resolution * resolution * resolution : vertex;
    }
  };
};

/// The mean of a cell's corners, weighted by their values.
template <class T>
struct CellCentroid {
  T weight_sum = 0;
  std::array<T, 3> fractions{};

  /// `values` points to the value of the cell's first vertex.
  CAMFGP_HOST_DEVICE CellCentroid(const T* values, int resolution) {
    for (int corner = 0; corner < kCellCornerCount; ++corner) {
      const T value = values[(get_corner_offset(corner, 0) * resolution + get_corner_offset(corner, 1)) * resolution +
                             get_corner_offset(corner, 2)];
      weight_sum += value;
      for (int axis = 0; axis < 3; ++axis) fractions[axis] += value * T(get_corner_offset(corner, axis));
    }
    for (int axis = 0; axis < 3; ++axis) fractions[axis] /= weight_sum;
  }

  CAMFGP_HOST_DEVICE bool is_empty() const { return weight_sum < T(1e-6); }
};

/// An index into [B, size, size, size], which the op limits to 31 bits.
struct CubeIndex {
  int batch;
  std::array<int, 3> coordinates;

  CAMFGP_HOST_DEVICE static CubeIndex from_flat_index(Index index, int size) {
    const int element = static_cast<int>(index), row = element / size, plane = row / size;
    return {plane / size, {plane % size, row % size, element % size}};
  }
  CAMFGP_HOST_DEVICE Index to_flat_index(int size) const {
    return ((Index{batch} * size + coordinates[0]) * size + coordinates[1]) * size + coordinates[2];
  }
};

/// Sets each cell's point to its CellCentroid, or to 0 if it is empty.
struct GriddingReverse {
  Tensor grid;    // accumulation dtype [B, R, R, R]
  Tensor points;  // accumulation dtype [B, (R - 1)^3, 3]
  CAMFGP_KERNEL("gridding_reverse", points);
  CAMFGP_COST(20 * points.numel(), grid);

  template <class T>
  struct ElementFunction {
    Index element_count;
    int resolution;
    const T* grid;
    T* points;

    explicit ElementFunction(const GriddingReverse& kernel)
        : element_count(kernel.points.numel() / 3),
          resolution(static_cast<int>(kernel.grid.size(1))),
          grid(kernel.grid.data<T>()),
          points(kernel.points.data<T>()) {}

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      const CubeIndex cell = CubeIndex::from_flat_index(index, resolution - 1);
      const CellCentroid<T> centroid(grid + cell.to_flat_index(resolution), resolution);
      for (int axis = 0; axis < 3; ++axis) {
        points[3 * index + axis] =
            centroid.is_empty() ? 0 : (T(cell.coordinates[axis]) + centroid.fractions[axis]) * 2 / T(resolution) - 1;
      }
    }
  };
};

/// Each vertex sums over its eight cells, so no two threads write to one element.
struct GriddingReverseGradient {
  Tensor grid, dpoints, dgrid;
  CAMFGP_KERNEL("gridding_reverse_gradient", dgrid);
  CAMFGP_COST(80 * dgrid.numel(), grid, dpoints);

  template <class T>
  struct ElementFunction {
    Index element_count;
    int resolution;
    const T *grid, *dpoints;
    T* dgrid;

    explicit ElementFunction(const GriddingReverseGradient& kernel)
        : element_count(kernel.grid.numel()),
          resolution(static_cast<int>(kernel.grid.size(1))),
          grid(kernel.grid.data<T>()),
          dpoints(kernel.dpoints.data<T>()),
          dgrid(kernel.dgrid.data<T>()) {}

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      const CubeIndex vertex = CubeIndex::from_flat_index(index, resolution);
      T sum = 0;
      for (int corner = 0; corner < kCellCornerCount; ++corner) {
        CubeIndex cell = vertex;
        bool is_inside = true;
        for (int axis = 0; axis < 3; ++axis) {
          cell.coordinates[axis] -= get_corner_offset(corner, axis);
          is_inside = is_inside && cell.coordinates[axis] >= 0 && cell.coordinates[axis] < resolution - 1;
        }
        if (!is_inside) continue;
        const T* dpoint = dpoints + 3 * cell.to_flat_index(resolution - 1);
        if (dpoint[0] == 0 && dpoint[1] == 0 && dpoint[2] == 0) continue;  // most cells are not sampled
        const CellCentroid<T> centroid(grid + cell.to_flat_index(resolution), resolution);
        if (centroid.is_empty()) continue;
        for (int axis = 0; axis < 3; ++axis)
          sum += dpoint[axis] * (T(get_corner_offset(corner, axis)) - centroid.fractions[axis]) / centroid.weight_sum;
      }
      dgrid[index] = sum * 2 / T(resolution);
    }
  };
};

/// The points [B, N, 3] of a batch, in chunks, so that a search for the n-th nonzero point can skip most of them.
template <class T>
struct PointChunks {
  static constexpr Index kChunkSize = 512;

  const T* points;
  Index point_count, chunk_count;

  explicit PointChunks(const Tensor& tensor)
      : points(tensor.data<T>()), point_count(tensor.size(1)), chunk_count(ceil_div(point_count, kChunkSize)) {}

  /// False if `index` is past the end.
  CAMFGP_HOST_DEVICE bool is_nonzero(Index batch, Index index) const {
    if (index >= point_count) return false;
    const T* point = points + (batch * point_count + index) * 3;
    return point[0] != 0 || point[1] != 0 || point[2] != 0;
  }
};

struct CountNonzeroPoints {
  Tensor points;  // accumulation dtype [B, N, 3]
  Tensor counts;  // i32 [B, chunks]
  CAMFGP_KERNEL("count_nonzero_points", counts);
  CAMFGP_COST(0, points);

  template <class T>
  struct ElementFunction {
    Index element_count;
    PointChunks<T> chunks;
    std::int32_t* counts;

    explicit ElementFunction(const CountNonzeroPoints& kernel)
        : element_count(kernel.counts.numel()), chunks(kernel.points), counts(kernel.counts.data<std::int32_t>()) {}

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      const Index batch = index / chunks.chunk_count, first = index % chunks.chunk_count * PointChunks<T>::kChunkSize;
      std::int32_t nonzero_count = 0;
      for (Index i = 0; i < PointChunks<T>::kChunkSize; ++i)
        nonzero_count += chunks.is_nonzero(batch, first + i) ? 1 : 0;
      counts[index] = nonzero_count;
    }
  };
};

/// Splits the nonzero points into M equal ranges, and selects one of each. Its offset in the range follows the golden
/// ratio sequence, because a fixed offset would select a regular pattern of a grid's cells.
struct SampleNonzeroPoints {
  Tensor points, counts;  // as in CountNonzeroPoints
  Tensor indices;         // [B, M]; 0 if a cloud has no nonzero point
  CAMFGP_KERNEL("sample_nonzero_points", indices);
  CAMFGP_COST(0, points, counts);

  template <class T>
  struct ElementFunction {
    Index element_count, sample_count;
    PointChunks<T> chunks;
    const std::int32_t* counts;
    std::int32_t* indices;

    explicit ElementFunction(const SampleNonzeroPoints& kernel)
        : element_count(kernel.indices.numel()),
          sample_count(kernel.indices.size(1)),
          chunks(kernel.points),
          counts(kernel.counts.data<std::int32_t>()),
          indices(kernel.indices.data<std::int32_t>()) {}

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      constexpr Index kUnit = 1024, kGoldenFraction = 633;
      const Index batch = index / sample_count, sample = index % sample_count;
      const std::int32_t* cloud_counts = counts + batch * chunks.chunk_count;
      Index nonzero_count = 0;
      for (Index chunk = 0; chunk < chunks.chunk_count; ++chunk) nonzero_count += cloud_counts[chunk];
      indices[index] = 0;
      if (nonzero_count == 0) return;
      Index rank = (sample * kUnit + sample * kGoldenFraction % kUnit) * nonzero_count / (sample_count * kUnit);
      Index chunk = 0;
      for (; rank >= cloud_counts[chunk]; ++chunk) rank -= cloud_counts[chunk];
      for (Index point = chunk * PointChunks<T>::kChunkSize; rank >= 0; ++point) {
        if (chunks.is_nonzero(batch, point) && rank-- == 0) indices[index] = static_cast<std::int32_t>(point);
      }
    }
  };
};

}  // namespace camfgp::kernel
