// Farthest point sampling for the PyTorch reference, on the CPU. Loaded by geometry.py.
#include <algorithm>
#include <vector>

extern "C" int farthest_points(const float* points, int batch_size, int point_count, int sample_count, int* indices,
                               void*) {
#pragma omp parallel for
  for (int b = 0; b < batch_size; ++b) {
    const float* cloud = points + size_t(b) * point_count * 3;
    std::vector<float> x(point_count), y(point_count), z(point_count), distances(point_count, 1e30f);
    for (int i = 0; i < point_count; ++i) x[i] = cloud[3 * i], y[i] = cloud[3 * i + 1], z[i] = cloud[3 * i + 2];
    for (int step = 0, selected = 0; step < sample_count; ++step) {
      indices[size_t(b) * sample_count + step] = selected;
      const float cx = x[selected], cy = y[selected], cz = z[selected];
      distances[selected] = -1.f;  // below a duplicate's 0, so no index is selected twice
      float max_distance = 0.f;
#pragma omp simd reduction(max : max_distance)
      for (int i = 0; i < point_count; ++i) {
        const float dx = x[i] - cx, dy = y[i] - cy, dz = z[i] - cz, d = dx * dx + dy * dy + dz * dz;
        distances[i] = d < distances[i] ? d : distances[i];
        max_distance = distances[i] > max_distance ? distances[i] : max_distance;
      }
      selected = std::find(distances.begin(), distances.end(), max_distance) - distances.begin();
    }
  }
  return 0;
}
