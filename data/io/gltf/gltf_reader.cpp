// glTF and GLB: reads every mesh of the default scene, transformed by its nodes.
#include "camfgp/data/io/codecs.h"

#ifdef CAMFGP_HAS_TINYGLTF
#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "camfgp/data/geometry/point.h"
#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/data/io/gltf/gltf_deformation.h"
#include "camfgp/data/io/gltf/srgb.h"

namespace camfgp {
namespace {

Point load_point(const double* values) { return {values[0], values[1], values[2]}; }

/// Scales, rotates by a quaternion (x, y, z, w), and translates. Each argument may be null.
Eigen::Affine3d compute_transform(const double* scale, const double* rotation, const double* translation) {
  Eigen::Affine3d transform = Eigen::Affine3d::Identity();
  if (rotation) {
    // Avoids normalized(), which would accept a zero quaternion as the identity.
    const Eigen::Map<const Eigen::Vector4d> coefficients(rotation);
    transform.linear() = Eigen::Quaterniond(coefficients / coefficients.norm()).toRotationMatrix();
  }
  if (scale) transform.scale(load_point(scale));
  if (translation) transform.translation() = load_point(translation);
  return transform;
}

Eigen::Affine3d compute_transform(const tinygltf::Node& node) {
  const auto get_optional_values = [](const std::vector<double>& values, std::size_t size) {
    require(values.empty() || values.size() == size, "a node's transform has {} numbers, not {}; export the file again",
            values.size(), size);
    return values.empty() ? nullptr : values.data();
  };
  if (const double* matrix = get_optional_values(node.matrix, 16)) {
    return Eigen::Affine3d(Eigen::Map<const Eigen::Matrix4d>(matrix).topRows<3>());
  }
  return compute_transform(get_optional_values(node.scale, 3), get_optional_values(node.rotation, 4),
                           get_optional_values(node.translation, 3));
}

/// A node that draws a mesh: once, or for each of its EXT_mesh_gpu_instancing instances.
struct MeshReference {
  Eigen::Affine3d transform = Eigen::Affine3d::Identity();
  /// The accessors of the instances' scales, rotations and translations.
  std::array<std::optional<int>, 3> accessors;
  Index instance_count = 1;
};

MeshReference make_mesh_reference(const tinygltf::Model& model, const tinygltf::Node& node,
                                  const Eigen::Affine3d& transform) {
  const auto extension = node.extensions.find("EXT_mesh_gpu_instancing");
  if (extension == node.extensions.end() || !extension->second.Has("attributes")) return {transform};
  const tinygltf::Value& attributes = extension->second.Get("attributes");
  MeshReference reference{.transform = transform, .instance_count = 0};
  for (std::size_t i = 0; const char* name : {"SCALE", "ROTATION", "TRANSLATION"}) {
    std::optional<int>& accessor = reference.accessors[i++];
    if (!attributes.Has(name)) continue;
    accessor = attributes.Get(name).IsInt() ? attributes.Get(name).Get<int>() : -1;
    reference.instance_count = std::max(reference.instance_count, get_element_count(model, *accessor));
  }
  return reference;
}

std::vector<Eigen::Affine3d> compute_instance_transforms(const tinygltf::Model& model,
                                                         const std::vector<MeshReference>& references) {
  std::vector<Eigen::Affine3d> transforms;
  for (const MeshReference& reference : references) {
    const auto read_attribute = [&](int attribute_index, Index component_count) {
      return reference.accessors[attribute_index]
                 ? read_accessor(model, *reference.accessors[attribute_index], component_count)
                 : AccessorData();
    };
    const AccessorData scales = read_attribute(0, 3), rotations = read_attribute(1, 4),
                       translations = read_attribute(2, 3);
    for (Index i = 0; i < reference.instance_count; ++i) {
      const auto get_element = [&](const AccessorData& elements) {
        return i < elements.element_count ? elements[i] : nullptr;
      };
      transforms.push_back(reference.transform *
                           compute_transform(get_element(scales), get_element(rotations), get_element(translations)));
    }
  }
  return transforms;
}

std::vector<int> find_root_nodes(const tinygltf::Model& model) {
  if (!model.scenes.empty()) return get_checked_item(model.scenes, std::max(model.defaultScene, 0), "scene").nodes;
  std::set<int> children;
  for (const tinygltf::Node& node : model.nodes) children.insert(node.children.begin(), node.children.end());
  std::vector<int> roots(model.nodes.size());
  std::ranges::iota(roots, 0);
  std::erase_if(roots, [&](int node) { return children.contains(node); });
  return roots;
}

/// A mesh in one pose.
struct PosedMesh {
  int mesh_index = 0, skin_index = -1;
  /// The morph weights of a node, which replace the mesh's.
  std::vector<double> weights;

