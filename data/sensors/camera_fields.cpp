#include "camfgp/data/sensors/camera_fields.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "camfgp/base/error.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/sensors/camera_document.h"
#include "camfgp/data/sensors/record_table.h"

namespace camfgp {
namespace {

using nlohmann::json;

constexpr std::string_view kCoefficientKeys =
    "distortioncoefficients distortioncoeffs distcoeffs distcoeff distcoefs coeffs coefficients distortionparameters "
    "distortion dist d";
constexpr std::string_view kModelKeys =
    "distortionmodel distortiontype distorsion distortion cameramodel cameratype model";

bool is_nonzero(double value) { return value != 0; }

bool contains_any(std::string_view text, std::string_view words) {
  return std::ranges::any_of(split_string(words, " "), [&](std::string_view word) { return text.contains(word); });
}

bool has_nonzero_number(const json& value) {
  if (value.is_structured()) return std::ranges::any_of(value, has_nonzero_number);
  return value.is_number() && value.get<double>() != 0;
}

std::string get_model_name(const json& value) {
  // The values of RealSense's rs2_distortion.
  constexpr std::string_view kNames[] = {"none",   "modifiedbrownconrady", "inversebrownconrady",
                                         "ftheta", "brownconrady",         "kannalabrandt4"};
  if (value.is_string()) return normalize_key(value.get<std::string>());
  const double index = value.get<double>();
  return std::string(index >= 0 && index < 6 ? kNames[static_cast<int>(index)] : "unknown");
}

}  // namespace

std::vector<double> CameraFields::Field::get_numbers() const {
  if (value->is_number()) return {value->get<double>()};
  if (value->is_object() && value->contains("data")) return Field{key, &value->at("data")}.get_numbers();
  if (value->is_string()) {
    if (const auto number = parse_cell(value->get_ref<const std::string&>())) return {*number};
  }
  require(value->is_array(), "{} is not a number; in JSON, YAML and text, write it as in 525.0", format_excerpt(key));
  std::vector<double> numbers;
  for (const json& element : *value) numbers.append_range(Field{key, &element}.get_numbers());
  return numbers;
}

CameraFields::CameraFields(const json& object, const CameraFields* parent) : parent_(parent) {
  for (const auto& [key, value] : object.get_ref<const json::object_t&>()) {
    if (!value.is_null()) fields_.try_emplace(normalize_key(key), Field{key, &value});
  }
}

std::optional<CameraFields::Field> CameraFields::find_field(std::string_view names, bool inherits) const {
  constexpr std::pair<std::string_view, std::string_view> kAffixes[] = {{"depth", ""}, {"", "depth"},  {"", "d"},
                                                                        {"", ""},      {"camera", ""}, {"camera1", ""}};
  const Tokens name_list = split_string(names, " ");
  for (const auto& [prefix, suffix] : kAffixes) {
    for (const std::string_view name : name_list) {
      const auto entry = fields_.find(std::string(prefix).append(name).append(suffix));
      if (entry != fields_.end()) return entry->second;
    }
  }
  return inherits && parent_ != nullptr ? parent_->find_field(names) : std::nullopt;
}

std::optional<double> CameraFields::find_number(std::string_view names) const {
  const std::optional<Field> field = find_field(names);
  if (!field) return {};
  const std::vector<double> numbers = field->get_numbers();
  require(numbers.size() == 1, "{} has {} numbers; give one", format_excerpt(field->key), numbers.size());
  return numbers[0];
}

double CameraFields::get_number(std::string_view names) const {
  const std::optional<double> number = find_number(names);
  require(number.has_value(), "{} is missing; give fx, fy, cx and cy", names.substr(0, names.find(' ')));
  return *number;
}

DistortionModel CameraFields::read_distortion_model(bool has_coefficients) const {
  DistortionModel model = has_coefficients ? DistortionModel::brown_conrady : DistortionModel::none;
  for (const std::string_view key : split_string(kModelKeys, " ")) {
    const std::optional<Field> field = find_field(key);
    if (!field || !(field->value->is_string() || (field->value->is_number() && key.ends_with("model")))) continue;
    const std::string name = get_model_name(*field->value);
    const bool is_other_projection =
        contains_any(name, "equirect omni ftheta ortho spherical thinprism fisheye624 radialfisheye") ||
        is_in_list(name, "ds eucm ucm mei fov");
    const bool is_fisheye = contains_any(name, "fisheye kannala equidistant") || name == "equi";
    const bool is_brown_conrady =
        contains_any(name, "brown plumbbob rational radtan radial opencv pinhole perspective");
    // An unknown name may be that of the device.
    require(!is_other_projection && (is_fisheye || is_brown_conrady || name.ends_with("none") || !has_coefficients),
            "{} is {}, a lens model that is not supported; undistort the depth image, and give its new intrinsics",
            format_excerpt(field->key), format_excerpt(name));
    if (is_fisheye) model = DistortionModel::fisheye;
    if (name.ends_with("none")) model = DistortionModel::none;
    // The RealSense SDK uses one formula for both.
    if (has_coefficients && contains_any(name, "inversebrown modifiedbrown"))
      model = DistortionModel::modified_brown_conrady;
  }
  return model;
}

LensDistortion CameraFields::read_distortion() const {
  const auto reject_field = [](std::string_view key) {
    throw_error(
        "the distortion in {} is not supported; give k1, k2, p1, p2 and up to k6 as distortion_coefficients, or "
        "undistort the depth image",
        format_excerpt(key));
  };
  std::optional<Field> list;
  for (const std::string_view key : split_string(kCoefficientKeys, " ")) {
    const std::optional<Field> field = find_field(key);
    if (!list && field && (field->value->is_array() || field->value->contains("data"))) list = field;
  }
  const auto nested_field = find_field(kCoefficientKeys);
  if (!list && nested_field && nested_field->value->is_object()) {
    const LensDistortion lens = CameraFields(*nested_field->value, nullptr).read_distortion();
    if (lens.model == DistortionModel::none && has_nonzero_number(*nested_field->value))
      reject_field(nested_field->key);
    const DistortionModel outer_model = read_distortion_model(lens.model != DistortionModel::none);
    if (outer_model != DistortionModel::brown_conrady && outer_model != lens.model &&
        lens.model != DistortionModel::fisheye)
      reject_field(nested_field->key);
    return lens;
  }
  for (const auto& [key, field] : fields_) {
    const bool is_distortion = (contains_any(key, "distor coef") && !contains_any(key, "model type color rgb")) ||
                               is_in_list(key, "codx cody xi s1 s2 s3 s4 sx1 sy1 p3 p4 radial tangential");
    if (is_distortion && (!list || field.value != list->value) && has_nonzero_number(*field.value))
      reject_field(field.key);
  }

  std::vector<double> values = list ? list->get_numbers() : std::vector<double>();
  if (!list) {
    for (const std::string_view key : split_string("k1 k2 p1 p2 k3 k4 k5 k6", " "))
      values.push_back(find_number(key).value_or(0));
  }
  LensDistortion lens{read_distortion_model(std::ranges::any_of(values, is_nonzero))};
  if (lens.model == DistortionModel::none) return lens;
  const bool is_fisheye = lens.model == DistortionModel::fisheye;
  if (!list && is_fisheye)
    values = {values[0], values[1], values[4], values[5], values[2], values[3], values[6], values[7]};
  // Without k5, Nerfstudio's k4 multiplies r^8, and OpenCV's is in the denominator.
  if (!list && !is_fisheye && values[5] != 0 && !find_field("k5")) reject_field("k4");
  const std::string_view key = list ? list->key : "p1, p2, k5 or k6";
  const std::size_t used_count = std::min<std::size_t>(is_fisheye ? 4 : 8, values.size());
  if (values.size() == 3 || values.size() == 6 || std::any_of(values.begin() + used_count, values.end(), is_nonzero))
    reject_field(key);
  std::copy_n(values.begin(), used_count, lens.coefficients.begin());
  return lens;
}

}  // namespace camfgp
