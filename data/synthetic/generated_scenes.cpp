#include "camfgp/data/synthetic/generated_scenes.h"

#include <algorithm>
#include <ranges>

#include "camfgp/data/geometry/random_sampler.h"
#include "camfgp/data/geometry/rasterizer.h"
#include "camfgp/data/synthetic/arrangement.h"
#include "camfgp/data/synthetic/generated_solids.h"

namespace camfgp {
namespace {

/// The part of a depth image around the objects. An invalid pixel has an inverse depth of 0.
struct Frame {
  static constexpr int kWidth = 440, kHeight = 330, kPixelCount = kWidth * kHeight;

  Point get_ray(int index) const {
    const int row = index / kWidth;
    return {(index % kWidth - kWidth / 2.0) / focal_length, (row - kHeight / 2.0) / focal_length, 1};
  }

  double focal_length;
  std::vector<float> inverse_depths = std::vector<float>(kPixelCount);
  std::vector<std::int32_t> labels = std::vector<std::int32_t>(kPixelCount);
};

/// A face returns nothing if the cosine between its normal and the ray is below `min_cosine`.
void render_meshes(Frame& frame, const std::vector<TriangleMesh>& meshes, double min_cosine) {
  for (std::int32_t label = 1; const TriangleMesh& mesh : meshes) {
    for (const Face& face : mesh.triangles) {
      const Point &a = mesh.vertices.points[face[0]], &b = mesh.vertices.points[face[1]],
                  &c = mesh.vertices.points[face[2]];
      const bool is_grazing = std::abs((b - a).cross(c - a).normalized().dot(a.normalized())) < min_cosine;
      const auto project = [&](const Point& point) {
        const Eigen::Vector3f pixel = (Point(point.x(), point.y(), 1) / std::max(point.z(), 0.05)).cast<float>();
        const auto focal_length = static_cast<float>(frame.focal_length);
        return RasterVertex{pixel.x() * focal_length + Frame::kWidth / 2.0F,
                            pixel.y() * focal_length + Frame::kHeight / 2.0F, pixel.z()};
      };
      rasterize_triangle(project(a), project(b), project(c), Frame::kWidth, Frame::kHeight,
                         [&](int index, float value) {
                           if (value <= frame.inverse_depths[index]) return;
                           frame.inverse_depths[index] = value;
                           frame.labels[index] = is_grazing ? -1 : label;
                         });
    }
    ++label;
  }
}

/// Removes the faces in a horizontal band, which is how a depth sensor sees the transparent part of a bottle.
TriangleMesh remove_band(TriangleMesh mesh, const Point& up, RandomSampler& sampler) {
  const auto get_height = [&](const Point& point) { return up.dot(point); };
  const auto [bottom, top] = std::ranges::minmax(mesh.vertices.points | std::views::transform(get_height));
  const double center = std::lerp(bottom, top, sampler.sample_uniform(0.2, 0.85));
  const double half_width = (top - bottom) * sampler.sample_uniform(0.03, 0.12);
  std::erase_if(mesh.triangles, [&](const Face& face) {
    const auto [a, b, c] = mesh.get_triangle(face);
    return std::abs(get_height((a + b + c) / 3) - center) < half_width;
  });
  return mesh;
}

/// A stereo or structured-light sensor measures nothing in the shadow that an edge casts toward one side.
void cast_shadows(Frame& frame, double baseline) {
  for (int row = 0; row < Frame::kHeight; ++row) {
    double min_column = HUGE_VAL;
    for (int column = Frame::kWidth - 1; column >= 0; --column) {
      const int index = row * Frame::kWidth + column;
      const double projector_column = column - baseline * frame.focal_length * frame.inverse_depths[index];
      if (projector_column > min_column + 0.5) frame.labels[index] = -1;
      min_column = std::min(min_column, projector_column);
    }
  }
}

/// Random values of deviation 1 on a coarser grid, interpolated to the pixels.
std::vector<float> sample_smooth_field(int cell_size, RandomSampler& sampler) {
  const int column_count = Frame::kWidth / cell_size + 2;
  std::vector<float> grid(column_count * (Frame::kHeight / cell_size + 2)), field;
  for (float& value : grid) value = 1.5F * static_cast<float>(sampler.sample_offset().x());
  for (int row = 0; row < Frame::kHeight; ++row) {
    const float v = static_cast<float>(row % cell_size) / cell_size;
    for (int column = 0; column < Frame::kWidth; ++column) {
      const float* top = &grid[row / cell_size * column_count + column / cell_size];
      const float u = static_cast<float>(column % cell_size) / cell_size;
      field.push_back((top[0] * (1 - u) + top[1] * u) * (1 - v) +
                      (top[column_count] * (1 - u) + top[column_count + 1] * u) * v);
    }
  }
  return field;
}

/// Block matching makes edges ragged, and leaves holes.
void jitter_pixels(Frame& frame, RandomSampler& sampler) {
  const double deviation = sampler.sample_uniform(0, 1.3), hole_threshold = sampler.sample_uniform(2.2, 4);
  const std::vector<float> x = sample_smooth_field(4, sampler), y = sample_smooth_field(4, sampler),
                           holes = sample_smooth_field(14, sampler);
  const Frame source = frame;
  for (int index = 0; index < Frame::kPixelCount; ++index) {
    const int shift =
        static_cast<int>(std::lrint(deviation * y[index]) * Frame::kWidth + std::lrint(deviation * x[index]));
    const int source_index = std::clamp(index + shift, 0, Frame::kPixelCount - 1);
    const bool is_edge = std::abs(source.inverse_depths[source_index] - source.inverse_depths[index]) > 0.02F;
    if (is_edge) frame.inverse_depths[index] = source.inverse_depths[source_index];
    frame.labels[index] = holes[index] > hole_threshold
                              ? -1
                              : source.labels[is_edge || source.labels[source_index] < 0 ? source_index : index];
  }
}

/// Reflections and mismatches lift patches of the table toward the sensor.
void add_artifacts(Frame& frame, RandomSampler& sampler) {
  const double threshold = sampler.sample_uniform(1, 3), amplitude = sampler.sample_log_uniform(0.01, 0.06);
  const std::vector<float> coarse_field = sample_smooth_field(70, sampler),
                           fine_field = sample_smooth_field(7, sampler);
  for (int index = 0; index < Frame::kPixelCount; ++index) {
    if (frame.labels[index] == 0 && coarse_field[index] > 1)
      frame.inverse_depths[index] +=
          static_cast<float>(amplitude * std::max(0.0, coarse_field[index] + fine_field[index] - 1.5 - threshold));
  }
}

/// Rounds creases off, and joins surfaces whose inverse depths differ by less than `max_difference`.
void blur_depths(Frame& frame, int radius, float max_difference) {
  for (const int stride : {1, Frame::kWidth}) {
    const std::vector<float> source = frame.inverse_depths;
    for (int index = radius * stride; index < Frame::kPixelCount - radius * stride; ++index) {
      float sum = 0, count = 0;
      for (int step = -radius; step <= radius; ++step) {
        const float value = source[index + step * stride],
                    weight = std::abs(value - source[index]) < max_difference ? 1 : 0;
        sum += weight * value;
        count += weight;
      }
      frame.inverse_depths[index] = sum / count;
    }
  }
}

}  // namespace

SceneGenerator::SceneGenerator(Index shape_count, Random random, std::vector<TriangleMesh> meshes) {
  for (Index i = 0; i < shape_count; ++i) shapes_.push_back(generate_solid(i, random.derive_stream(i)));
  for (TriangleMesh& mesh : meshes) {
    mesh.vertices = {compute_box_centered_sphere(mesh.vertices.points).normalize_points(mesh.vertices.points)};
    shapes_.emplace_back(std::move(mesh));
  }
  for (const SolidShape& shape : std::span(shapes_).subspan(shape_count)) shape_sets_[2].push_back(&shape);
  for (Index i = 0; i < shape_count; ++i) {
    const std::string category = get_solid_category(i);
    if (is_household_shape(i)) shape_sets_[0].push_back(&shapes_[i]);
    if (category == "box" || category == "can" || (is_household_shape(i) && i % 8 == 0))
      shape_sets_[1].push_back(&shapes_[i]);
    if (!is_household_shape(i) || i % 4 == 0) shape_sets_[2].push_back(&shapes_[i]);
  }
}

GeneratedScene SceneGenerator::generate_scene(Random random) const {
  RandomSampler sampler(random);
  const int set_index = sampler.sample_bernoulli(0.4) ? 1 : 2 * sampler.sample_int(0, 1);
  // A room is a model at the scale of a table, seen from a low elevation in front of a wall.
  const bool is_room = set_index == 2 && sampler.sample_bernoulli(0.2);
  // Objects of many parts seldom stack, and a pile of them cannot be separated by geometry.
  const double contact_probability =
      std::clamp(sampler.sample_uniform(set_index == 1 ? 0.2 : -0.5, 1.2), 0.0, 0.95) * (set_index == 2 ? 0.2 : 1);
  const auto& shapes = shape_sets_[set_index];
  const Index object_count =
      !is_room && sampler.sample_bernoulli(0.8) ? sampler.sample_int(2, 5) : sampler.sample_int(6, 14);
  GeneratedScene scene{.meshes = arrange_objects(shapes, object_count, contact_probability, sampler.derive_stream())};

  const double elevation = is_room                          ? sampler.sample_uniform(0.1, 0.35)
                           : sampler.sample_bernoulli(0.75) ? sampler.sample_uniform(0.35, 1)
                                                            : sampler.sample_uniform(1, 1.55);
  const double distance = sampler.sample_uniform(0.65, 1.1);
  const Eigen::Isometry3d camera =
      Eigen::Translation3d(0, 0.04, distance) * Eigen::AngleAxisd(std::numbers::pi + elevation, Point::UnitX());
  for (TriangleMesh& mesh : scene.meshes) {
    for (Point& vertex : mesh.vertices.points) vertex = camera * vertex;
  }
  Frame frame{sampler.sample_bernoulli(0.85) ? sampler.sample_uniform(430, 680) : sampler.sample_uniform(220, 430)};
  constexpr double kWallDistance = 0.36;  // from the center of the table
  const Point up = camera.linear() * Point::UnitY(), forward = camera.linear() * -Point::UnitZ();
  for (int index = 0; index < Frame::kPixelCount; ++index) {
    double inverse_depth = up.dot(frame.get_ray(index)) / up.dot(camera.translation());
    if (is_room)
      inverse_depth = std::max(inverse_depth,
                               forward.dot(frame.get_ray(index)) / (forward.dot(camera.translation()) + kWallDistance));
    frame.inverse_depths[index] = static_cast<float>(std::max(inverse_depth, 0.0));
    frame.labels[index] = inverse_depth > 1 / (distance + 0.7) ? 0 : -1;
  }
  std::vector<TriangleMesh> opaque_meshes;
  opaque_meshes.reserve(scene.meshes.size());
  for (const TriangleMesh& mesh : scene.meshes)
    opaque_meshes.push_back(sampler.sample_bernoulli(0.06) ? remove_band(mesh, up, sampler) : mesh);
  render_meshes(frame, opaque_meshes, sampler.sample_uniform(0.03, 0.22));

  const bool is_stereo = sampler.sample_bernoulli(0.7);
  if (is_stereo) {
    cast_shadows(frame, sampler.sample_uniform(0.02, 0.08));
    jitter_pixels(frame, sampler);
    if (sampler.sample_bernoulli(0.3)) add_artifacts(frame, sampler);
    const int radius = sampler.sample_int(0, 3);
    blur_depths(frame, radius, static_cast<float>(sampler.sample_log_uniform(0.015, 0.12)));
  }
  const double white_noise = sampler.sample_uniform(0, is_stereo ? 0.001 : 0.002),
               smooth_noise = is_stereo ? sampler.sample_uniform(0.0002, 0.0022) : 0;
  const std::vector<float> field = sample_smooth_field(sampler.sample_int(3, 10), sampler);
  for (int index = 0; index < Frame::kPixelCount; ++index) {
    if (frame.labels[index] < 0 || frame.inverse_depths[index] <= 0) continue;
    const double depth = 1 / frame.inverse_depths[index];
    const double error = white_noise * sampler.sample_offset().x() + smooth_noise * field[index] * depth * depth;
    scene.points.push_back(frame.get_ray(index) * (std::rint(1000 * (depth + error)) / 1000));
    scene.labels.push_back(frame.labels[index]);
  }
  return scene;
}

}  // namespace camfgp
