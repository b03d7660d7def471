#include "camfgp/data/sensors/camera_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <format>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/sensors/camera_document.h"
#include "camfgp/data/sensors/camera_fields.h"
#include "camfgp/data/sensors/frame_name.h"
#include "camfgp/data/sensors/limits.h"

namespace camfgp {
namespace {

using nlohmann::json;
/// A width and a height.
using ImageSize = std::array<double, 2>;

constexpr std::string_view kFocalKeys = "fx flx focalx focallengthx";
constexpr std::string_view kMatrixKeys =
    "intrinsicmatrix intrinsicsmatrix cameramatrix camk k intrinsics intrinsic calibrationdepthintrinsic "
    "mcalibrationdepthintrinsic mtx";

ImageSize get_size(const ImageInfo& image) {
  return {static_cast<double>(image.width), static_cast<double>(image.height)};
}

/// `values` is fx, fy, cx and cy, or a 3 × 3, 3 × 4 or 4 × 4 matrix. The positions of a square matrix's zeros show
/// whether it is row-major or, as in Open3D and ARKit, column-major.
CameraIntrinsics make_intrinsics(const std::vector<double>& values) {
  if (values.size() == 4) {
    const auto is_near = [&](double value, double tolerance) {
      return std::abs(std::abs(value) - values[0]) < tolerance * values[0];
    };
    require(!is_near(values[2], 0.01) || is_near(values[1], 0.1) || values[0] < 10,
            "{}, {}, {} and {} look like fx, cx, fy and cy; give them in the order fx, fy, cx, cy, or as a matrix",
            values[0], values[1], values[2], values[3]);
    return {values[0], values[1], values[2], values[3]};
  }
  require(values.size() == 9 || values.size() == 12 || values.size() == 16,
          "there are {} numbers; give fx, fy, cx and cy, or a 3 x 3 matrix", values.size());
  const std::size_t stride = values.size() == 9 ? 3 : 4;
  const bool is_row_major = values.size() == 12 || (values[2 * stride] == 0 && values[2 * stride + 1] == 0);
  const auto get_element = [&](std::size_t row, std::size_t column) {
    return values[is_row_major ? row * stride + column : column * stride + row];
  };
  require(get_element(2, 2) == 1 && get_element(1, 0) == 0 && get_element(2, 0) == 0 && get_element(2, 1) == 0,
          "the matrix is not a camera's; its rows should be fx 0 cx, 0 fy cy and 0 0 1");
  require(stride == 3 || (get_element(0, 3) == 0 && get_element(1, 3) == 0 && get_element(2, 3) == 0),
          "the matrix has a translation in its fourth column; give only the 3 x 3 camera matrix");
  return {get_element(0, 0), get_element(1, 1), get_element(0, 2), get_element(1, 2), get_element(0, 1)};
}

void scale_intrinsics(CameraIntrinsics& camera, double x_factor, double y_factor) {
  camera = {camera.fx * x_factor, camera.fy * y_factor,   camera.cx * x_factor,
            camera.cy * y_factor, camera.skew * x_factor, camera.distortion};
}

/// Converts intrinsics whose unit is the image's size, and whose origin is the image's corner.
void convert_normalized_intrinsics(CameraIntrinsics& camera, const ImageSize& size) {
  scale_intrinsics(camera, size[0], size[1]);
  camera.cx -= 0.5;
  camera.cy -= 0.5;
}

/// Without a stated size, only the principal point shows that intrinsics belong to another resolution. `max_offset` is
/// its distance from the image's center, as a fraction of the size.
void fit_to_image(CameraIntrinsics& camera, const ImageSize& size, std::optional<double> max_offset) {
  require_valid_intrinsics(camera);
  const auto is_near_half = [](double value) { return std::abs(value - 0.5) < 0.2; };
  if (camera.fx < 20 && is_near_half(camera.cx) && is_near_half(camera.cy) && size[0] >= 8)
    convert_normalized_intrinsics(camera, size);
  require(camera.cx < 20 * camera.fx,
          "fx is {} and cx is {}, so fx is not in pixels; multiply the focal lengths by the pixels per millimeter",
          camera.fx, camera.cx);
  const auto is_centered = [&](double center, double extent) {
    return std::abs(center - (extent - 1) / 2) <= *max_offset * extent + 1;
  };
  require(!max_offset || (is_centered(camera.cx, size[0]) && is_centered(camera.cy, size[1])),
          "the principal point ({}, {}) is far from the center of the {} x {} image, so the intrinsics are for another "
          "resolution; "
          "give those of the depth camera or, for a cropped image, a JSON file with fx, fy, cx, cy, width and height",
          camera.cx, camera.cy, size[0], size[1]);
}

std::optional<ImageSize> find_image_size(const CameraFields& fields) {
  const auto width = fields.find_number("width imagewidth imgwidth resolutionx w"),
             height = fields.find_number("height imageheight imgheight resolutiony h");
  std::vector<double> values;
  if (width && height) {
    values = {*width, *height};
  } else if (const auto field = fields.find_field("resolution imagesize imsize imgsize size");
             field && field->value->is_array()) {
    values = field->get_numbers();
  }
  if (values.size() != 2 || values == std::vector{0.0, 0.0}) return {};
  for (const double value : values)
    require(value >= 1 && value <= limit::kMaxPixelCount, "{} is not an image's width or height; give them in pixels",
            value);
  return ImageSize{values[0], values[1]};
}

/// Applies the region of interest and the binning of a ROS camera_info message, whose matrix is for the full sensor.
void apply_ros_window(const CameraFields& fields, CameraIntrinsics& camera, ImageSize& size) {
  if (const auto field = fields.find_field("roi"); field && field->value->contains("x_offset")) {
    const CameraFields region(*field->value, nullptr);
    camera.cx -= region.get_number("xoffset");
    camera.cy -= region.get_number("yoffset");
    size = find_image_size(region).value_or(size);
  }
  const double x_binning = std::max(fields.find_number("binningx").value_or(1), 1.0),
               y_binning = std::max(fields.find_number("binningy").value_or(1), 1.0);
  scale_intrinsics(camera, 1 / x_binning, 1 / y_binning);
  size = {std::floor(size[0] / x_binning), std::floor(size[1] / y_binning)};
}

std::optional<StoredDepthScale> find_depth_scale(const CameraFields& fields) {
  constexpr std::string_view kKeys =
      "depthscale depthscalefactor depthunits depthunit depthunitscalefactor integerdepthscale pngdepthscale "
      "depthmapfactor "
      "rgbddepthmapfactor depthfactor factordepth depthshift mdepthshift";
  const auto field = fields.find_field(kKeys);
  if (field && field->value->is_string()) {
    const std::string unit = normalize_key(field->value->get<std::string>());
    if (unit == "mm" || unit.starts_with("millimet")) return StoredDepthScale{0.001};
    if (unit == "cm" || unit.starts_with("centimet")) return StoredDepthScale{100};
    if (unit == "m" || unit.starts_with("met")) return StoredDepthScale{1000, true};
  }
  if (field) return StoredDepthScale{fields.get_number(kKeys), fields.find_field("camk").has_value()};
  // Replica's key. Elsewhere a small "scale" is that of the poses.
  const auto scale = fields.find_field("scale");
  if (scale && scale->value->is_number() && scale->value->get<double>() >= 100)
    return StoredDepthScale{scale->value->get<double>()};
  return {};
}

CameraCalibration read_calibration(const CameraFields& fields, const ImageInfo& image) {
  CameraIntrinsics camera;
  if (fields.find_field(kFocalKeys, false)) {
    camera = {fields.get_number(kFocalKeys), fields.get_number("fy fly focaly focallengthy"),
              fields.get_number("cx ppx u0 px mx principalpointx"),
              fields.get_number("cy ppy v0 py my principalpointy"), fields.find_number("skew").value_or(0)};
  } else {
    camera = make_intrinsics(fields.find_field(kMatrixKeys, false)->get_numbers());
  }
  camera.distortion = fields.read_distortion();
  const ImageSize image_size = get_size(image);
  std::optional<ImageSize> size = find_image_size(fields);
  if (size) apply_ros_window(fields, camera, *size);
  // Record3D, Polycam, 3D Scanner App and Nerfstudio describe the color image, and their depth covers the same view.
  if (!size && fields.find_field("cameraposearframe")) size = {1920, 1440};
  if (size && size != image_size) {
    const double x_factor = image_size[0] / (*size)[0], y_factor = image_size[1] / (*size)[1];
    const bool has_same_aspect = std::abs(x_factor / y_factor - 1) < 0.01;
    scale_intrinsics(camera, x_factor, y_factor);
    require(has_same_aspect && fields.find_field("dw t00 cameraposearframe flx"),
            "the image is {} x {}, but the intrinsics are for {} x {}; give those of the depth camera{}", image.width,
            image.height, (*size)[0], (*size)[1],
            has_same_aspect ? std::format(", which are {:.6g},{:.6g},{:.6g},{:.6g} if it has the same view", camera.fx,
                                          camera.fy, camera.cx, camera.cy)
                            : "");
  }
  constexpr double kMaxOffset = 0.2;
  fit_to_image(camera, image_size, size ? std::nullopt : std::optional(kMaxOffset));
  return {camera, find_depth_scale(fields)};
}

/// Reads the factory calibration of an Azure Kinect, which is normalized to the sensor. The image's size identifies the
/// mode, and whether the depth is registered to the color camera.
CameraCalibration read_azure_kinect(const json& cameras, const ImageInfo& image) {
  struct Mode {
    ImageSize image_size, sensor_size, crop_offset;
  };
  constexpr Mode kDepthModes[] = {{{320, 288}, {512, 512}, {96, 90}},
                                  {{640, 576}, {1024, 1024}, {192, 180}},
                                  {{512, 512}, {512, 512}, {0, 0}},
                                  {{1024, 1024}, {1024, 1024}, {0, 0}}};
  const ImageSize size = get_size(image);
  const auto* depth_mode = std::ranges::find(kDepthModes, size, &Mode::image_size);
  const bool is_depth = depth_mode != std::end(kDepthModes);
  require(is_depth ||
              (image.width >= 1280 && (image.width * 9 == image.height * 16 || image.width * 3 == image.height * 4)),
          "{} x {} is not a mode of the Azure Kinect; give the intrinsics of this image", image.width, image.height);
  const Mode mode = is_depth ? *depth_mode : Mode{size, {size[0], size[0] * 0.75}, {0, (size[0] * 0.75 - size[1]) / 2}};
  const char* location = is_depth ? "CALIBRATION_CameraLocationD0" : "CALIBRATION_CameraLocationPV0";
  const auto entry =
      std::ranges::find_if(cameras, [&](const json& camera) { return camera.at("Location") == location; });
  require(entry != cameras.end(), "no camera has the Location {}; export the calibration again", location);
  // cx, cy, fx, fy, k1 to k6, codx, cody, p2 and p1.
  const auto p = entry->at("Intrinsics").at("ModelParameters").get<std::array<double, 14>>();
  require(entry->at("Intrinsics").at("ModelType") == "CALIBRATION_LensDistortionModelBrownConrady" && p[10] == 0 &&
              p[11] == 0,
          "only the ModelType BrownConrady, with codx and cody of 0, is supported; undistort the depth image");
  CameraIntrinsics camera{
      p[2], p[3], p[0], p[1], 0, {DistortionModel::brown_conrady, {p[4], p[5], p[13], p[12], p[6], p[7], p[8], p[9]}}};
  convert_normalized_intrinsics(camera, mode.sensor_size);
  camera.cx -= mode.crop_offset[0];
  camera.cy -= mode.crop_offset[1];
  require_valid_intrinsics(camera);
  return {camera};
}

/// An object that has a focal length or a camera matrix.
struct Candidate {
  const CameraFields* fields;
  /// The keys from the root, joined by slashes.
  std::string name;
  bool is_for_image;
};

bool is_frame_of_image(const CameraFields& fields, std::string_view key, const ImageInfo& image) {
  const auto field = fields.find_field("filepath frame frameid", false);
  if (!field) return !key.empty() && is_same_frame(key, image.path);
  if (field->value->is_number()) return is_same_frame(std::format("{}", field->value->get<double>()), image.path);
  return field->value->is_string() && is_same_frame(Path(field->value->get<std::string>()).stem().string(), image.path);
}

struct CameraSearch {
  const ImageInfo& image;
  /// Owns the fields that the candidates and their children point to.
  std::deque<CameraFields> scopes;
  std::vector<Candidate> candidates;

