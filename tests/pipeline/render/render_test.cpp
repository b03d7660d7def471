// The pixel layout of a PNG, and the contents of an HTML page. tests/pages tests the pages in a browser.
#include <doctest/doctest.h>

#include <ostream>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/render/pose_estimation.h"
#include "camfgp/pipeline/render/render_files.h"
#include "camfgp/pipeline/render/render_scene.h"
#include "camfgp/pipeline/render/run_page.h"
#include "pages/chair_scene.h"
#include "support/temporary_directory.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"  // a false positive, which data/io/png.cpp explains
#endif
#include <stb_image.h>
#pragma GCC diagnostic pop

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;
using render::Rgb;

namespace {

constexpr int kPanelWidth = 200;
const RenderOptions kFrontView{.panel_width = kPanelWidth, .viewpoint = {Point{0, 1, 0}, 0, 0}};

bool is_blue(const Rgb& pixel) { return pixel[2] > pixel[0] + 40; }
bool is_orange(const Rgb& pixel) { return pixel[0] > pixel[2] + 60; }
bool is_purple(const Rgb& pixel) { return pixel[2] > pixel[1] + 40 && pixel[0] > pixel[1] + 20; }

/// The number of matching pixels, and their mean position in units of the panel width.
struct PixelStatistics {
  double pixel_count = 0, x = 0, y = 0;
};

struct Png {
  int width = 0, height = 0;
  std::vector<Rgb> pixels;

  explicit Png(const Path& path) {
    stbi_uc* bytes = stbi_load(path.c_str(), &width, &height, nullptr, 3);
    REQUIRE(bytes != nullptr);
    pixels.assign(reinterpret_cast<Rgb*>(bytes), reinterpret_cast<Rgb*>(bytes) + width * height);
    stbi_image_free(bytes);
  }

  /// Covers only the rows above the legend.
  PixelStatistics measure_pixels(int panel_index, bool (*predicate)(const Rgb&)) const {
    PixelStatistics sum;
    for (int y = 0; y < height - 0.16 * kPanelWidth; ++y) {
      for (int x = 0; x < kPanelWidth; ++x) {
        if (predicate(pixels[y * width + panel_index * kPanelWidth + x]))
          sum = {sum.pixel_count + 1, sum.x + x, sum.y + y};
      }
    }
    return {sum.pixel_count, sum.x / sum.pixel_count / kPanelWidth, sum.y / sum.pixel_count / kPanelWidth};
  }
};

Png render_png(const Scene& scene, const RenderOptions& options = {.panel_width = kPanelWidth}) {
  const TemporaryDirectory directory;
  write_image(directory / "picture.PnG", scene, options);
  return Png(directory / "picture.PnG");
}

double compute_mean_difference(const Png& a, const Png& b) {
  REQUIRE(a.pixels.size() == b.pixels.size());
  double sum = 0;
  for (std::size_t i = 0; i < a.pixels.size(); ++i) sum += std::abs(a.pixels[i][0] - b.pixels[i][0]);
  return sum / a.pixels.size();
}

Scene transform_scene(Scene scene, const auto& function) {
  for (Points* cloud : {&scene.scan, &scene.completion, &scene.ground_truth}) *cloud = function(*cloud);
  return scene;
}

}  // namespace

TEST_CASE("write_image draws the panels side by side with one camera") {
  const Png png = render_png(make_chair_scene(), kFrontView);
  CHECK(png.width == 3 * kPanelWidth);
  CHECK(png.pixels[0] == Rgb{255, 255, 255});
  const PixelStatistics scan = png.measure_pixels(0, is_blue), measured_pixels = png.measure_pixels(1, is_blue),
                        added_pixels = png.measure_pixels(1, is_orange);
  CHECK(scan.pixel_count > 2000);
  CHECK(scan.x < 0.42);
  CHECK(std::hypot(measured_pixels.x - scan.x, measured_pixels.y - scan.y) < 0.02);
  CHECK(added_pixels.x > 0.58);
  CHECK(png.measure_pixels(0, is_orange).pixel_count + png.measure_pixels(2, is_orange).pixel_count +
            png.measure_pixels(2, is_blue).pixel_count ==
        0);
}

