#include "camfgp/data/sensors/depth_renderer.h"

#include "camfgp/data/geometry/rasterizer.h"

namespace camfgp {
namespace {

constexpr double kMaxPixelCount = 65536;

struct Fragment {
  /// The camera's distance divided by the depth. Unlike depth, it is linear across a triangle's image.
  float inverse_depth = 0;
  std::uint32_t face_index = 0;
};

}  // namespace

Points render_depth_points(const Points& vertices, const std::vector<Face>& faces, const VirtualCamera& camera) {
  Points projected_vertices = rotate_points(camera.axes, vertices);
  for (Point& point : projected_vertices) {
    const double inverse_depth = camera.distance / (camera.distance + point[2]);
    point = {point[0] * inverse_depth, point[1] * inverse_depth, inverse_depth};
  }
  const auto [low, high] = compute_bounding_box(projected_vertices);
  const Point extent = high - low;
  const double pixel_count = (extent[0] / camera.column_spacing + 1) * (extent[1] / camera.row_spacing + 1);
  const double spacing_scale = std::sqrt(std::max(1.0, pixel_count / kMaxPixelCount));
  const double column_spacing = camera.column_spacing * spacing_scale, row_spacing = camera.row_spacing * spacing_scale;
  const int column_count = 1 + static_cast<int>(extent[0] / column_spacing);
  const int row_count = 1 + static_cast<int>(extent[1] / row_spacing);
  const double first_x = (low[0] + high[0] - (column_count - 1) * column_spacing) / 2;
  const double first_y = (low[1] + high[1] - (row_count - 1) * row_spacing) / 2;

  std::vector<RasterVertex> pixels(vertices.size());
  std::ranges::transform(projected_vertices, pixels.begin(),
                         [&, x_scale = 1 / column_spacing, y_scale = 1 / row_spacing](const Point& point) {
                           return RasterVertex{static_cast<float>((point[0] - first_x) * x_scale),
                                               static_cast<float>((point[1] - first_y) * y_scale),
                                               static_cast<float>(point[2])};
                         });
  std::vector<Fragment> fragments(static_cast<std::size_t>(column_count) * row_count);
  for (std::uint32_t face_index = 0; face_index < faces.size(); ++face_index) {
    const auto& [a, b, c] = faces[face_index];
    rasterize_triangle(pixels[a], pixels[b], pixels[c], column_count, row_count, [&](int pixel, float inverse_depth) {
      if (inverse_depth > fragments[pixel].inverse_depth) fragments[pixel] = {inverse_depth, face_index};
    });
  }

  Points points;
  points.reserve(fragments.size() / 2);
  const Point position = camera.get_position();
  const double squared_cosine = camera.min_cosine * camera.min_cosine;
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      const Fragment& fragment = fragments[row * column_count + column];
      if (fragment.inverse_depth == 0) continue;
      const Point ray = camera.axes.transpose() *
                        Point(first_x + column * column_spacing, first_y + row * row_spacing, camera.distance);
      const auto& [a, b, c] = faces[fragment.face_index];
      const Point normal = (vertices[b] - vertices[a]).cross(vertices[c] - vertices[a]);
      const double alignment = ray.dot(normal);
      if (alignment * alignment < squared_cosine * ray.squaredNorm() * normal.squaredNorm()) continue;
      points.push_back(position + ray * (1.0 / fragment.inverse_depth));
    }
  }
  return points;
}

}  // namespace camfgp
