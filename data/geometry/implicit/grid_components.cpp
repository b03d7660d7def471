#include "camfgp/data/geometry/implicit/grid_components.h"

#include <cstdint>

namespace camfgp {
namespace {

constexpr double kMinScanFraction = 0.01, kMinVolumeFraction = 0.2;
constexpr Index kMinPartPointCount = 12;
constexpr float kFlippedValue = 1e-3F;
constexpr std::int32_t kUnlabeled = -1, kBorderLabel = 0;

struct Component {
  Index node_count = 0, scan_point_count = 0;
  bool touches_border = false;
};

/// Labels the connected components of the nodes that match `is_inside`, with `extract_isosurface`'s connectivity.
std::vector<Component> label_components(const ScalarGrid& grid, bool is_inside, std::vector<std::int32_t>& labels) {
  labels.assign(grid.values.size(), kBorderLabel);
  grid.for_each_interior_node([&](Index index, const Point&) { labels[index] = kUnlabeled; });
  const std::vector<Index> offsets = grid.get_neighbor_offsets(is_inside ? 2 : 1);
  std::vector<Component> components{{.touches_border = true}};
  std::vector<Index> stack;
  for (Index start = 0; start < std::ssize(labels); ++start) {
    if (labels[start] != kUnlabeled || grid.is_inside(start) != is_inside) continue;
    const auto label = static_cast<std::int32_t>(components.size());
    Component& component = components.emplace_back();
    labels[start] = label;
    for (stack = {start}; !stack.empty(); ++component.node_count) {
      const Index index = stack.back();
      stack.pop_back();
      for (const Index offset : offsets) {
        std::int32_t& neighbor_label = labels[index + offset];
        component.touches_border |= neighbor_label == kBorderLabel;
        if (neighbor_label != kUnlabeled || grid.is_inside(index + offset) != is_inside) continue;
        neighbor_label = label;
        stack.push_back(index + offset);
      }
    }
  }
  return components;
}

void remove_components(ScalarGrid& grid, const Points& scan, bool is_inside) {
  std::vector<std::int32_t> labels;
  std::vector<Component> components = label_components(grid, is_inside, labels);
  if (components.size() <= 2 && is_inside) return;
  for (const Point& point : scan) {
    const Index cell_index = grid.get_index(grid.find_cell(point));
    std::int32_t label = kBorderLabel;
    for (const Index offset : grid.get_corner_offsets()) label = std::max(label, labels[cell_index + offset]);
    ++components[label].scan_point_count;
  }
  const Index max_node_count = std::ranges::max(components, {}, &Component::node_count).node_count;
  std::vector<std::uint8_t> is_supported(components.size());
  std::ranges::transform(components, is_supported.begin(), [&](const Component& component) {
    return component.scan_point_count > kMinScanFraction * static_cast<double>(scan.size()) ||
           (is_inside ? component.node_count >= kMinVolumeFraction * max_node_count ||
                            component.scan_point_count >= kMinPartPointCount
                      : component.touches_border);
  });
  for (std::size_t index = 0; index < labels.size(); ++index) {
    if (labels[index] > kBorderLabel && !is_supported[labels[index]]) {
      grid.values[index] = is_inside ? -kFlippedValue : kFlippedValue;
    }
  }
}

}  // namespace

void remove_unsupported_components(ScalarGrid& grid, const Points& scan) {
  remove_components(grid, scan, false);
  remove_components(grid, scan, true);
}

}  // namespace camfgp
