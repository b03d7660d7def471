#include "camfgp/data/sensors/camera_file.h"
#include "data/samples.h"

namespace camfgp {
namespace {

CameraIntrinsics read_camera_text(const std::string& content, Index width = 640, Index height = 480,
                                  const char* name = "k") {
  const TemporaryDirectory directory;
  return read_camera_calibration(write_test_file(directory / name, content).string(),
                                 {"depth/000003.png", width, height})
      .camera;
}

const std::string kCameraFields = R"("fx":525,"fy":520,"cx":319.5,"cy":239.5)";
const std::string kCameraMatrix = "[525, 0, 319.5, 0, 520, 239.5, 0, 0, 1]";

TEST_CASE("every kind of camera file gives the same intrinsics") {
  const CameraIntrinsics expected{525, 520, 319.5, 239.5};
  CHECK(read_camera_calibration("525,520,319.5,239.5", {"", 640, 480}).camera == expected);
  CHECK(read_camera_text("640 480 525 520 319.5 239.5", 640, 480, "k.pincam") == expected);
  for (
      const std::string& text : std::vector<std::string>{
          "525 520 319.5 239.5",
          "525\n520\n319.5\n239.5\n",
          "# K\r\n525;0;319,5\r\n0;520;239,5\r\n0;0;1\r\n",
          "525 0 319.5 0\n0 520 239.5 0\n0 0 1 0\n0 0 0 1\n",
          "[[525.    0.  319.5]\n [  0.  520.  239.5]\n [  0.    0.    1. ]]",
          "fx,cx,fy,cy\n525,319.5,520,239.5\n",
          "# cx cy fx fy\n319.5 239.5 525 520\n",
          "frame,fx,fy,cx,cy\n2,1,1,1,1\n3,525,520,319.5,239.5\n",
          "fx = 525\nfy = 520\ncx = 319,5\ncy = 239,5\n",
          std::string("Frame Info: \nType,Depth\nResolution x,640\nResolution y,480\n\n") +
              "Intrinsic:,\nFx,525\nFy,520\nPPx,319.5\nPPy,239.5\nDistorsion,Brown Conrady\n",
          R"({"width":640,"height":480,"intrinsic_matrix":[525,0,0,0,520,0,319.5,239.5,1]})",
          R"({"K":[[525,0,319.5],[0,520,239.5],[0,0,1]]})",
          R"({"color_intrinsics":{"fx":1},"depth":{"fx":525,"fy":520,"ppx":319.5,"ppy":239.5}})",
          R"({"2":{"cam_K":[9,0,320,0,9,240,0,0,1]},"3":{"cam_K":)" + kCameraMatrix + "}}",
          R"({"w":1920,"h":1440,"dw":640,"dh":480,"K":[1575,0,0,0,1560,0,958.5,718.5,1]})",
          R"({"cameraPoseARFrame":[1],"intrinsics":[1575,0,958.5,0,1560,718.5,0,0,1]})",
          R"({"camera_model":"OPENCV","w":640,"h":480,"fl_x":9,"frames":[{"file_path":"images/000003.jpg","fl_x":525,"fl_y":520,"cx":319.5,"cy":239.5}]})",
          "image_width: 640\nimage_height: 480\ncamera_matrix:\n  rows: 3\n  data: " + kCameraMatrix + "\n",
          "%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n   dt: d\n   data: " + kCameraMatrix + "\n",
          "%YAML:1.0\nCamera.fx: 525\nCamera.fy: 520\nCamera.cx: 319.5\nCamera.cy: 239.5\n",
          "header: \n  seq: 1\nheight: 480\nwidth: 640\nD: []\nK: " + kCameraMatrix + "\n---\nheader: [",
          std::string("header: {}\nheight: 2000\nwidth: 2000\n") +
              "k:\n- 1050\n- 0\n- 739\n- 0\n- 1040\n- 489\n- 0\n- 0\n- 1\n" +
              "binning_x: 2\nbinning_y: 2\nroi: {x_offset: 100, y_offset: 10, width: 1280, height: 960}\n",
      }) {
    INFO(text);
    const CameraIntrinsics camera = read_camera_text(text);
    CHECK(
        Eigen::Vector4d(camera.fx, camera.fy, camera.cx, camera.cy).isApprox(Eigen::Vector4d(525, 520, 319.5, 239.5)));
    CHECK(camera.distortion == LensDistortion{});
  }
  CHECK(read_camera_text("0.75 0 0.5\n0 1 0.5\n0 0 1\n") == CameraIntrinsics{480, 480, 319.5, 239.5});
}

TEST_CASE("a camera file's skew and distortion are read") {
  using enum DistortionModel;
  const CameraIntrinsics skewed_camera = read_camera_text("500 50 320\n0 500 240\n0 0 1\n");
  CHECK(skewed_camera.compute_ray(320, 490) == Point(-0.05, 0.5, 1));
  const auto read_lens = [](const std::string& fields) {
    return read_camera_text('{' + kCameraFields + ',' + fields + '}').distortion;
  };
  CHECK(read_lens(R"("model":"distortion.brown_conrady","coeffs":[1,2,3,4,5])") ==
        LensDistortion{brown_conrady, {1, 2, 3, 4, 5}});
  CHECK(read_lens(R"("model":2,"coeffs":[1,2,3,4,5])") == LensDistortion{modified_brown_conrady, {1, 2, 3, 4, 5}});
  CHECK(read_lens(R"("k1":1,"k2":2,"k3":5,"p1":3,"p2":4)") == LensDistortion{brown_conrady, {1, 2, 3, 4, 5}});
  CHECK(read_lens(R"("distortion":{"k1":1,"p2":4})") == LensDistortion{brown_conrady, {1, 0, 0, 4}});
  CHECK(read_lens(R"("camera_model":"OPENCV_FISHEYE","k1":1,"k2":2,"k3":3,"k4":4)") ==
        LensDistortion{fisheye, {1, 2, 3, 4}});
  CHECK(read_lens(R"("distortion_model":"equidistant","D":[0,0,0,0])") == LensDistortion{fisheye});
  CHECK(read_lens(R"("model":"D435","coeffs":[0,0,0,0,0])") == LensDistortion{});
  expect_error([&] { read_lens(R"("model":"ftheta","coeffs":[1,0,0,0,0])"); }, {"model", "ftheta"});
  expect_error([&] { read_lens(R"("camera_model":"EQUIRECTANGULAR")"); }, {"camera_model"});
  expect_error([&] { read_lens(R"("dist_coeffs":[0,0,0,0,0,0,0,0,1,0,0,0])"); }, {"dist_coeffs"});
  expect_error([&] { read_lens(R"("radial_distortion":[1,2])"); }, {"radial_distortion"});
}

TEST_CASE("an Azure Kinect calibration is converted to the image's mode") {
  const std::string text =
      R"({"CalibrationInformation":{"Cameras":[{"Location":"CALIBRATION_CameraLocationD0","Intrinsics":{"ModelType":
    "CALIBRATION_LensDistortionModelBrownConrady","ModelParameters":[0.5,0.5,0.5,0.25,1,2,3,4,5,6,0,0,8,7]}}]}})";
  CHECK(read_camera_text(text, 640, 576) ==
        CameraIntrinsics{512, 256, 319.5, 331.5, 0, {DistortionModel::brown_conrady, {1, 2, 7, 8, 3, 4, 5, 6}}});
  CHECK(read_camera_text(text, 512, 512).cx == 255.5);
  expect_error([&] { read_camera_text(text); }, {"640 x 480", "mode"});
}

