// The contents and options of a rendering.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/geometry/geometry.h"

namespace camfgp {

/// Clouds in the same coordinates, with any units, origin and size. Each cloud with a finite point gets a panel.
struct Scene {
  std::string title;
  Points scan, completion, ground_truth;
  /// The completion's kAddedFlags attribute. If empty, completion points near the scan count as measured.
  std::vector<std::uint8_t> added_flags;
  /// The completion's kConfidences attribute, or empty. They shade its added points.
  std::vector<float> confidences;
  /// The face count of the mesh that `completion` was sampled from, or 0.
  Index face_count = 0;
  /// The rest of the frame that the scan was cut from. It is drawn in gray beside the scan and the completion.
  Points surroundings;
  /// If known, they set the default view.
  std::optional<Point> up, sensor_position;
};

/// One scan's completions by several methods, in the same coordinates.
struct ComparisonRow {
  struct Entry {
    std::string label, caption;
    Points points;
  };

  std::string title;
  Points scan, ground_truth;  // the latter may be empty
  std::vector<Entry> completions;
};

/// Sets the scene's completion and its attributes. A mesh becomes dense points on its faces.
void set_completion(Scene& scene, const Geometry& completion);

/// `origin` distinguishes measured from added points. `error` colors each point by its distance to another cloud.
enum class ColorMode : std::uint8_t { origin, error };

/// Unset members are estimated from the shape.
struct Viewpoint {
  std::optional<Point> up;
  /// In degrees: around the up axis, and above the horizon.
  std::optional<double> azimuth, elevation;
};

struct RenderOptions {
  ColorMode color_mode = ColorMode::origin;
  /// The width of each panel of a PNG, in pixels.
  int panel_width = 512;
  Viewpoint viewpoint;
};

ColorMode parse_color_mode(std::string_view name);

/// Parses x, y or z, with an optional sign.
Point parse_axis(std::string_view name);

}  // namespace camfgp
