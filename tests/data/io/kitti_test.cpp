// Headerless .bin files, whose record length is inferred or given.
#include "data/file_helpers.h"

namespace camfgp {
namespace {

/// Encodes each point, followed by a random value in each of the `ranges`. A range above 1 holds integers.
std::string encode_float_records(const Points& points, const std::vector<Index>& ranges, Random random) {
  std::vector<float> values;
  for (const Point& point : points) {
    for (const double value : point) values.push_back(static_cast<float>(value));
    for (const Index range : ranges) {
      values.push_back(
          static_cast<float>(range == 1 ? random.sample_uniform(0, 1) : static_cast<double>(random.sample_int(range))));
    }
  }
  return encode_bytes(values);
}

/// Points in a box of 4 x 2 x 1 around `center`, which float32 represents exactly.
Points make_float32_box_points(Index point_count, const Point& center, Random random) {
  Points points;
  const auto sample_offset = [&] { return static_cast<double>(random.sample_int(1025) - 512) / 1024; };
  while (std::ssize(points) < point_count)
    points.push_back(center + Point{4 * sample_offset(), 2 * sample_offset(), sample_offset()});
  return points;
}

TEST_CASE("the record length of a .bin file is inferred from its values") {
  for (int seed = 0; seed < 12; ++seed) {
    const Point center = seed % 2 == 0 ? Point{0, 0, 0} : Point{9, -3, 1};
    const Points points = make_float32_box_points(seed < 6 ? 240 : 6000, center, Random(seed));
    for (const std::vector<Index>& ranges :
         {std::vector<Index>{}, {1}, {256}, {1, 32}, {256, 2}, {256, 256, 256}, {4000, 256, 256, 256}}) {
      INFO(ranges.size(), " extra values with seed ", seed);
      const Geometry cloud = read_cloud_from_bytes("a.bin", encode_float_records(points, ranges, Random(seed + 50)));
      CHECK(cloud.get_points() == points);
      CHECK(cloud.get_cloud().has_attribute(kColors) == (ranges.size() >= 3));
      CHECK(cloud.get_cloud().has_attribute(kIntensities) == (ranges.size() % 3 != 0));
    }
  }
}

TEST_CASE("a .bin file with too few points to determine its record length is read only if one layout fits") {
  const Geometry frame = read_cloud_from_bytes("a.bin", encode_bytes<float>({1, 2, 3, 0.5, -4, 5, 6, 0}));
  CHECK(frame.get_points() == Points{{1, 2, 3}, {-4, 5, 6}});
  CHECK(frame.get_cloud().copy_attribute(kIntensities) == std::vector<float>{0.5, 0});
  const Geometry sweep = read_cloud_from_bytes("a.pcd.bin", encode_bytes<float>({1, 2, 3, 9, 0, -4, 5, 6, 9, 1}));
  CHECK(sweep.get_points() == frame.get_points());
  CHECK(sweep.get_cloud().copy_attribute(AttributeKey<float>{"ring"}) == std::vector<float>{0, 1});
  expect_read_error("a.bin", encode_bytes<float>({1, 2, 3}), {"12 bytes", "float32"});

  const TemporaryDirectory directory;
  const Path file = write_test_file(directory / "a.bin", encode_bytes<float>({1, 2, 3, -1, 2, 3, 1, 2, 3, 1, 2, 3}));
  expect_error([&] { read_cloud(file); }, {"how many float32 values", "`columns`"});
  CHECK(read_cloud(file, {"x,y,z"}).get_points().at(1) == Point{-1, 2, 3});
  CHECK(read_cloud(file, {"_,x,y,z"}).get_points().at(0) == Point{2, 3, -1});
  expect_error([&] { read_cloud(file, {"x,y,z,_,_"}); }, {"48 bytes", "5 float32"});
}

TEST_CASE("a period of six values is one point only if its halves have different value distributions") {
  const Points points = make_float32_box_points(600, {0, 0, 0}, Random(1));
  const Geometry waymo_frame = read_cloud_from_bytes("a.bin", encode_float_records(points, {4000, 1, 2}, Random(2)));
  CHECK(waymo_frame.get_points() == points);
  CHECK(!waymo_frame.get_cloud().has_attribute(kColors));
  Points two_planes;
  for (int i = 0; i < 3200; ++i) two_planes.push_back(Eigen::Vector3i(i / 80, i / 2 % 40, i % 2 * 39).cast<double>());
  expect_read_error("a.bin", encode_float_records(two_planes, {}, Random(3)), {"one point or several", "`columns`"});
}

TEST_CASE("a truncated .bin file, and one of another scalar type, are rejected") {
  const std::string frame = encode_float_records(make_float32_box_points(100, {9, -3, 1}, Random(1)), {1}, Random(2));
  expect_read_error("a.bin", frame.substr(0, frame.size() - 4), {"1596 bytes", "4 float32"});
  expect_read_error("a.bin", encode_bytes<int>({1, 2, 3, 4}), {"float32", ".npy"});
  std::vector<double> values;
  for (const Point& point : generate_random_points(200, Random(3))) values.append_range(to_array(point));
  expect_read_error("a.bin", encode_bytes(values), {"float32", ".npy"});
}

}  // namespace
}  // namespace camfgp