  void visit_node(const json& node, const CameraFields* parent, const std::string& name, std::string_view key) {
    if (node.is_object()) {
      require(std::ssize(scopes) < limit::kMaxCameraObjectCount, "it has more than {} objects, which is the limit",
              limit::kMaxCameraObjectCount);
      parent = &scopes.emplace_back(node, parent);
      const auto matrix = parent->find_field(kMatrixKeys, false);
      if (parent->find_field(kFocalKeys, false) ||
          (matrix && (matrix->value->is_array() || matrix->value->contains("data"))))
        candidates.push_back({parent, name, is_frame_of_image(*parent, key, image)});
    }
    constexpr std::size_t kMaxNameLength = 200;
    for (const auto& [child_key, child] : node.items()) {
      if (child.is_structured() && !child.empty() && (child.is_object() || child[0].is_object()))
        visit_node(child, parent,
                   std::format("{}{}{}", name, name.empty() ? "" : "/", child_key).substr(0, kMaxNameLength),
                   node.is_object() ? std::string_view(child_key) : "");
    }
  }
};

CameraCalibration read_camera_file(MappedFile& source, const ImageInfo& image) try {
  const json root = read_camera_document(source);
  if (root.contains("CalibrationInformation"))
    return read_azure_kinect(root.at("CalibrationInformation").at("Cameras"), image);
  CameraSearch search{image};
  search.visit_node(root, nullptr, "", "");
  std::vector<Candidate>& candidates = search.candidates;
  require(!candidates.empty(), "it has neither fx, fy, cx and cy nor a camera matrix; add them");
  const auto prefer_candidates = [&](const auto& predicate) {
    if (std::ranges::any_of(candidates, predicate)) std::erase_if(candidates, std::not_fn(predicate));
  };
  prefer_candidates([](const Candidate& candidate) { return candidate.is_for_image; });
  // Depth that is registered to the color camera has that camera's size.
  prefer_candidates([&](const Candidate& candidate) {
    return find_image_size(*candidate.fields).value_or(get_size(image)) == get_size(image);
  });
  prefer_candidates([](const Candidate& candidate) { return to_lower_case(candidate.name).contains("depth"); });
  const CameraCalibration calibration = read_calibration(*candidates[0].fields, image);
  for (const Candidate& candidate : candidates) {
    require(read_calibration(*candidate.fields, image) == calibration,
            "the cameras {} and {} differ, and neither is named as the depth camera or as the frame {}; keep only the "
            "right one",
            format_excerpt(candidates[0].name), format_excerpt(candidate.name),
            format_excerpt(image.path.stem().string()));
  }
  return calibration;
} catch (const json::exception& error) {
  throw_error("the JSON cannot be used ({}); give fx, fy, cx and cy as numbers", format_excerpt(error.what(), 200));
}

}  // namespace

double StoredDepthScale::get_factor(bool is_integer_image) const {
  // BOP stores millimeters per unit, RealSense meters per unit, and Open3D units per meter.
  if (is_in_millimeters) return value / 1000;
  if (!is_integer_image) {
    require(value == 1,
            "the depths are not integers, so the camera file's depth scale of {} may already be applied; pass "
            "`depth_scale`: 1 for meters",
            value);
    return 1;
  }
  if (value >= 100) return 1 / value;
  if (value > 0 && value < 0.01) return value;
  require(value > 0.01 && value < 10,
          "the camera file's depth scale of {} could be in meters or in millimeters; pass the meters per unit as "
          "`depth_scale`",
          value);
  return value / 1000;
}

CameraCalibration read_camera_calibration(const std::string& numbers_or_path, const ImageInfo& image) {
  std::vector<double> values;
  for (const std::string_view token : split_string(numbers_or_path, ", "))
    values.push_back(parse_number(token).value_or(NAN));
  if (values.size() == 4 && std::ranges::none_of(values, [](double value) { return std::isnan(value); })) {
    CameraIntrinsics camera = make_intrinsics(values);
    fit_to_image(camera, get_size(image), 0.5);
    return {camera};
  }
  require(is_file(numbers_or_path),
          "{}: is neither a file nor four numbers; give the intrinsics as fx,fy,cx,cy, with decimal points",
          numbers_or_path);
  return read_mapped_file(numbers_or_path, [&](MappedFile& source) { return read_camera_file(source, image); });
}

}  // namespace camfgp