TEST_CASE("write_image applies the up axis, azimuth and elevation") {
  const Scene chair = make_chair_scene();
  const Png front = render_png(chair, kFrontView);
  CHECK(render_png(chair, {.panel_width = kPanelWidth, .viewpoint = {parse_axis("y"), 180, 0}})
            .measure_pixels(0, is_blue)
            .x > 0.58);
  CHECK(render_png(chair, {.panel_width = kPanelWidth, .viewpoint = {parse_axis("-y"), 0, 0}})
            .measure_pixels(0, is_blue)
            .y > front.measure_pixels(0, is_blue).y + 0.1);
  const Eigen::Matrix3d y_to_z{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}};
  const Scene z_up = transform_scene(chair, [&](const Points& points) { return rotate_points(y_to_z, points); });
  CHECK(compute_mean_difference(render_png(z_up, {.panel_width = kPanelWidth, .viewpoint = {parse_axis("+z"), 0, 0}}),
                                front) < 0.1);
}

TEST_CASE("an image is independent of units, origin and thread count") {
  const Scene chair = make_chair_scene();
  const Png reference = render_png(chair);
  for (const SimilarityTransform& transform :
       {SimilarityTransform{{5e5, 4e6, 300}, 1}, SimilarityTransform{Point::Zero(), 1e-9},
        SimilarityTransform{{-7e12, 0, 0}, 1e12}}) {
    CHECK(
        compute_mean_difference(render_png(transform_scene(
                                    chair, [&](const Points& points) { return transform.denormalize_points(points); })),
                                reference) < 0.1);
  }
  const int original_thread_count = get_thread_count();
  set_thread_count(original_thread_count == 1 ? 3 : 1);
  CHECK(compute_mean_difference(render_png(chair), reference) == 0);
  set_thread_count(original_thread_count);
}

TEST_CASE("write_image orients a rotated chair upright, and shows both of its colors") {
  for (int seed = 0; seed < 4; ++seed) {
    const Eigen::Matrix3d rotation = sample_rotation(Rotations::any, Random(seed));
    const Scene scene =
        transform_scene(make_chair_scene(), [&](const Points& points) { return rotate_points(rotation, points); });
    const Point up = render::estimate_up_direction(
        render::create_splats(compute_bounding_sphere(scene.ground_truth).normalize_points(scene.ground_truth)));
    CHECK((rotation.transpose() * up)[1] > 0.99);
    const Png auto_oriented = render_png(scene);
    CHECK(std::min(auto_oriented.measure_pixels(1, is_blue).pixel_count,
                   auto_oriented.measure_pixels(1, is_orange).pixel_count) > 2000);
  }
}

TEST_CASE("outliers, duplicates and non-finite points do not change an image") {
  Scene chair = make_chair_scene();
  const PixelStatistics reference = render_png(chair, kFrontView).measure_pixels(0, is_blue);
  chair.scan.insert(chair.scan.end(), 500, Point(chair.scan[0]));
  chair.scan.insert(chair.scan.end(), {{40, 0, 0}, {1e300, 0, 0}, {NAN, 0, 0}, {0, HUGE_VAL, 0}});
  CHECK(render_png(chair, kFrontView).measure_pixels(0, is_blue).pixel_count / reference.pixel_count ==
        Approx(1).epsilon(0.03));
}

TEST_CASE("write_image renders single-point, collinear and planar clouds") {
  for (const Points& points : {Points{{3, 4, 5}}, Points(50, {1, 1, 1}), Points{{0, 0, 0}, {0, 1, 0}},
                               Points{{0, 0, 0}, {1, 0, 0}, {0, 0, 1}, {1, 0, 1}}}) {
    const Png png = render_png({"\xff\n\xc3\xa9" + std::string(999, 'w'), points});
    CHECK(png.width == kPanelWidth);
    CHECK(std::ranges::count_if(png.pixels, is_blue) > 0);
  }
}

