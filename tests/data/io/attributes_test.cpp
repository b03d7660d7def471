// Round trips of colors, intensities, normals and flags in each format, and LAS.
#include "data/file_helpers.h"

namespace camfgp {
namespace {

/// Returns a cloud with a random scale, offset and subset of attributes.
PointCloud generate_random_cloud(Random random) {
  PointCloud cloud{generate_random_points(1 + random.sample_int(300), random.derive_stream("points"))};
  const double scale = std::pow(10, random.sample_uniform(-4, 4)), offset = random.sample_int(2) == 0 ? 0 : 4e6;
  for (std::size_t i = 0; Point& point : cloud.points) {
    point = point * scale + Point{offset, -offset, 0};
    cloud.ensure_attribute(kColors)[i] =
        std::bit_cast<Color>(static_cast<std::uint32_t>(random.next_bits() | 0x02000002));
    cloud.ensure_attribute(kIntensities)[i] = static_cast<float>(1 + random.sample_int(65535));
    cloud.ensure_attribute(kNormals)[i] = {static_cast<float>(random.sample_normal()), -0.5F, 1e-9F};
    cloud.ensure_attribute(kAddedFlags)[i] = i == 0 || random.sample_int(2) == 0 ? 1 : 0;
    ++i;
  }
  std::erase_if(cloud.attributes, [&](const auto&) { return random.sample_int(2) == 0; });
  return cloud;
}

TEST_CASE("a cloud round-trips through every format, except for the attributes reported as lost") {
  const TemporaryDirectory directory;
  for (int seed = 0; seed < 24; ++seed) {
    const PointCloud cloud = generate_random_cloud(Random(seed));
    const auto [low, high] = compute_bounding_box(cloud.points);
    for (const std::string name : {"a.ply", "a.pcd", "a.npy", "a.las", "a.csv", "a.txt"}) {
      INFO(name, " with seed ", seed);
      write_cloud(directory / name, cloud, seed % 2 == 0 ? Encoding::ascii : Encoding::binary);
      const Geometry reloaded_cloud = read_cloud(directory / name);
      const std::vector<std::string> lost_attributes = list_unsupported_attributes(name, cloud);
      CHECK((lost_attributes.empty() || name == "a.las"));
      CHECK(compute_max_distance(reloaded_cloud.get_points(), cloud.points) <= 4e-6 * (high - low).norm() + 1e-9);
      CHECK((reloaded_cloud.get_cloud().copy_attribute(kColors) == cloud.copy_attribute(kColors)) ==
            (std::ranges::count(lost_attributes, "transparency") == 0));
      CHECK((reloaded_cloud.get_cloud().copy_attribute(kNormals) == cloud.copy_attribute(kNormals)) ==
            (std::ranges::count(lost_attributes, "normals") == 0));
      CHECK(reloaded_cloud.get_cloud().copy_attribute(kIntensities) == cloud.copy_attribute(kIntensities));
      CHECK(reloaded_cloud.get_cloud().copy_attribute(kAddedFlags) == cloud.copy_attribute(kAddedFlags));
    }
  }
}

TEST_CASE("nearby georeferenced points keep their precision in text formats and in LAS") {
  const TemporaryDirectory directory;
  const Points georeferenced_points{{836419.83944702, 818050.75254822, 4.88366508},
                                    {836419.83819771, 818050.752388, 4.88237095}};
  const Geometry parsed_cloud = read_cloud_from_bytes(
      "a.xyz", "836419.83944702 818050.75254822 4.88366508\n836419.83819771 818050.752388 4.88237095\n");
  for (const std::string name : {"a.xyz", "a.csv", "a.las"}) {
    write_cloud(directory / name, parsed_cloud);
    CHECK(compute_max_distance(read_cloud(directory / name).get_points(), georeferenced_points) < 1e-9);
  }
}

TEST_CASE("dropping a point also drops its attributes") {
  const Geometry cloud = read_cloud_from_bytes("a.csv", "x,y,z,intensity,added\n1,2,3,7,0\n1,,3,8,0\n4,5,6,9,1\n");
  CHECK(cloud.dropped_count == 1);
  CHECK(cloud.get_cloud().copy_attribute(kIntensities) == std::vector<float>{7, 9});
  CHECK(cloud.get_cloud().copy_attribute(kAddedFlags) == std::vector<std::uint8_t>{0, 1});
}

TEST_CASE("the color range is inferred from the maximum value in the entire file") {
  CHECK(read_cloud_from_bytes("a.csv", "x,y,z,r,g,b\n0,0,0,1,0,0\n0,0,0,200,0,0\n")
            .get_cloud()
            .copy_attribute(kColors)[0] == Color{1, 0, 0, 255});
  CHECK(read_cloud_from_bytes("a.csv", "x,y,z,r,g,b\n0,0,0,200,0,0\n0,0,0,65535,0,0\n")
            .get_cloud()
            .copy_attribute(kColors) == std::vector<Color>{{1, 0, 0, 255}, {255, 0, 0, 255}});
}

TEST_CASE("LAS stores the added flag as its synthetic bit, and rescales non-integer intensities") {
  const TemporaryDirectory directory;
  PointCloud cloud{{{0, 0, 0}, {1, 2, 3}}};
  cloud.set_attribute(kColors, {{9, 8, 7, 255}, {0, 0, 255, 255}});
  cloud.set_attribute(kIntensities, {0.2F, 1});
  cloud.set_attribute(kAddedFlags, {0, 1});
  CHECK(list_unsupported_attributes("a.las", cloud) == std::vector<std::string>{"scale of the intensities"});
  write_cloud(directory / "a.las", cloud);
  const std::string content = read_file(directory / "a.las");
  CHECK(content.at(227 + 26 + 15) == 0x20);
  const Geometry reloaded_cloud = read_cloud(directory / "a.las");
  CHECK(reloaded_cloud.get_cloud().copy_attribute(kIntensities) == std::vector<float>{13107, 65535});
  CHECK(reloaded_cloud.get_cloud().copy_attribute(kColors) == cloud.copy_attribute(kColors));
  expect_read_error("a.las", std::string(content).replace(107, 4, encode_bytes<int>({400'000'000})),
                    {"400000000", "only 2"});
  check_corruption_handling("a.las", content);

  // The same header as version 1.4's, with one record of point format 7 and two extra bytes.
  std::string las14_content = content.substr(0, 227) + std::string(375 - 227, '\0');
  las14_content.replace(25, 1, "\4")
      .replace(96, 4, encode_bytes<int>({375}))
      .replace(104, 7, '\7' + encode_bytes<std::int16_t>({38, 0, 0}));
  las14_content.replace(131, 48, encode_bytes<double>({0.5, 0.5, 0.5, 10, 20, 30})).replace(247, 1, "\1");
  las14_content +=
      encode_bytes<int>({1, -2, 3}) + encode_bytes<std::uint16_t>({5, 0x0111, 0, 0, 0, 0, 0, 0, 0, 65535, 0, 257, 9});
  const Geometry las14_cloud = read_cloud_from_bytes("a.las", las14_content);
  CHECK(las14_cloud.get_points() == Points{{10.5, 19, 31.5}});
  CHECK(las14_cloud.get_cloud().copy_attribute(kColors) == std::vector{Color{255, 0, 1, 255}});
  CHECK(las14_cloud.get_cloud().copy_attribute(kAddedFlags).at(0) == 1);
}

}  // namespace
}  // namespace camfgp
