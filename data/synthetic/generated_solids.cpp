#include "camfgp/data/synthetic/generated_solids.h"

#include <algorithm>

#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/data/synthetic/household_families.h"

namespace camfgp {
namespace {

struct HouseholdFamily {
  std::string_view name;
  void (*add_shape)(const shapes::SolidBuilder&, RandomSampler&);
  int percentage;
  /// The probabilities of resting on the base and of lying on the flat side. Otherwise the shape settles from a random
  /// orientation.
  double upright_probability, flat_probability;
};

constexpr auto kHouseholdFamilies = std::to_array<HouseholdFamily>({
    {"box", shapes::add_carton, 14, 0.4, 0.4},
    {"can", shapes::add_tin, 11, 0.75, 0.15},
    {"bottle", shapes::add_closed_bottle, 11, 0.8, 0.2},
    {"cup", shapes::add_cup, 8, 0.85, 0},
    {"dish", shapes::add_dish, 6, 0.9, 0},
    {"pitcher", shapes::add_pitcher, 2, 0.9, 0.1},
    {"hammer", shapes::add_hammer, 2, 0, 1},
    {"straight_tool", shapes::add_straight_tool, 4, 0, 1},
    {"utensil", shapes::add_utensil, 3, 0, 1},
    {"hinged_tool", shapes::add_hinged_tool, 4, 0, 1},
    {"power_tool", shapes::add_power_tool, 3, 0.3, 0.7},
    {"fruit", shapes::add_fruit, 9, 0.4, 0.4},
    {"long_fruit", shapes::add_long_fruit, 3, 0, 1},
    {"lump", shapes::add_lump, 3, 0, 0.8},
    {"bent_part", shapes::add_bent_part, 3, 0, 0.9},
    {"block", shapes::add_block, 3, 0.7, 0.1},
    {"toy", shapes::add_toy_animal, 2, 0.7, 0.2},
    {"assembly", shapes::add_assembly, 9, 0.2, 0.5},
});
static_assert(std::ranges::fold_left(kHouseholdFamilies, 0, [](int sum, const HouseholdFamily& family) {
                return sum + family.percentage;
              }) == 100);

constexpr Index kPoseCount = 4;

const HouseholdFamily& get_household_family(Index shape_index) {
  // A stride that is coprime to 100 mixes the families among the first few shapes.
  Index percentile = (shape_index - shape_index / 3) * 37 % 100;
  const HouseholdFamily* family = kHouseholdFamilies.data();
  for (; percentile >= family->percentage; ++family) percentile -= family->percentage;
  return *family;
}

/// Returns the surface as an indexed mesh in the unit sphere.
TriangleMesh make_normalized_mesh(const TriangleMesh& surface) {
  TriangleMesh mesh = merge_duplicate_vertices(surface);
  mesh.vertices.points = compute_box_centered_sphere(mesh.vertices.points).normalize_points(mesh.vertices.points);
  return mesh;
}

/// Returns the up direction near `up` at which the center is lowest above the support plane, by a random descent.
Point find_resting_pose(const Points& vertices, const Point& center, Point up, RandomSampler& sampler) {
  constexpr int kStepCount = 80;
  const auto compute_height = [&](const Point& direction) {
    double min_height = INFINITY;
    for (const Point& vertex : vertices) min_height = std::min(min_height, vertex.dot(direction));
    return center.dot(direction) - min_height;
  };
  double height = compute_height(up), step_size = 0.25;
  for (int step = 0; step < kStepCount; ++step) {
    const Point perturbed_up = up + sampler.sample_offset() * step_size, candidate = perturbed_up / perturbed_up.norm();
    const double candidate_height = compute_height(candidate);
    step_size *= 0.955;
    if (candidate_height >= height) continue;
    up = candidate;
    height = candidate_height;
  }
  return up;
}

SolidShape generate_household_shape(const HouseholdFamily& family, Random random) {
  TriangleMesh surface;
  RandomSampler sampler(random);
  family.add_shape(shapes::SolidBuilder(surface), sampler);
  TriangleMesh mesh = make_normalized_mesh(surface);
  const Point center = compute_bounding_sphere(sample_faces(mesh, 256, sampler.derive_stream())).center;
  Points up_directions(kPoseCount, {0, 1, 0});
  for (Point& up : up_directions) {
    const double pose_sample = sampler.sample_uniform(0, 1) - family.upright_probability;
    if (pose_sample < 0) continue;
    up = pose_sample < family.flat_probability ? Point{0, 0, sampler.sample_bernoulli(0.7) ? 1.0 : -1.0}
                                               : sampler.sample_direction();
    up = find_resting_pose(mesh.vertices.points, center, up, sampler);
  }
  return SolidShape(std::move(mesh), std::move(up_directions));
}

}  // namespace

bool is_household_shape(Index shape_index) { return shape_index % 3 != 2; }

std::string get_solid_category(Index shape_index) {
  return is_household_shape(shape_index) ? std::string(get_household_family(shape_index).name)
                                         : get_generated_category(shape_index / 3);
}

SolidShape generate_solid(Index shape_index, Random random) {
  if (is_household_shape(shape_index)) return generate_household_shape(get_household_family(shape_index), random);
  return SolidShape(make_normalized_mesh(generate_surface(shape_index / 3, random, TubeEnds::closed)));
}

}  // namespace camfgp
