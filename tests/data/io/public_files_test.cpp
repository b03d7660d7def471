#include <sstream>

#include "camfgp/data/geometry/surface_sampling.h"
#include "data/file_helpers.h"
#include "support/paths.h"

namespace camfgp {
namespace {

TEST_CASE("public files match the results of other readers") {
  const Path directory = get_test_data_directory() / "formats";
  if (!has_test_data(directory)) return;
  std::istringstream rows(read_file(directory / "EXPECTED.tsv"));
  std::string row;
  std::getline(rows, row);
  while (std::getline(rows, row)) {
    std::istringstream columns(row);
    std::array<std::string, 9> cells;  // file, points, area, and the two corners of the bounds
    for (std::string& cell : cells) std::getline(columns, cell, '\t');
    INFO(cells[0]);
    if (!get_missing_library_error(cells[0]).empty()) continue;  // the LAZ and glTF test cases report that skip
    if (cells[1] == "error") {
      CHECK_THROWS_AS(read_cloud(directory / cells[0]), Error);
      continue;
    }
    const Geometry cloud = read_cloud(directory / cells[0]);
    if (!cells[1].empty()) CHECK(cloud.get_points().size() == std::stoul(cells[1]));
    const double area = cells[2].empty() ? 0 : std::stod(cells[2]);
    CHECK(std::abs(compute_area(cloud.mesh) - area) <= 1e-6 * area);
    const auto [low, high] = compute_bounding_box(cloud.get_points());
    for (int axis = 0; axis < 3; ++axis) {
      CHECK(std::abs(low[axis] - std::stod(cells[3 + axis])) < 1e-5);
      CHECK(std::abs(high[axis] - std::stod(cells[6 + axis])) < 1e-5);
    }
  }
}

TEST_CASE("a LAZ file matches the equivalent LAS file, and a truncated one is rejected") {
  const Path directory = get_test_data_directory() / "formats";
  if (!has_test_data(directory) || !has_format_support("a.laz")) return;
  const Geometry laz_cloud = read_cloud(directory / "laz/laspy_simple.laz"),
                 las_cloud = read_cloud(directory / "las/laspy_simple.las");
  CHECK(laz_cloud.get_points() == las_cloud.get_points());
  CHECK(laz_cloud.get_cloud().copy_attribute(kColors) == las_cloud.get_cloud().copy_attribute(kColors));
  CHECK(laz_cloud.get_cloud().copy_attribute(kIntensities) == las_cloud.get_cloud().copy_attribute(kIntensities));
  std::string content = read_file(directory / "laz/laspy_simple.laz");
  expect_read_error("a.laz", content.substr(0, 9000), {"1065"});
  content[340] = '\x90';
  expect_read_error("a.laz", content, {"index"});
}

}  // namespace
}  // namespace camfgp
