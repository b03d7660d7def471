// Poses a glTF primitive's vertices with its morph targets and its skin. Animations are not applied.
#pragma once

#include <Eigen/Geometry>
#include <span>
#include <vector>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/io/gltf/gltf_accessors.h"

namespace camfgp {

/// Adds each of the primitive's morph targets, times its weight, to `vertices`.
void apply_morph_targets(const tinygltf::Model& model, const tinygltf::Primitive& primitive,
                         std::span<const double> weights, PointCloud& vertices);

/// Moves `vertices` into the scene's coordinates. `node_transforms` has the transform of each node in the scene.
void apply_skin(const tinygltf::Model& model, const tinygltf::Primitive& primitive, const tinygltf::Skin& skin,
                const std::vector<Eigen::Affine3d>& node_transforms, PointCloud& vertices);

/// `matrix` is the inverse transpose of the transform of the points.
void transform_normal(const Eigen::Matrix3d& matrix, Normal& normal);

}  // namespace camfgp