  bool operator<(const PosedMesh& other) const {
    return std::tie(mesh_index, skin_index, weights) < std::tie(other.mesh_index, other.skin_index, other.weights);
  }
};

struct SceneGraph {
  std::map<PosedMesh, std::vector<MeshReference>> references;
  /// From each node's coordinates to the scene's.
  std::vector<Eigen::Affine3d> node_transforms;
};

/// A file without nodes is a library of meshes, each with the identity transform.
SceneGraph traverse_scene(const tinygltf::Model& model) {
  SceneGraph graph{.node_transforms = std::vector(model.nodes.size(), Eigen::Affine3d::Identity())};
  for (int mesh_index = 0; model.nodes.empty() && mesh_index < std::ssize(model.meshes); ++mesh_index)
    graph.references[{mesh_index}].emplace_back();
  std::vector<std::pair<int, Eigen::Affine3d>> node_queue;
  for (const int root : find_root_nodes(model)) node_queue.emplace_back(root, Eigen::Affine3d::Identity());
  for (std::size_t i = 0; i < node_queue.size(); ++i) {
    require(node_queue.size() <= model.nodes.size(),
            "the scene uses a node twice, or one that is missing; export the file again");
    const tinygltf::Node& node = get_checked_item(model.nodes, node_queue[i].first, "node");
    const Eigen::Affine3d transform = node_queue[i].second * compute_transform(node);
    graph.node_transforms[node_queue[i].first] = transform;
    for (const int child : node.children) node_queue.emplace_back(child, transform);
    if (node.mesh < 0) continue;
    // A skinned mesh is positioned by its joints alone.
    graph.references[{node.mesh, node.skin, node.weights}].push_back(
        make_mesh_reference(model, node, node.skin >= 0 ? Eigen::Affine3d::Identity() : transform));
  }
  return graph;
}

bool is_supported_primitive(const tinygltf::Primitive& primitive) {
  const bool is_lines = primitive.mode >= TINYGLTF_MODE_LINE && primitive.mode <= TINYGLTF_MODE_LINE_STRIP;
  return !is_lines && primitive.attributes.contains("POSITION");
}

/// Returns an upper bound on the primitive's point and face count. An empty primitive counts as 1, because instancing
/// it takes time.
Index compute_primitive_size(const tinygltf::Model& model, const tinygltf::Primitive& primitive) {
  const Index vertex_count = get_element_count(model, primitive.attributes.at("POSITION"));
  const Index index_count = primitive.indices >= 0 ? get_element_count(model, primitive.indices) : vertex_count;
  const Index face_count = primitive.mode == TINYGLTF_MODE_TRIANGLES ? index_count / 3 : index_count;
  return std::max<Index>(
      1, std::min(vertex_count, index_count) + (primitive.mode == TINYGLTF_MODE_POINTS ? 0 : face_count));
}

void require_within_limits(const tinygltf::Model& model, const SceneGraph& graph) {
  double total_instance_count = 0, scene_size = 0, deformation_size = 0;
  for (const auto& [pose, references] : graph.references) {
    double instance_count = 0;
    for (const MeshReference& reference : references) instance_count += static_cast<double>(reference.instance_count);
    total_instance_count += instance_count;
    const tinygltf::Mesh& mesh = get_checked_item(model.meshes, pose.mesh_index, "mesh");
    const auto target_count = static_cast<double>(std::ranges::count_if(
        pose.weights.empty() ? mesh.weights : pose.weights, [](double weight) { return weight != 0; }));
    const std::size_t joint_count =
        pose.skin_index < 0 ? 0 : get_checked_item(model.skins, pose.skin_index, "skin").joints.size();
    for (const tinygltf::Primitive& primitive : mesh.primitives) {
      if (!is_supported_primitive(primitive)) continue;
      scene_size += instance_count * static_cast<double>(compute_primitive_size(model, primitive));
      const double pass_count =
          target_count + (pose.skin_index < 0 ? 0 : static_cast<double>(primitive.attributes.size()));
      deformation_size +=
          pass_count * static_cast<double>(get_element_count(model, primitive.attributes.at("POSITION"))) +
          static_cast<double>(joint_count);
    }
  }
  require_at_most(limit::kMaxSceneSize, deformation_size, "morph offsets and joint weights");
  require_at_most(limit::kMaxInstanceCount, total_instance_count, "instances");
  require_at_most(limit::kMaxSceneSize, scene_size, "points and faces");
}

PointCloud read_vertices(const tinygltf::Model& model, const std::map<std::string, int>& attributes) {
  PointCloud cloud;
  const AccessorData positions = read_accessor(model, attributes.at("POSITION"), 3);
  const auto read_attribute = [&](const std::string& name, Index component_count = 3) {
    const AccessorData elements =
        attributes.contains(name) ? read_accessor(model, attributes.at(name), component_count) : AccessorData();
    return elements.element_count == positions.element_count ? elements : AccessorData();
  };
  const AccessorData normals = read_attribute("NORMAL"), colors = read_attribute("COLOR_0");
  const AccessorData added_flags = read_attribute("_ADDED", 1), confidences = read_attribute("_CONFIDENCE", 1);
  for (Index i = 0; i < positions.element_count; ++i) cloud.points.push_back(load_point(positions[i]));
  const auto convert_attribute = [&](auto key, const AccessorData& elements, const auto& convert_value) {
    if (elements.element_count == 0) return;
    const auto values = cloud.ensure_attribute(key);
    for (Index i = 0; i < elements.element_count; ++i) convert_value(elements[i], values[i]);
  };
  convert_attribute(kAddedFlags, added_flags,
                    [](const double* value, std::uint8_t& flag) { flag = *value > 0 ? 1 : 0; });
  convert_attribute(kConfidences, confidences,
                    [](const double* value, float& confidence) { confidence = static_cast<float>(*value); });
  convert_attribute(kNormals, normals,
                    [](const double* values, Normal& normal) { std::copy_n(values, 3, normal.begin()); });
  convert_attribute(kColors, colors, [&](const double* values, Color& color) {
    color = {0, 0, 0, 255};
    for (Index channel = 0; channel < std::min<Index>(colors.component_count, 4); ++channel)
      color[channel] = round_to_uint8(255 * (channel < 3 ? convert_linear_to_srgb(values[channel]) : values[channel]));
  });
  return cloud;
}

std::vector<Face> assemble_faces(const std::vector<std::uint32_t>& vertex_indices, int mode) {
  std::vector<Face> faces;
  for (std::size_t i = 2; mode != TINYGLTF_MODE_POINTS && i < vertex_indices.size();
       i += mode == TINYGLTF_MODE_TRIANGLES ? 3 : 1) {
    Face& face = faces.emplace_back(
        Face{vertex_indices[mode == TINYGLTF_MODE_TRIANGLE_FAN ? 0 : i - 2], vertex_indices[i - 1], vertex_indices[i]});
    if (mode == TINYGLTF_MODE_TRIANGLE_STRIP && i % 2 == 1) std::swap(face[0], face[1]);
  }
  return faces;
}

/// Returns only the vertices that the primitive references, because primitives may share a vertex list.
TriangleMesh read_primitive(const tinygltf::Model& model, const tinygltf::Primitive& primitive, const PosedMesh& pose,
                            const SceneGraph& graph) {
  PointCloud vertices = read_vertices(model, primitive.attributes);
  apply_morph_targets(model, primitive, pose.weights.empty() ? model.meshes[pose.mesh_index].weights : pose.weights,
                      vertices);
  if (pose.skin_index >= 0) apply_skin(model, primitive, model.skins[pose.skin_index], graph.node_transforms, vertices);
  std::vector<Index> source_indices(vertices.points.size());
  std::ranges::iota(source_indices, 0);
  if (primitive.indices >= 0) {
    source_indices.clear();
    for (const double index : read_accessor(model, primitive.indices, 1).values) {
      require(index >= 0 && index < static_cast<double>(vertices.points.size()),
              "a mesh uses vertex {} of {}; export the file again", index, vertices.points.size());
      source_indices.push_back(static_cast<Index>(index));
    }
  }
  std::vector<bool> is_used(vertices.points.size());
  for (const Index vertex : source_indices) is_used[vertex] = true;
  std::vector<Index> used_indices;
  std::vector<std::uint32_t> new_indices(is_used.size()), vertex_indices(source_indices.size());
  for (Index vertex = 0; vertex < std::ssize(is_used); ++vertex) {
    new_indices[vertex] = used_indices.size();
    if (is_used[vertex]) used_indices.push_back(vertex);
  }
  std::ranges::transform(source_indices, vertex_indices.begin(), [&](Index vertex) { return new_indices[vertex]; });
  return {select_by_index(vertices, used_indices), assemble_faces(vertex_indices, primitive.mode)};
}

/// Of the attributes that only some parts have, the scene keeps the colors, and adds the others to `unread_names`.
void append_transformed(TriangleMesh& scene, TriangleMesh part, const Eigen::Affine3d& transform,
                        std::set<std::string>& unread_names) {
  PointCloud& vertices = part.vertices;
  if (vertices.points.empty()) return;
  for (Point& point : vertices.points) point = transform * point;
  if (vertices.has_attribute(kNormals)) {
    const Eigen::Matrix3d normal_matrix = transform.linear().inverse().transpose();
    for (Normal& normal : vertices.ensure_attribute(kNormals)) transform_normal(normal_matrix, normal);
  }
  if (transform.linear().determinant() < 0) {
    for (Face& face : part.triangles) std::swap(face[1], face[2]);
  }
  if (scene.vertices.points.empty()) {
    scene = std::move(part);
    return;
  }
  for (const auto& [cloud, other] : {std::pair(&scene.vertices, &vertices), std::pair(&vertices, &scene.vertices)}) {
    // glTF's default vertex color is white.
    if (other->has_attribute(kColors) && !cloud->has_attribute(kColors))
      std::ranges::fill(cloud->ensure_attribute(kColors), Color{255, 255, 255, 255});
    std::erase_if(cloud->attributes, [&](const auto& entry) {
      const bool is_partial = entry.first != kColors.name && !other->attributes.contains(entry.first);
      if (is_partial) unread_names.insert(entry.first);
      return is_partial;
    });
  }
  append_mesh(scene, part);
}

std::set<std::string> list_unread_names(const tinygltf::Model& model, const SceneGraph& graph) {
  std::set<std::string> names;
  if (!model.materials.empty()) names.emplace("materials");
  if (!model.animations.empty()) names.emplace("animations");
  if (model.scenes.size() > 1) names.emplace("other scenes");
  for (const PosedMesh& pose : std::views::keys(graph.references)) {
    for (const tinygltf::Primitive& primitive : model.meshes[pose.mesh_index].primitives) {
      if (!is_supported_primitive(primitive)) names.emplace("lines");
      if (!primitive.targets.empty()) names.emplace("morph targets");
      for (const std::string& name : std::views::keys(primitive.attributes)) {
        if (!is_in_list(name, "POSITION NORMAL COLOR_0 _ADDED _CONFIDENCE")) names.insert(sanitize_name(name));
      }
    }
  }
  return names;
}

}  // namespace

Geometry read_gltf(MappedFile& source) {
  const tinygltf::Model model = load_gltf(source);
  const SceneGraph graph = traverse_scene(model);
  require_within_limits(model, graph);
  std::set<std::string> unread_names = list_unread_names(model, graph);
  Geometry scene;
  for (const auto& [pose, references] : graph.references) {
    const std::vector<Eigen::Affine3d> transforms = compute_instance_transforms(model, references);
    for (const tinygltf::Primitive& primitive : model.meshes[pose.mesh_index].primitives) {
      if (!is_supported_primitive(primitive)) continue;
      TriangleMesh part = read_primitive(model, primitive, pose, graph);
      if (transforms.empty()) continue;
      for (const Eigen::Affine3d& transform : std::span(transforms).first(transforms.size() - 1))
        append_transformed(scene.mesh, part, transform, unread_names);
      append_transformed(scene.mesh, std::move(part), transforms.back(), unread_names);
    }
  }
  scene.metadata.unread_names.assign_range(unread_names);
  return scene;
}

}  // namespace camfgp
#else

camfgp::Geometry camfgp::read_gltf(MappedFile& /*source*/) {
  throw_error("this build cannot read glTF; export the mesh as OBJ, PLY or STL, or build with tinygltf");
}

#endif
