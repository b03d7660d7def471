#include "camfgp/data/sensors/depth.h"

#include "data/samples.h"
#include "support/depth_png.h"

namespace camfgp {
namespace {

TEST_CASE("a depth image gives a point for each pixel that has a depth and is in the mask") {
  const TemporaryDirectory directory;
  const DepthFrame frame = read_depth_frame(
      write_test_file(directory / "d.png", make_png(3, 16, {2000, 0, 1000, 65535, 4000, 300})), "2,4,1,0.5");
  CHECK(frame.image.depths == std::vector<float>{2, 0, 1, 0, 4, 0.3F});
  const Geometry unmasked_cloud = extract_depth_points(frame);
  const double z = 0.3F;
  CHECK(unmasked_cloud.get_points() == Points{{-1, -0.25, 2}, {0.5, -0.125, 1}, {0, 0.5, 4}, {z / 2, z / 8, z}});
  CHECK(unmasked_cloud.dropped_count == 2);
  const LabelImage mask = read_mask(write_test_file(directory / "m.png", make_png(3, 8, {0, 1, 0, 0, 255, 0})), 3, 2);
  const Geometry masked_cloud = extract_depth_points(frame, &mask);
  CHECK(masked_cloud.get_points() == Points{{0, 0.5, 4}});
  CHECK(masked_cloud.dropped_count == 1);
  const Points organized = back_project_depths(frame.image, frame.camera);
  REQUIRE(organized.size() == 6);
  CHECK(organized[1].array().isNaN().all());
  CHECK(organized[4] == Point(0, 0.5, 4));
}

TEST_CASE("a PNG depth image is read unscaled, and rejected if it is corrupt or in color") {
  const TemporaryDirectory directory;
  const auto read_depths = [&](const std::string& image, double depth_scale = 1) {
    return read_depth_frame(write_test_file(directory / "d.png", image), "1,1,0,0", depth_scale).image.depths;
  };
  const std::string image = make_png(1, 8, {200});
  CHECK(read_depths(image) == std::vector<float>{200});
  CHECK(read_depths(std::string(image).insert(33, encode_png_chunk("IDAT", ""))) == std::vector<float>{200});
  CHECK(read_depths(make_png(2, 16, {700, 65535, 800, 0}, 2)) == std::vector<float>{700, 0});
  expect_error([&] { read_depths(make_png(1, 8, {1, 2, 3}, 3)); }, {"d.png", "color image"});
  expect_error([&] { read_depths(image.substr(0, 45)); }, {"d.png", "truncated"});
  expect_error([&] { read_depths(replace_substrings(image, "\xC8", "\xC7")); }, {"corrupt"});
  expect_error([&] { read_depths(encode_png_header(9000, 9000, 8, 0) + image.substr(33)); },
               {"9000 x 9000", "too few"});
  expect_error([&] { read_depths(image, 0); }, {"depth scale"});
}

TEST_CASE("a text matrix is a depth image in meters, or in millimeters if it has integers") {
  const TemporaryDirectory directory;
  const auto read_image = [&](const std::string& text) {
    return read_depth_frame(write_test_file(directory / "d.csv", text), "1,1,0,0").image;
  };
  for (const std::string text : {"0.5,2,0\n1.25,nan,4\n", "0,5;2;0\r\n1,25;;4\r\n", "500 2000 0\n1250 65535 4000\n",
                                 ",0,1,2\n0,0.5,2,-1\n1,1.25,inf,4\n", "Depth in meters\n0.5\t2\t0\n1.25\t0\t4\n"}) {
    INFO(text);
    const DepthImage image = read_image(text);
    CHECK(image.width == 3);
    CHECK(image.depths == std::vector<float>{0.5, 2, 0, 1.25, 0, 4});
  }
  expect_error([&] { read_image("1,2,3\n1,2\n"); }, {"line 2", "3 depths"});
  CHECK(read_image(",1,2,5,\n,3,4,6,7\n").depths == std::vector<float>{0, 1, 2, 5, 0, 0, 3, 4, 6, 7});
  expect_error([&] { read_image(",,,\n1,,2,3\n"); }, {"row of holes"});
  expect_error([&] { read_image("500.5,600,700\n"); }, {"`depth_scale`"});
  expect_error([&] { read_image("x,y,z\n1,2,3\n"); }, {"`intrinsics`"});
}

TEST_CASE("an NPY matrix is a depth image or a mask") {
  const TemporaryDirectory directory;
  for (const std::string& bytes :
       {make_npy("'<f4'", false, "2, 3", encode_bytes<float>({0.5, 2, 0, 1.25, NAN, 4})),
        make_npy("'<f8'", true, "2, 3, 1", encode_bytes<double>({0.5, 1.25, 2, 0, 0, 4})),
        make_npy("'<i2'", false, "1, 2, 3", encode_bytes<std::int16_t>({500, 2000, 0, 1250, -1, 4000}))}) {
    const DepthImage image = read_depth_frame(write_test_file(directory / "d.npy", bytes), "1,1,0,0").image;
    CHECK(image.width == 3);
    CHECK(image.depths == std::vector<float>{0.5, 2, 0, 1.25, 0, 4});
  }
  const Path mask = write_test_file(directory / "m.npy", make_npy("'|b1'", false, "1, 2", std::string("\0\1", 2)));
  CHECK(read_mask(mask, 2, 1).labels == std::vector<std::int32_t>{0, 1});
  write_test_file(mask, make_npy("'<f4'", false, "1, 2", encode_bytes<float>({0, 0.5})));
  expect_error([&] { read_mask(mask, 2, 1); }, {"0.5 is not a label"});
}

TEST_CASE("the camera file's depth scale is applied in its own convention, unless an option overrides it") {
  const TemporaryDirectory directory;
  const Path image = write_test_file(directory / "d.png", make_png(1, 16, {4000}));
  const auto read_depth = [&](const Path& path, const std::string& field, std::optional<double> depth_scale = {}) {
    const Path camera = write_test_file(directory / "k.json", R"({"fx":1,"fy":1,"cx":0,"cy":0,)" + field + "}");
    return read_depth_frame(path, camera.string(), depth_scale).image.depths.at(0);
  };
  CHECK(read_depth(image, R"("depth_scale":0.125)") == 0.5);
  CHECK(read_depth(image, R"("depth_scale":1)") == 4);
  CHECK(read_depth(image, R"("depth_scale":4000)") == 1);
  CHECK(read_depth(image, R"("depth_units":0.00025)") == 1);
  CHECK(read_depth(image, R"("depth_unit":"cm")") == 40);
  CHECK(read_depth(image, R"("DepthMapFactor":8000)") == 0.5);
  CHECK(read_depth(image, R"("depth_scale":4000)", 1) == 4000);
  expect_error([&] { read_depth(image, R"("depth_scale":0.01)"); }, {"`depth_scale`"});
  const Path meters = write_test_file(directory / "d.csv", "0.5,0.5,0.5\n");
  CHECK(read_depth(meters, R"("depth_scale":1)") == 0.5);
  expect_error([&] { read_depth(meters, R"("depth_scale":1000)"); }, {"already", "`depth_scale`"});
}

}  // namespace
}  // namespace camfgp
