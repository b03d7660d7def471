#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/sensors/camera.h"

namespace camfgp {

/// The fields of one object in a camera document, by normalized key. Absent ones are inherited from its parent, as
/// a frame inherits the lens and the depth scale of its recording.
class CameraFields {
 public:
  struct Field {
    std::string_view key;
    const nlohmann::json* value;

    /// Returns the numbers of a scalar, of nested arrays, or of a matrix with the key "data".
    std::vector<double> get_numbers() const;
  };

  /// `object` and `parent` must outlive this.
  CameraFields(const nlohmann::json& object, const CameraFields* parent);

  /// Returns the first of the space-separated `names` that is present, also as in "depth_fx" or "Camera.fx".
  std::optional<Field> find_field(std::string_view names, bool inherits = true) const;
  std::optional<double> find_number(std::string_view names) const;
  /// Throws if the field is absent.
  double get_number(std::string_view names) const;

  /// Throws for a model, a coefficient or a field of distortion that is not implemented.
  LensDistortion read_distortion() const;

 private:
  DistortionModel read_distortion_model(bool has_coefficients) const;

  std::map<std::string, Field, std::less<>> fields_;
  const CameraFields* parent_;
};

}  // namespace camfgp
