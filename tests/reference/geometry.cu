// Exact brute-force searches for the PyTorch reference, on the GPU. Loaded by geometry.py.
#include <cuda_runtime.h>

namespace {

constexpr int kTileSize = 1024;

__device__ float compute_squared_norm(float x, float y, float z) { return x * x + y * y + z * z; }

__device__ void load_tile(float4* tile, const float* cloud, int first_index, int tile_size) {
  __syncthreads();
  for (int j = threadIdx.x; j < tile_size; j += blockDim.x) {
    const float* p = cloud + 3 * (first_index + j);
    tile[j] = make_float4(p[0], p[1], p[2], 0.f);
  }
  __syncthreads();
}

// One block per cloud; each thread keeps kPointsPerThread points and their distances in registers.
template <int kThreadCount, int kPointsPerThread>
__global__ void __launch_bounds__(kThreadCount)
    sample_farthest(const float* points, int point_count, int sample_count, int* indices) {
  __shared__ unsigned best_bits[2][32], best_index[2][32];
  points += size_t(blockIdx.x) * point_count * 3;
  indices += size_t(blockIdx.x) * sample_count;
  float x[kPointsPerThread], y[kPointsPerThread], z[kPointsPerThread], distances[kPointsPerThread];
#pragma unroll
  for (int e = 0; e < kPointsPerThread; ++e) {
    const int i = e * kThreadCount + threadIdx.x, offset = 3 * min(i, point_count - 1);
    x[e] = points[offset], y[e] = points[offset + 1], z[e] = points[offset + 2],
    distances[e] = i < point_count ? 1e30f : 0.f;
  }
  const int lane = threadIdx.x % 32;
  unsigned selected = 0;
  for (int step = 0; step < sample_count; ++step) {
    if (threadIdx.x == 0) indices[step] = selected;
    const float cx = points[3 * selected], cy = points[3 * selected + 1], cz = points[3 * selected + 2];
    float max_distance = -1.f;
    unsigned index = 0;
#pragma unroll
    for (int e = 0; e < kPointsPerThread; ++e) {
      distances[e] = fminf(distances[e], compute_squared_norm(x[e] - cx, y[e] - cy, z[e] - cz));
      if (distances[e] > max_distance) max_distance = distances[e], index = e * kThreadCount + threadIdx.x;
    }
    unsigned bits = __float_as_uint(max_distance), max_bits = __reduce_max_sync(~0u, bits);
    index = __reduce_min_sync(~0u, bits == max_bits ? index : ~0u);
    if (lane == 0) best_bits[step & 1][threadIdx.x / 32] = max_bits, best_index[step & 1][threadIdx.x / 32] = index;
    __syncthreads();
    const bool is_active = lane < kThreadCount / 32;
    bits = is_active ? best_bits[step & 1][lane] : 0;
    max_bits = __reduce_max_sync(~0u, bits);
    selected = __reduce_min_sync(~0u, is_active && bits == max_bits ? best_index[step & 1][lane] : ~0u);
  }
}

template <int K>
__global__ void find_neighbors(const float* queries, const float* points, int query_count, int point_count,
                               int* indices) {
  __shared__ float4 tile[kTileSize];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float* query = queries + (size_t(blockIdx.y) * query_count + min(i, query_count - 1)) * 3;
  const float x = query[0], y = query[1], z = query[2];
  float distances[K];
  int index[K];
#pragma unroll
  for (int s = 0; s < K; ++s) distances[s] = 1e30f, index[s] = 0;
  for (int first_index = 0; first_index < point_count; first_index += kTileSize) {
    const int tile_size = min(kTileSize, point_count - first_index);
    load_tile(tile, points + size_t(blockIdx.y) * point_count * 3, first_index, tile_size);
    for (int j = 0; j < tile_size; ++j) {
      const float d = compute_squared_norm(tile[j].x - x, tile[j].y - y, tile[j].z - z);
      if (d >= distances[K - 1]) continue;
#pragma unroll
      for (int s = K - 1; s >= 0; --s) {
        if (s > 0 && d < distances[s - 1])
          distances[s] = distances[s - 1], index[s] = index[s - 1];
        else if (d < distances[s])
          distances[s] = d, index[s] = first_index + j;
      }
    }
  }
  if (i >= query_count) return;
#pragma unroll
  for (int s = 0; s < K; ++s) indices[(size_t(blockIdx.y) * query_count + i) * K + s] = index[s];
}

template <int kPointsPerThread>
__global__ void find_nearest(const float* queries, const float* points, int query_count, int point_count,
                             int* indices) {
  __shared__ float4 tile[kTileSize];
  const int base = blockIdx.x * blockDim.x * kPointsPerThread + threadIdx.x;
  float x[kPointsPerThread], y[kPointsPerThread], z[kPointsPerThread], distances[kPointsPerThread];
  int index[kPointsPerThread];
#pragma unroll
  for (int e = 0; e < kPointsPerThread; ++e) {
    const float* query =
        queries + (size_t(blockIdx.y) * query_count + min(base + e * int(blockDim.x), query_count - 1)) * 3;
    x[e] = query[0], y[e] = query[1], z[e] = query[2], distances[e] = 1e30f, index[e] = 0;
  }
  for (int first_index = 0; first_index < point_count; first_index += kTileSize) {
    const int tile_size = min(kTileSize, point_count - first_index);
    load_tile(tile, points + size_t(blockIdx.y) * point_count * 3, first_index, tile_size);
#pragma unroll 4
    for (int j = 0; j < tile_size; ++j) {
      const float4 p = tile[j];
#pragma unroll
      for (int e = 0; e < kPointsPerThread; ++e) {
        const float d = compute_squared_norm(p.x - x[e], p.y - y[e], p.z - z[e]);
        if (d < distances[e]) distances[e] = d, index[e] = first_index + j;
      }
    }
  }
#pragma unroll
  for (int e = 0; e < kPointsPerThread; ++e)
    if (const int i = base + e * blockDim.x; i < query_count) indices[size_t(blockIdx.y) * query_count + i] = index[e];
}

}  // namespace