TEST_CASE("added flags take precedence over distance to the scan, also after subsampling") {
  Scene chair = make_chair_scene(50'000);
  for (const Point& point : chair.completion) chair.added_flags.push_back(point[0] < 0);
  const Png png = render_png(chair, kFrontView);
  CHECK(png.measure_pixels(1, is_orange).x < 0.42);
  CHECK(png.measure_pixels(1, is_blue).x > 0.58);
}

TEST_CASE("error coloring marks the displaced points, and its legend is in the data's units") {
  Scene chair = make_chair_scene();
  for (Point& point : chair.completion) point[2] += point[0] > 0 && point[1] > 1.4 ? 0.29 : 0;
  RenderOptions error_options = kFrontView;
  error_options.color_mode = ColorMode::error;
  const PixelStatistics max_error_pixels = render_png(chair, error_options).measure_pixels(1, is_purple);
  CHECK(max_error_pixels.x > 0.55);
  CHECK(max_error_pixels.y < 0.45);
  const Scene millimeter_scene = transform_scene(
      chair, [](const Points& points) { return SimilarityTransform{Point::Zero(), 1000}.denormalize_points(points); });
  CHECK(render::build_render_scene(millimeter_scene, {}, 4000).error_legend.ticks ==
        std::vector<std::string>{"0", "150", "300+"});
  chair.ground_truth.clear();
  CHECK(render_png(chair, error_options).measure_pixels(1, is_purple).x > 0.6);
}

TEST_CASE("an HTML page escapes user text, and has a bounded size") {
  const TemporaryDirectory directory;
  const std::string injection_text = "</script><img src=x>\xff{{page.js}}";
  Scene chair = make_chair_scene(500);
  chair.title = injection_text;
  write_image(directory / "scene.HTML", chair);
  write_run_page(
      directory / "run.html",
      {injection_text, {{injection_text, injection_text}}, std::vector(1'000'000, 0.1), {}, {}, {}, NAN, {chair}});
  for (const char* name : {"scene.HTML", "run.html"}) {
    const std::string page = read_file(directory / name);
    CHECK(page.find("<img") == std::string::npos);
    CHECK(page.find("\\u003c/script>\\u003cimg src=x>\\ufffd{{page.js}}") != std::string::npos);
    CHECK(page.size() < 150'000);
  }
}

TEST_CASE("render_files draws a mesh's surface, not its vertices") {
  const TemporaryDirectory directory;
  write_file(directory / "square.ply", [](std::ostream& file) {
    file << "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
            "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n4 0 1 2 "
            "3\n";
  });
  render_files({directory / "square.ply"}, directory / "square.png", kFrontView);
  CHECK(Png(directory / "square.png").measure_pixels(0, is_blue).pixel_count > 0.7 * kPanelWidth * kPanelWidth);
}

TEST_CASE("rejected render requests write no file") {
  const TemporaryDirectory directory;
  const Path png = directory / "a.png";
  const Scene single_point_scene{.scan = {{0, 0, 0}}};
  CHECK_THROWS_WITH(validate_render_options("a.jpg"), Contains("a.jpg: an image cannot be written in this format"));
  CHECK_THROWS_WITH(render_files({directory / "absent.ply"}, directory / "png"), Contains(".png or .html"));
  CHECK_THROWS_WITH(write_image(png, {}), Contains("no finite points"));
  CHECK_THROWS_WITH(write_image(png, {.ground_truth = {{NAN, 0, 0}}}), Contains("no finite points"));
  CHECK_THROWS_WITH(write_image(png, single_point_scene, {ColorMode::error}), Contains("takes two clouds"));
  CHECK_THROWS_WITH(write_image(png, single_point_scene, {.panel_width = 0}), Contains("size cannot be 0"));
  CHECK_THROWS_WITH(write_image(png, single_point_scene, {.viewpoint = {Point::Zero()}}), Contains("up axis"));
  CHECK_THROWS_WITH(write_image(png, single_point_scene, {.viewpoint = {.azimuth = NAN}}), Contains("out of range"));
  CHECK_THROWS_WITH(write_image(png, {.completion = single_point_scene.scan, .added_flags = {0, 1}}),
                    Contains("2 flags"));
  CHECK_THROWS_WITH(parse_axis("-"), Contains("not an axis"));
  CHECK_THROWS_WITH(parse_color_mode("red"), Contains("origin or error"));
  CHECK(std::filesystem::is_empty(directory.get_path()));
}
