// Fields and metadata other than the standard attributes, in PLY, PCD, NPY, NPZ and LAS.
#include "camfgp/data/io/common/named_attributes.h"

#include "data/npz_archive.h"

namespace camfgp {
namespace {

using namespace std::string_literals;
using Names = std::vector<std::string>;

std::vector<double> get_named_values(const Geometry& cloud, const std::string& name) {
  INFO(name);
  REQUIRE(cloud.get_cloud().attributes.contains(name));
  return cloud.get_cloud().attributes.at(name).visit_scalars(
      [](auto values) { return std::vector<double>(values.begin(), values.end()); });
}

Geometry reload_cloud(const std::string& name, const Geometry& cloud, Encoding encoding = Encoding::binary) {
  const TemporaryDirectory directory;
  write_cloud(directory / name, cloud, encoding);
  return read_cloud(directory / name);
}

std::string encode_cloud(const std::string& name, const Geometry& cloud) {
  const TemporaryDirectory directory;
  write_cloud(directory / name, cloud);
  return read_file(directory / name);
}

/// `properties` are those after x, y and z, each as "TYPE NAME".
std::string make_text_ply(const Names& properties, const Names& rows, const std::string& other_elements = "") {
  std::string content = std::format("ply\nformat ascii 1.0\nelement vertex {}\n", rows.size());
  for (const char* axis : {"x", "y", "z"}) content += std::format("property float {}\n", axis);
  for (const std::string& property : properties) content += std::format("property {}\n", property);
  content += other_elements + "end_header\n";
  for (const std::string& row : rows) content += row + '\n';
  return content;
}

TEST_CASE("a named attribute of any dtype round-trips through PLY, PCD, NPY and LAS") {
  for (int seed = 0; seed < 10; ++seed) {
    Random random(seed);
    // The larger clouds span several blocks of records.
    PointCloud cloud{generate_random_points(1 + 400 * seed, random.derive_stream("points"))};
    const auto dtype = static_cast<AttributeDType>(seed);
    AttributeArray values(dtype, 1, std::ssize(cloud.points));
    values.visit_scalars([&]<class Scalar>(std::span<Scalar> scalars) {
      for (Scalar& scalar : scalars) scalar = static_cast<Scalar>(static_cast<std::int64_t>(random.next_bits() >> 24));
    });
    cloud.set_attribute("My_Label", values);
    for (const std::string name : {"a.ply", "a.pcd", "a.npy", "a.las"}) {
      for (const Encoding encoding : {Encoding::binary, Encoding::ascii}) {
        INFO(name, " with seed ", seed);
        CHECK(list_unsupported_attributes(name, cloud).empty());
        const Geometry reloaded_cloud = reload_cloud(name, cloud, encoding);
        CHECK(get_named_values(reloaded_cloud, "My_Label") == get_named_values(cloud, "My_Label"));
        const bool is_narrowed = name == "a.ply" && (dtype == AttributeDType::i64 || dtype == AttributeDType::u64);
        CHECK((reloaded_cloud.get_cloud().attributes.at("My_Label").get_dtype() == dtype) != is_narrowed);
      }
    }
    for (const char* name : {"a.obj", "a.off", "a.glb"})
      CHECK(list_unsupported_attributes(name, cloud) == Names{"My_Label"});
  }
}

TEST_CASE("times in nanoseconds keep their last digits, or those are reported as lost") {
  PointCloud cloud{kTwoPoints};
  cloud.set_attribute("t", AttributeArray::from_values(std::vector<std::uint64_t>{1700000000000000001, 7}));
  for (const char* name : {"a.pcd", "a.npy", "a.las"})
    CHECK(reload_cloud(name, cloud).get_cloud().attributes == cloud.attributes);
  CHECK(list_unsupported_attributes("a.ply", cloud) == Names{"last digits of t"});
  CHECK(list_unsupported_attributes("a.npy", reload_cloud("a.pcd", cloud, Encoding::ascii)) ==
        Names{"last digits of t"});
}

TEST_CASE("a field of several values stays one field in PCD, and is split in other formats") {
  const Geometry cloud = read_cloud_from_bytes(
      "a.pcd",
      "COLUMNS x y z _ fpfh empty\nSIZE 4 4 4 1 4 4\nTYPE F F F U F F\nCOUNT 1 1 1 2 2 0\nPOINTS 2\nDATA ascii\n"
      "1 2 3 0 0 7 8\n4 5 6 0 0 9 10\n");
  CHECK(cloud.get_cloud().attributes.size() == 1);
  CHECK(get_named_values(reload_cloud("a.pcd", cloud), "fpfh") == std::vector<double>{7, 8, 9, 10});
  for (const char* name : {"a.ply", "a.npy", "a.las"})
    CHECK(get_named_values(reload_cloud(name, cloud), "fpfh_1") == std::vector<double>{8, 10});
}

TEST_CASE("a name that is repeated, reserved or unsafe in a header is changed, and its values are kept") {
  const Geometry cloud = reload_cloud(
      "a.npy", read_cloud_from_bytes(
                   "a.ply", make_text_ply({"int a", "int a", "int normals", "int nx", "int =b,'c'", "int shape"},
                                          {"0 0 0 1 2 3 4 5 6"})));
  std::vector<double> values;
  for (const auto& [name, attribute] : cloud.get_cloud().attributes) {
    CHECK((!is_standard_attribute(name) && name == sanitize_name(name)));
    values.push_back(get_named_values(cloud, name).at(0));
  }
  std::ranges::sort(values);
  CHECK(values == std::vector<double>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("the lists, face properties and elements that a PLY reader skips are reported as lost") {
  const std::string content =
      make_text_ply(
          {"list uchar int tags"}, {"0 0 0 0", "1 0 0 1 5", "0 1 0 0"},
          "element face 1\nproperty list uchar int vertex_indices\nproperty uchar red\nelement edge 1\nproperty int a\n"
          "element camera 0\nproperty int a\n") +
      "3 0 1 2 9\n4\n";
  CHECK(list_unsupported_attributes("a.ply", read_cloud_from_bytes("a.ply", content)) ==
        Names{"tags", "face red", "edge elements"});
}

TEST_CASE("PLY triangle strips restart at -1, and keep one winding order") {
  const std::string content = make_text_ply({}, {"0 0 0", "1 0 0", "0 1 0", "1 1 0", "0 2 0"},
                                            "element tristrips 1\nproperty list int int vertex_indices\n");
  CHECK(read_cloud_from_bytes("a.ply", content + "9 0 1 2 3 3 -1 2 3 4\n").mesh.triangles ==
        std::vector<Face>{{0, 1, 2}, {2, 1, 3}, {2, 3, 4}});
}

TEST_CASE("a polygon of many random vertices, which crosses itself, becomes a triangle fan") {
  std::string vertices, face = "f";
  for (int i = 0; const Point& point : generate_random_points(20'000, Random(1))) {
    vertices += std::format("v {} {} 0\n", point[0], point[1]);
    face += std::format(" {}", ++i);
  }
  const std::vector<Face> triangles = read_cloud_from_bytes("a.obj", vertices + face).mesh.triangles;
  CHECK(triangles.size() == 19'998);
  CHECK(triangles.back() == Face{0, 19'998, 19'999});
}

TEST_CASE("a Gaussian splat has colors, keeps its coefficients, and has no zero normals") {
  const Geometry cloud = read_cloud_from_bytes(
      "a.ply", make_text_ply({"float nx", "float ny", "float nz", "float f_dc_0", "float f_dc_1", "float f_dc_2"},
                             {"1 2 3 0 0 0 1.0079 -0.3823 -9"}));
  CHECK(cloud.get_cloud().copy_attribute(kColors) == std::vector{Color{200, 100, 0, 255}});
  CHECK(get_named_values(cloud, "f_dc_2") == std::vector<double>{-9});
  CHECK(!cloud.get_cloud().has_attribute(kNormals));
}

TEST_CASE("the range of colors allows overshoot and both 16-bit scales, and 16 bits are kept") {
  const auto read_colors = [](const std::string& type, const Names& rows) {
    return read_cloud_from_bytes("a.ply", make_text_ply({type + " red", type + " green", type + " blue"}, rows));
  };
  CHECK(read_colors("float", {"0 0 0 0.8 0.4 0.2", "0 0 0 1.3 0.4 -0.1"}).get_cloud().copy_attribute(kColors) ==
        std::vector<Color>{{204, 102, 51, 255}, {255, 102, 0, 255}});
  CHECK(read_colors("float", {"0 0 0 0.8 100.2 50"}).get_cloud().copy_attribute(kColors)[0] == Color{1, 100, 50, 255});
  const Geometry shifted_cloud = read_colors("ushort", {"0 0 0 65280 51200 12800"});
  CHECK(shifted_cloud.get_cloud().copy_attribute(kColors)[0] == Color{255, 200, 50, 255});
  CHECK(shifted_cloud.get_cloud().attributes.size() == 1);
  const Geometry uint16_cloud = reload_cloud("a.ply", read_colors("ushort", {"0 0 0 1000 2000 65000"}));
  CHECK(uint16_cloud.get_cloud().copy_attribute(kColors)[0] == Color{4, 8, 253, 255});
  CHECK(encode_cloud("a.las", uint16_cloud).ends_with(encode_bytes<std::uint16_t>({1000, 2000, 65000})));
}

TEST_CASE("a PCD file's pose and grid are kept, or reported as lost") {
  const std::string content =
      "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 1\nHEIGHT 2\nVIEWPOINT 1 2 3 0.6 0 0 0.8\nDATA ascii\n1 2 3\n";
  const Geometry cloud = read_cloud_from_bytes("a.pcd", content + "4 5 6\n");
  CHECK(encode_cloud("a.pcd", cloud).contains("WIDTH 1\nHEIGHT 2\nVIEWPOINT 1 2 3 0.6 0 0 0.8\n"));
  CHECK(list_unsupported_attributes("a.pcd", cloud).empty());
  CHECK(list_unsupported_attributes("a.ply", cloud) == Names{"viewpoint", "organized layout"});
  const Geometry cloud_with_hole = read_cloud_from_bytes("a.pcd", content + "nan nan nan\n");
  CHECK(list_unsupported_attributes("a.pcd", cloud_with_hole) == Names{"organized layout"});
  CHECK(encode_cloud("a.pcd", cloud_with_hole).contains("WIDTH 1\nHEIGHT 1\n"));
}

TEST_CASE("a point that Microsoft's C runtime printed as not finite is dropped") {
  for (const char* text : {"1.#QNAN", "-1.#IND00", "1.#INF"})
    CHECK(read_cloud_from_bytes("a.pcd", replace_substrings(kPcd, "2.5", text)).dropped_count == 1);
}

TEST_CASE("PCD coordinates that need float64 are written as text") {
  const Points points{{500000.125, 4100009.001, 1}, {500001, 4100009, 2}};
  CHECK(encode_cloud("a.pcd", points).contains("DATA ascii\n"));
  CHECK(reload_cloud("a.pcd", points).get_points() == points);
  CHECK(encode_cloud("a.pcd", kTwoPoints).contains("DATA binary\n"));
}

TEST_CASE("NPY reads float16, booleans, padding, subarrays and a packed color that is a NaN") {
  CHECK(read_cloud_from_bytes("a.npy",
                              make_npy("'<f2'", false, "1, 3", encode_bytes<std::uint16_t>({0x3E00, 0xC400, 0x0001})))
            .get_points() == Points{{1.5, -4, 0x1p-24}});
  const Geometry cloud = read_cloud_from_bytes(
      "a.npy", make_npy("[('x', '<f4'), ('y', '<f4'), ('z', '<f4'), ('', '|V4'), ('rgb', '<f4'), ('valid', '|b1'), "
                        "('uv', '>i2', (2,)), ('t', '<M8[ns]')]",
                        false, "1, 1",
                        encode_bytes<float>({1, 2, 3, 9}) + "\x32\x64\x90\xFF\1" +
                            encode_bytes<std::int16_t>({-5, 6}, true) + encode_bytes<Index>({7})));
  CHECK(cloud.get_points() == Points{{1, 2, 3}});
  CHECK(cloud.get_cloud().copy_attribute(kColors) == std::vector{Color{144, 100, 50, 255}});
  CHECK(get_named_values(cloud, "valid") == std::vector<double>{1});
  CHECK(get_named_values(cloud, "uv") == std::vector<double>{-5, 6});
  CHECK(get_named_values(cloud, "t") == std::vector<double>{7});
  CHECK(cloud.get_cloud().attributes.size() == 4);
}

TEST_CASE("an NPY array of three dimensions is read if it is a point map, and rejected if it is a batch") {
  std::vector<float> point_map, batch;
  for (int row = 0; row < 12; ++row) {
    for (int column = 0; column < 16; ++column)
      point_map.insert(point_map.end(), {static_cast<float>(column), static_cast<float>(row), column == 3 ? NAN : 9});
  }
  for (const Point& point : generate_random_points(12 * 16, Random(1)))
    batch.insert(batch.end(), point.begin(), point.end());
  const Geometry cloud = read_cloud_from_bytes("a.npy", make_npy("'<f4'", false, "12, 16, 3", encode_bytes(point_map)));
  CHECK(cloud.get_points().back() == Point{15, 11, 9});
  CHECK(cloud.dropped_count == 12);
  expect_read_error("a.npy", make_npy("'<f4'", false, "12, 16, 3", encode_bytes(batch)), {"12, 16, 3", "batch"});
}

TEST_CASE("an NPZ archive's arrays are the points, their attributes and the faces") {
  const std::string labels = make_npy("'<i8'", false, "2,", encode_bytes<Index>({3, -4}));
  const std::string normals = make_npy("'<f8'", true, "2, 3", encode_bytes<double>({1, 0, 0, 1, 0, 0}));
  for (const bool is_deflated : {false, true}) {
    const std::string content = make_npz({{"Points", kTwoPointsNpy},
                                          {"label", labels},
                                          {"normals", normals},
                                          {"faces", make_npy("'|u1'", false, "1, 3", "\0\1\1"s)},
                                          {"scale", make_npy("'<f4'", false, "", "1234")}},
                                         is_deflated);
    const Geometry cloud = read_cloud_from_bytes("a.npz", content);
    CHECK(cloud.get_points() == kTwoPoints);
    CHECK(cloud.get_cloud().copy_attribute(kNormals) == std::vector<Normal>{{1, 0, 0}, {0, 1, 0}});
    CHECK(get_named_values(cloud, "label") == std::vector<double>{3, -4});
    CHECK(cloud.mesh.triangles == std::vector<Face>{{0, 1, 1}});
    CHECK(list_unsupported_attributes("a.ply", cloud) == Names{"scale"});
  }
  CHECK(read_cloud_from_bytes("a.npz", make_npz({{"arr_0", kTwoPointsNpy}, {"arr_1", labels}})).get_points() ==
        kTwoPoints);
  CHECK(read_cloud_from_bytes("a.npz", make_npz({{"x", labels}, {"y", labels}, {"z", labels}})).get_points().at(1) ==
        Point{-4, -4, -4});
  expect_read_error("a.npz", make_npz({{"partial", kTwoPointsNpy}, {"complete", kTwoPointsNpy}}),
                    {"complete, partial", "several"});
  expect_read_error("a.npz", replace_substrings(make_npz({{"points", kTwoPointsNpy}}), "<f4", ">f4"), {"corrupt"});
  check_corruption_handling("a.npz", make_npz({{"points", kTwoPointsNpy}}, true), Truncation::may_be_accepted);
}

/// A LAS 1.2 file of point format 1 with a coordinate system. Of its three points, the second is withheld.
std::string make_las_with_withheld_point() {
  std::string content = encode_cloud("a.las", kTwoPoints).substr(0, 227);
  content.replace(6, 1, "\1")
      .replace(96, 15,
               encode_bytes<int>({227 + 54 + 4, 1}) + '\1' + encode_bytes<std::int16_t>({28}) + encode_bytes<int>({3}))
      .replace(131, 48, encode_bytes<double>({0.5, 0.5, 0.5, 10, 20, 30}));
  content += "\0\0LASF_Projection\0"s + encode_bytes<std::uint16_t>({34735, 4}) + std::string(32, '\0') + "EPSG";
  for (const int i : {0, 1, 2}) {
    // Return 2 of 3, class 6, a scan angle of -5, and source 9.
    content +=
        encode_bytes<int>({i, 0, 0}) +
        encode_bytes<std::uint8_t>({0, 0, 0b011'010, static_cast<std::uint8_t>(i == 1 ? 0x86 : 6), 251, 0, 9, 0}) +
        encode_bytes<double>({400000.25 + i});
  }
  return content;
}

TEST_CASE("LAS omits withheld points, and keeps its fields and its coordinate system") {
  const Geometry original_cloud = read_cloud_from_bytes("a.las", make_las_with_withheld_point());
  CHECK(original_cloud.metadata.withheld_count == 1);
  CHECK(list_unsupported_attributes("a.las", original_cloud) == Names{"withheld points"});
  CHECK(list_unsupported_attributes("a.ply", original_cloud) ==
        Names{"withheld points", "GPS time type", "coordinate system"});
  for (const Geometry& cloud : {original_cloud, reload_cloud("a.las", original_cloud)}) {
    CHECK(compute_max_distance(cloud.get_points(), {{10, 20, 30}, {11, 20, 30}}) < 1e-9);
    CHECK(cloud.get_cloud().attributes.size() == 6);
    for (const auto& [name, value] : {std::pair("return_number", 2.0),
                                      {"number_of_returns", 3},
                                      {"classification", 6},
                                      {"scan_angle_rank", -5},
                                      {"point_source_id", 9}})
      CHECK(get_named_values(cloud, name) == std::vector(2, value));
    CHECK(get_named_values(cloud, "gps_time") == std::vector{400000.25, 400002.25});
    CHECK(cloud.metadata.records == original_cloud.metadata.records);
  }
  CHECK(encode_cloud("a.las", original_cloud).substr(227, 58) == make_las_with_withheld_point().substr(227, 58));
  check_corruption_handling("a.las", make_las_with_withheld_point());
}

TEST_CASE("LAS keeps a field that only its last points use, and is version 1.4 for classes above 31") {
  PointCloud cloud{generate_random_points(3000, Random(1))};
  std::vector<float> classes(3000, 0), return_numbers(3000, 1);
  classes.back() = 64;
  return_numbers.back() = 2;
  cloud.set_attribute("scalar_Classification", AttributeArray::from_values(classes));
  cloud.set_attribute("ReturnNumber", AttributeArray::from_values(return_numbers));
  const std::string content = encode_cloud("a.las", cloud);
  CHECK(content.size() == 375 + 3000 * 30);
  const Geometry reloaded_cloud = read_cloud_from_bytes("a.las", content);
  CHECK(std::ranges::equal(get_named_values(reloaded_cloud, "classification"), classes));
  CHECK(std::ranges::equal(get_named_values(reloaded_cloud, "return_number"), return_numbers));

  const std::string evlr = std::string(20, 'a') + encode_bytes<Index>({300}) + std::string(332, 'a');
  std::string with_evlr = content + evlr;
  with_evlr.replace(235, 12, encode_bytes<Index>({std::ssize(content)}) + encode_bytes<int>({1}));
  CHECK(read_cloud_from_bytes("a.las", with_evlr).get_points().size() == 3000);
  expect_read_error("a.las", with_evlr.replace(247, 8, encode_bytes<Index>({3010})), {"3010", "after 3000"});
  expect_read_error("a.las", with_evlr.replace(247, 8, encode_bytes<Index>({400})), {"400 points", "has 3000"});
}

TEST_CASE("LAS extra bytes are scaled as their descriptor says") {
  PointCloud cloud{kTwoPoints};
  cloud.set_attribute("height", AttributeArray::from_values(std::vector<std::int16_t>{4, -6}));
  std::string content = encode_cloud("a.las", cloud);
  constexpr std::size_t kDescriptorOffset = 227 + 54;
  content[kDescriptorOffset + 3] = 0x18;
  content.replace(kDescriptorOffset + 112, 32, encode_bytes<double>({0.5, 0, 0, 100}));
  CHECK(get_named_values(read_cloud_from_bytes("a.las", content), "height") == std::vector<double>{102, 97});
}

TEST_CASE("E57 is rejected by name, with a way to convert it") {
  expect_read_error("a.E57", "ASTM-E57", {"E57 files", "pdal translate"});
}

}  // namespace
}  // namespace camfgp
