#include "camfgp/data/synthetic/generated_shapes.h"

#include <algorithm>

#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/synthetic/families.h"

namespace camfgp {
namespace {

struct Family {
  std::string_view name;
  shapes::ShapeGenerator add_shape;
};

/// A family that is listed twice is generated twice as often.
constexpr auto kFamilies = std::to_array<Family>({{"chair", shapes::add_chair},
                                                  {"table", shapes::add_table},
                                                  {"lamp", shapes::add_lamp},
                                                  {"aircraft", shapes::add_aircraft},
                                                  {"container", shapes::add_container},
                                                  {"car", shapes::add_car},
                                                  {"sofa", shapes::add_sofa},
                                                  {"cabinet", shapes::add_cabinet},
                                                  {"boat", shapes::add_boat},
                                                  {"part", shapes::add_part},
                                                  {"figure", shapes::add_figure},
                                                  {"chair", shapes::add_chair},
                                                  {"table", shapes::add_table},
                                                  {"lamp", shapes::add_lamp},
                                                  {"aircraft", shapes::add_aircraft},
                                                  {"container", shapes::add_container},
                                                  {"car", shapes::add_car},
                                                  {"sofa", shapes::add_sofa},
                                                  {"cabinet", shapes::add_cabinet},
                                                  {"boat", shapes::add_boat},
                                                  {"bed", shapes::add_bed},
                                                  {"cycle", shapes::add_cycle}});

const Family& get_family(Index shape_index) {
  return kFamilies[static_cast<std::size_t>(shape_index) % kFamilies.size()];
}

}  // namespace

std::string get_generated_category(Index shape_index) { return std::string(get_family(shape_index).name); }

TriangleMesh generate_surface(Index shape_index, Random random, TubeEnds tube_ends) {
  TriangleMesh surface;
  shapes::ParameterSampler sampler(random.derive_stream("proportions"));
  get_family(shape_index).add_shape(shapes::SolidBuilder(surface, tube_ends == TubeEnds::closed), sampler);
  return surface;
}

Points generate_shape_points(Index shape_index, Index point_count, Random random) {
  const Points cloud = sample_faces(generate_surface(shape_index, random), point_count, random.derive_stream("points"));
  return compute_bounding_sphere(cloud).normalize_points(cloud);
}

}  // namespace camfgp
