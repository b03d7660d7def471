#ifdef CAMFGP_HAS_TINYGLTF
#include "camfgp/data/io/gltf/gltf_deformation.h"

#include <algorithm>
#include <format>
#include <map>
#include <string>

namespace camfgp {
namespace {

/// Returns no elements if the attribute is absent.
AccessorData read_vertex_attribute(const tinygltf::Model& model, const std::map<std::string, int>& attributes,
                                   const std::string& name, Index component_count, Index vertex_count) {
  if (!attributes.contains(name)) return {};
  AccessorData elements = read_accessor(model, attributes.at(name), component_count);
  require(elements.element_count == vertex_count,
          "a morph target or skin has {} {} values for {} vertices; export the file again", elements.element_count,
          name, vertex_count);
  return elements;
}

std::vector<Eigen::Affine3d> compute_joint_transforms(const tinygltf::Model& model, const tinygltf::Skin& skin,
                                                      const std::vector<Eigen::Affine3d>& node_transforms) {
  const AccessorData inverse_bind_matrices =
      skin.inverseBindMatrices >= 0 ? read_accessor(model, skin.inverseBindMatrices, 16) : AccessorData();
  std::vector<Eigen::Affine3d> transforms;
  for (Index i = 0; const int node_index : skin.joints) {
    Eigen::Affine3d& transform = transforms.emplace_back(get_checked_item(node_transforms, node_index, "node"));
    if (i < inverse_bind_matrices.element_count)
      transform =
          transform * Eigen::Affine3d(Eigen::Map<const Eigen::Matrix4d>(inverse_bind_matrices[i++]).topRows<3>());
  }
  return transforms;
}

}  // namespace

void apply_morph_targets(const tinygltf::Model& model, const tinygltf::Primitive& primitive,
                         std::span<const double> weights, PointCloud& vertices) {
  const Index vertex_count = std::ssize(vertices.points);
  for (std::size_t target = 0; target < std::min(weights.size(), primitive.targets.size()); ++target) {
    const double weight = weights[target];
    if (weight == 0) continue;
    const AccessorData offsets = read_vertex_attribute(model, primitive.targets[target], "POSITION", 3, vertex_count);
    for (Index i = 0; i < offsets.element_count; ++i) vertices.points[i] += weight * Point::Map(offsets[i]);
    if (!vertices.has_attribute(kNormals)) continue;
    const std::span<Normal> normals = vertices.ensure_attribute(kNormals);
    const AccessorData normal_offsets =
        read_vertex_attribute(model, primitive.targets[target], "NORMAL", 3, vertex_count);
    for (Index i = 0; i < normal_offsets.element_count; ++i)
      Eigen::Vector3f::Map(normals[i].data()) += (weight * Point::Map(normal_offsets[i])).cast<float>();
  }
}

void apply_skin(const tinygltf::Model& model, const tinygltf::Primitive& primitive, const tinygltf::Skin& skin,
                const std::vector<Eigen::Affine3d>& node_transforms, PointCloud& vertices) {
  using Matrix = Eigen::Matrix<double, 3, 4>;
  const std::vector<Eigen::Affine3d> joint_transforms = compute_joint_transforms(model, skin, node_transforms);
  const Index vertex_count = std::ssize(vertices.points);
  std::vector<Matrix> matrices(vertex_count, Matrix::Zero());
  std::vector<double> weight_sums(vertex_count);
  for (int set = 0; primitive.attributes.contains(std::format("JOINTS_{}", set)); ++set) {
    const AccessorData joints = read_vertex_attribute(model, primitive.attributes, std::format("JOINTS_{}", set), 4,
                                                      vertex_count),
                       weights = read_vertex_attribute(model, primitive.attributes, std::format("WEIGHTS_{}", set), 4,
                                                       vertex_count);
    for (Index i = 0; i < weights.element_count; ++i) {
      for (int influence = 0; influence < 4; ++influence) {
        const double weight = weights[i][influence], joint = joints[i][influence];
        if (weight == 0) continue;
        require(joint >= 0 && joint < static_cast<double>(joint_transforms.size()),
                "a vertex uses joint {} of a skin with {}; export the file again", joint, joint_transforms.size());
        matrices[i] += weight * joint_transforms[static_cast<std::size_t>(joint)].affine();
        weight_sums[i] += weight;
      }
    }
  }
  const std::span<Normal> normals =
      vertices.has_attribute(kNormals) ? vertices.ensure_attribute(kNormals) : std::span<Normal>();
  for (Index i = 0; i < vertex_count; ++i) {
    require(weight_sums[i] > 0,
            "vertex {} of a mesh with a skin has no joint weights; export the mesh without its skin", i);
    const Matrix matrix = matrices[i] / weight_sums[i];
    const Point position = matrix.leftCols<3>() * vertices.points[i] + matrix.col(3);
    vertices.points[i] = position;
    if (!normals.empty()) transform_normal(Eigen::Matrix3d(matrix.leftCols<3>()).inverse().transpose(), normals[i]);
  }
}

void transform_normal(const Eigen::Matrix3d& matrix, Normal& normal) {
  const Point direction = matrix * Point(normal[0], normal[1], normal[2]);
  Eigen::Vector3f::Map(normal.data()) = (direction / direction.norm()).cast<float>();
}

}  // namespace camfgp
#endif