extern "C" int farthest_points(const float* points, int batch_size, int point_count, int sample_count, int* indices,
                               cudaStream_t stream) {
  if (point_count <= 1024)
    sample_farthest<256, 4><<<batch_size, 256, 0, stream>>>(points, point_count, sample_count, indices);
  else if (point_count <= 2048)
    sample_farthest<256, 8><<<batch_size, 256, 0, stream>>>(points, point_count, sample_count, indices);
  else if (point_count <= 8192)
    sample_farthest<512, 16><<<batch_size, 512, 0, stream>>>(points, point_count, sample_count, indices);
  else
    return cudaErrorInvalidValue;
  return cudaGetLastError();
}

extern "C" int nearest_points(const float* queries, const float* points, int batch_size, int query_count,
                              int point_count, int k, int* indices, cudaStream_t stream) {
  if (k == 1)
    find_nearest<4><<<dim3((query_count + 511) / 512, batch_size), 128, 0, stream>>>(queries, points, query_count,
                                                                                     point_count, indices);
  else if (k == 3)
    find_neighbors<3><<<dim3((query_count + 63) / 64, batch_size), 64, 0, stream>>>(queries, points, query_count,
                                                                                    point_count, indices);
  else if (k == 20)
    find_neighbors<20><<<dim3((query_count + 63) / 64, batch_size), 64, 0, stream>>>(queries, points, query_count,
                                                                                     point_count, indices);
  else if (k == 8)
    find_neighbors<8><<<dim3((query_count + 63) / 64, batch_size), 64, 0, stream>>>(queries, points, query_count,
                                                                                    point_count, indices);
  else if (k == 16)
    find_neighbors<16><<<dim3((query_count + 63) / 64, batch_size), 64, 0, stream>>>(queries, points, query_count,
                                                                                     point_count, indices);
  else
    return cudaErrorInvalidValue;
  return cudaGetLastError();
}
