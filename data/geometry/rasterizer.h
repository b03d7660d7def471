// Scanline rasterization of one triangle. Pixel centers are at integer coordinates.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

namespace camfgp {

/// A position in pixels, and a value that is linear across the triangle's image.
struct RasterVertex {
  float x, y, z;
};

/// Calls `callback(row * column_count + column, z)` for each pixel center that the triangle covers, edges included.
template <class Callback>
void rasterize_triangle(RasterVertex a, RasterVertex b, RasterVertex c, int column_count, int row_count,
                        const Callback& callback) {
  // Keeps a pixel center on a shared edge from being missed by both triangles.
  constexpr float kMargin = 1e-3F;
  const auto get_first_pixel = [](float low) { return static_cast<int>(std::ceil(std::max(low - kMargin, 0.0F))); };
  const auto get_last_pixel = [](float high, int count) {
    return std::min(static_cast<int>(std::floor(high + kMargin)), count - 1);
  };
  const int first_row = get_first_pixel(std::min({a.y, b.y, c.y}));
  const int last_row = get_last_pixel(std::max({a.y, b.y, c.y}), row_count);
  if (first_row > last_row) return;
  if (get_first_pixel(std::min({a.x, b.x, c.x})) > get_last_pixel(std::max({a.x, b.x, c.x}), column_count)) return;

  if (a.y > b.y) std::swap(a, b);
  if (b.y > c.y) std::swap(b, c);
  if (a.y > b.y) std::swap(a, b);
  struct Edge {
    RasterVertex start;
    float x_slope, z_slope;
  };
  const auto make_edge = [](const RasterVertex& start, const RasterVertex& end) {
    const float inverse_height = end.y - start.y > 1e-6F ? 1 / (end.y - start.y) : 0;
    return Edge{start, (end.x - start.x) * inverse_height, (end.z - start.z) * inverse_height};
  };
  const Edge long_edge = make_edge(a, c), first_edge = make_edge(a, b), second_edge = make_edge(b, c);

  for (int row = first_row; row <= last_row; ++row) {
    const float y = std::clamp(static_cast<float>(row), a.y, c.y);
    const auto intersect = [y](const Edge& edge) {
      return RasterVertex{edge.start.x + (y - edge.start.y) * edge.x_slope, y,
                          edge.start.z + (y - edge.start.y) * edge.z_slope};
    };
    RasterVertex left = intersect(long_edge), right = intersect(y < b.y ? first_edge : second_edge);
    if (left.x > right.x) std::swap(left, right);
    const float slope = right.x - left.x > 10 * kMargin ? (right.z - left.z) / (right.x - left.x) : 0;
    const int last_column = get_last_pixel(right.x, column_count);
    for (int column = get_first_pixel(left.x); column <= last_column; ++column) {
      callback(row * column_count + column, left.z + (static_cast<float>(column) - left.x) * slope);
    }
  }
}

}  // namespace camfgp
