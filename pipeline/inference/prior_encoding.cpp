#include "camfgp/pipeline/inference/prior_encoding.h"

#include <algorithm>

#include "camfgp/models/camfgp/priors.h"

namespace camfgp {
namespace {

/// A sensor closer to the origin than this, in units of the scan's radius, is encoded as if it were at this distance.
constexpr double kMinViewpointDistance = 0.5;
constexpr double kMinHalfExtent = 0.01;

/// Fills the matrix. The columns of the features are a part of the model format: trained weights depend on them.
class PriorMatrix {
 public:
  void set_viewpoint(const Point& viewpoint) {
    const double distance = viewpoint.norm();
    const Point forward = distance > 0 ? viewpoint / -distance : Point{0, 0, 1};
    const double inverse_distance = 1 / std::max(distance, kMinViewpointDistance);
    set_affine(0, {forward, 0}, 0.5);
    set_flag(13);
    set_global(0, forward);
    get_entry(PriorLayout::kGlobalRow, 3) = static_cast<float>(inverse_distance);

    const Eigen::Matrix3d basis = make_up_rotation(forward);
    const std::array<Point, 3> camera_axes{basis.row(2), basis.row(0), forward};
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        get_entry(PriorLayout::kCameraRow + row, column) =
            static_cast<float>(camera_axes[column][row] - (row == column ? 1 : 0));
      }
    }
    get_entry(PriorLayout::kCameraRow, PriorLayout::kHasViewpointColumn) = 1;
    get_entry(PriorLayout::kCameraRow, PriorLayout::kInverseDistanceColumn) = static_cast<float>(inverse_distance);
  }

  void set_support_plane(const Plane& plane) {
    set_affine(1, plane, 0.5);
    set_affine(2, plane, 3);
    set_affine(3, plane, 20);
    set_flag(14);
    set_global(4, plane.normal);
    get_entry(PriorLayout::kGlobalRow, 7) = static_cast<float>(plane.offset);
  }

  /// Each coordinate axis is matched to the most nearly parallel box axis, so the order of the box's axes does not
  /// matter.
  void set_bounding_box(const OrientedBoundingBox& box) {
    std::array order{0, 1, 2};
    Point half_extents = Point::Zero();
    for (int axis = 0; axis < 3; ++axis) {
      const auto get_alignment = [&](int index) { return std::abs(box.axes.row(index)[axis]); };
      std::iter_swap(order.begin() + axis,
                     std::ranges::max_element(order.begin() + axis, order.end(), {}, get_alignment));
      const Point box_axis = box.axes.row(order[axis]);
      const Point direction = box_axis * std::copysign(1.0, box_axis[axis]);
      const double center = direction.dot(box.center);
      half_extents[axis] = std::max(box.half_extents[order[axis]], kMinHalfExtent);
      set_affine(4 + axis, {direction, half_extents[axis] - center}, 8);
      set_affine(7 + axis, {direction * -1, half_extents[axis] + center}, 8);
      set_affine(10 + axis, {direction, -center}, 0.7 / half_extents[axis]);
    }
    set_flag(15);
    set_global(8, box.center);
    set_global(11, half_extents);
  }

  Tensor to_tensor() const {
    return Tensor::from_vector(values_, {1, PriorLayout::kRowCount, PriorLayout::kColumnCount});
  }

 private:
  float& get_entry(Index row, Index column) { return values_[row * PriorLayout::kColumnCount + column]; }

  /// The feature in `column` is tanh(scale * signed distance from the plane).
  void set_affine(Index column, const Plane& plane, double scale) {
    for (int axis = 0; axis < 3; ++axis) {
      get_entry(PriorLayout::kAffineRow + axis, column) = static_cast<float>(scale * plane.normal[axis]);
    }
    get_entry(PriorLayout::kAffineRow + 3, column) = static_cast<float>(scale * plane.offset);
  }

  void set_flag(Index column) { get_entry(PriorLayout::kAffineRow + 3, column) = 1; }

  void set_global(Index first_column, const Point& vector) {
    for (int axis = 0; axis < 3; ++axis) {
      get_entry(PriorLayout::kGlobalRow, first_column + axis) = static_cast<float>(vector[axis]);
    }
  }

  std::vector<float> values_ = std::vector<float>(PriorLayout::kRowCount * PriorLayout::kColumnCount);
};

}  // namespace

Tensor encode_priors(const ScanPriors& normalized_priors) {
  PriorMatrix matrix;
  if (normalized_priors.viewpoint) matrix.set_viewpoint(*normalized_priors.viewpoint);
  if (normalized_priors.support_plane) matrix.set_support_plane(*normalized_priors.support_plane);
  if (normalized_priors.bounding_box) matrix.set_bounding_box(*normalized_priors.bounding_box);
  return matrix.to_tensor();
}

}  // namespace camfgp