TEST_CASE("intrinsics that are invalid, ambiguous or for another image are rejected") {
  const auto expect_rejection = [](const std::string& text, const std::string& cause) {
    expect_error([&] { read_camera_text(text); }, {cause});
  };
  expect_error([] { read_camera_calibration("525,525,319", {"", 640, 480}); }, {"fx,fy,cx,cy"});
  expect_error([] { read_camera_calibration("0,525,319,239", {"", 640, 480}); }, {"fx is 0"});
  expect_error([] { read_camera_calibration("525,319,525,239", {"", 640, 480}); }, {"order"});
  expect_error([] { read_camera_calibration("1400,1400,960,720", {"", 256, 192}); }, {"256 x 192"});
  expect_rejection("1 2 3\n4 5 6\n7 8 9\n", "not a camera's");
  expect_rejection(R"({"fx":"wide"})", "JSON");
  expect_rejection(R"({"fx":1,"fy":1,"cx":0,"cy":0,"width":1e300,"height":1})", "width or height");
  expect_rejection('{' + kCameraFields + R"(,"image_width":1280,"image_height":960})", "for 1280 x 960");
  expect_rejection("900 0 640\n0 900 360\n0 0 1\n", "another resolution");
  expect_rejection("4.2 4.2 320 240", "not in pixels");
  expect_rejection("a,b,c,d\n525,520,320,240\n", "does not name fx");
  expect_rejection(R"({"left":{)" + kCameraFields + R"(},"right":{"fx":500,"fy":500,"cx":320,"cy":240}})", "differ");
  expect_rejection("header: &a [1]\nK: *a\n", "alias");
  expect_rejection("header: " + std::string(200, '['), "100 levels");
  expect_rejection("<?xml version=\"1.0\"?>", "XML");
}

TEST_CASE("compute_ray inverts project_point in every lens model") {
  Random random(5);
  for (const LensDistortion& lens :
       {LensDistortion{},
        LensDistortion{DistortionModel::brown_conrady, {6.08, 4.38, 1e-3, -2e-3, 0.24, 6.41, 6.42, 1.22}},
        LensDistortion{DistortionModel::modified_brown_conrady, {-0.3, 0.1, 0.01, 0.02}},
        LensDistortion{DistortionModel::fisheye, {-0.01, 0.04, -0.04, 0.007}}}) {
    const CameraIntrinsics camera{500, 510, 320, 240, 2, lens};
    for (int i = 0; i < 200; ++i) {
      const Point point{random.sample_uniform(-1, 1), random.sample_uniform(-1, 1), 1};
      const Eigen::Vector2d pixel = camera.project_point(point);
      CHECK((camera.compute_ray(pixel[0], pixel[1]) - point).norm() < 1e-8);
    }
  }
  // r (1 - r^2) is at most 0.385, so no direction appears at a radius of 0.5.
  const CameraIntrinsics non_monotonic_camera{1, 1, 0, 0, 0, {DistortionModel::brown_conrady, {-1}}};
  CHECK(non_monotonic_camera.compute_ray(0.375, 0).isApprox(Point(0.5, 0, 1), 1e-8));
  CHECK(std::isnan(non_monotonic_camera.compute_ray(0.5, 0)[2]));
}

}  // namespace
}  // namespace camfgp
