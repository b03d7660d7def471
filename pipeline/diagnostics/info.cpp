#include "camfgp/pipeline/diagnostics/info.h"

#include <algorithm>

#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

std::vector<CloudInfo> describe_file(const Path& file, const InputOptions& options) {
  std::vector<CloudInfo> infos;
  for (const NamedCloud& object : read_objects(file, options)) {
    const Geometry& cloud = object.cloud;
    CloudInfo info{object.name, std::ssize(cloud.get_points()), cloud.dropped_count, std::ssize(cloud.mesh.triangles),
                   compute_area(cloud.mesh)};
    if (info.point_count > 0) std::tie(info.min, info.max) = compute_bounding_box(cloud.get_points());
    for (const auto& [name, values] : cloud.get_cloud().attributes) info.attribute_names.push_back(name);
    info.added_count = std::ranges::count(cloud.get_cloud().get_attribute(kAddedFlags), 1);
    info.withheld_count = cloud.metadata.withheld_count;
    infos.push_back(std::move(info));
  }
  return infos;
}

bool is_model_path(const Path& file) { return file == kPretrainedModelName || file.extension() == ".safetensors"; }

}  // namespace camfgp
