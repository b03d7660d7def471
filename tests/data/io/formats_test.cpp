#include <bit>
#include <clocale>

#include "data/samples.h"

namespace camfgp {
namespace {

using namespace std::string_literals;

TEST_CASE("every layout of an NPY array gives the same cloud") {
  const std::vector<float> rows{1.5, 2.5, 3.5, -4, 5, 0.25};
  for (const std::string& file_content : {
           make_npy("'<f4'", false, "2, 3", encode_bytes(rows)),
           make_npy("'<f4'", false, "1, 2, 3", encode_bytes(rows), 2),
           make_npy("'>f4'", false, "2L, 3L", encode_bytes(rows, true), 3),
           make_npy("'<f8'", true, "2, 3", encode_bytes<double>({1.5, -4, 2.5, 5, 3.5, 0.25})),
           make_npy("'<f4'", false, "2, 6", encode_bytes<float>({1.5, 2.5, 3.5, 9, 9, 9, -4, 5, 0.25, 9, 9, 9})),
           make_npy("'<f4'", true, "2, 5", encode_bytes<float>({1.5, -4, 2.5, 5, 3.5, 0.25, 9, 9, 9, 9})),
           make_npy("[('X', '<f4'), ('Y', '<f4'), ('Z', '<f4')]", false, "2,", encode_bytes(rows)),
       }) {
    CHECK(read_cloud_from_bytes("a.npy", file_content).get_points() == kTwoPoints);
  }
  CHECK(read_cloud_from_bytes("a.NPY", make_npy("'<i2'", false, "1, 3", encode_bytes<std::int16_t>({-1, 2, 3})))
            .get_points() == Points{{-1, 2, 3}});
}

TEST_CASE("a transposed NPY array is accepted only if its shape is unambiguous") {
  std::vector<float> values(300);
  for (int i = 0; i < 300; ++i) values[i] = static_cast<float>(i);
  CHECK(read_cloud_from_bytes("a.npy", make_npy("'<f4'", false, "3, 100", encode_bytes(values))).get_points().at(1) ==
        Point{1, 101, 201});
  CHECK(read_cloud_from_bytes("a.npy", make_npy("'<f4'", true, "3, 100", encode_bytes(values))).get_points().at(1) ==
        Point{3, 4, 5});
  expect_read_error("a.npy", make_npy("'<f4'", false, "3, 6", ""), {"3 points or 6"});
  for (const std::string shape : {"6, 50", "150, 2", "300,", "2, 50, 3"}) {
    expect_read_error("a.npy", make_npy("'<f4'", false, shape, encode_bytes(values)), {shape});
  }
  expect_read_error("a.npy", make_npy("'|O'", false, "2, 3", ""), {"|O", "float32"});
}

TEST_CASE("binary PLY is read in every byte order and type, also when the body starts with a line feed") {
  const std::vector<float> values{std::bit_cast<float>(0x3F80000AU), 2, 3};
  const Points expected{{values[0], 2, 3}};
  for (const std::string line_end : {"\n", "\r\n", "\r"}) {
    const auto read_points = [&](const std::string& order, const std::string& type, const std::string& body) {
      return read_cloud_from_bytes("a.ply",
                                   replace_substrings(make_binary_ply(order, type, 1, ""), "\n", line_end) + body)
          .get_points();
    };
    CHECK(read_points("little", "float", encode_bytes(values)) == expected);
    CHECK(read_points("big", "float32", encode_bytes(values, true)) == expected);
    CHECK(read_points("big", "double", encode_bytes<double>({values[0], 2, 3}, true)) == expected);
    CHECK(read_points("little", "short", encode_bytes<std::int16_t>({10, -2, 3})) == Points{{10, -2, 3}});
  }
  CHECK(read_cloud_from_bytes("a.ply", make_ply_with_lists()).get_points() == kTwoPoints);
}

TEST_CASE("PCD is read with compression, and with fields in any order") {
  CHECK(read_cloud_from_bytes("a.pcd", make_compressed_pcd()).get_points() == kTwoPoints);
  const std::string header = "FIELDS _ z x y\nSIZE 1 8 4 2\nTYPE U F F I\nCOUNT 2 1 1 1\nWIDTH 1\nDATA ";
  const std::string body =
      "ab" + encode_bytes<double>({3}) + encode_bytes<float>({1}) + encode_bytes<std::int16_t>({-2});
  CHECK(read_cloud_from_bytes("a.pcd", header + "binary\n" + body).get_points() == Points{{1, -2, 3}});
  CHECK(read_cloud_from_bytes("a.pcd", header + "ascii\n0 0 3 1 -2").get_points() == Points{{1, -2, 3}});
}

TEST_CASE("variants of a text file parse like the original, or are rejected with the cause") {
  for (const auto& [name, original] : {std::pair("a.ply"s, kPly), std::pair("a.pcd"s, kPcd)}) {
    std::string uppercase = original;
    for (char& character : uppercase) character = static_cast<char>(std::toupper(character));
    for (const std::string& file_content :
         {original, uppercase, "\xEF\xBB\xBF" + original, replace_substrings(original, "\n", "\r\n"),
          replace_substrings(original, "\n", "\r"), replace_substrings(original, " ", "\t"),
          replace_substrings(original, "\n", " \n\n  "), replace_substrings(original, "\n", " # why\n# not\n"),
          replace_substrings(original, "1.5", "+15E-1"), original.substr(0, original.size() - 1)}) {
      CHECK(read_cloud_from_bytes(name, file_content).get_points() == kTwoPoints);
    }
    const auto expect_rejection = [file_name = name](const std::string& file_content,
                                                     const std::vector<std::string>& expected_substrings) {
      expect_read_error(file_name, file_content, expected_substrings);
    };
    expect_rejection(replace_substrings(original, "1.5 2.5 3.5", "1,5;2,5;3,5"),
                     {"line ", "1,5;2,5;3,5", "decimal point"});
    expect_rejection(replace_substrings(original, "2.5 ", ""), {"line ", "3 numbers"});
    expect_rejection(replace_substrings(original, "2.5 ", "2.5 7 "), {"line ", "3 numbers"});
    expect_rejection(original + "7 8 9\n", {"7 8 9", "beyond"});
    expect_rejection(replace_substrings(original, " z", " w"), {"x y w"});
  }
}

TEST_CASE("numbers have a decimal point in every locale") {
  struct GermanNumpunct : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const TemporaryDirectory directory;
  const std::locale previous_locale = std::locale::global(std::locale(std::locale::classic(), new GermanNumpunct));
  if (!std::setlocale(LC_NUMERIC, "de_DE.UTF-8")) MESSAGE("de_DE.UTF-8 is not installed: testing the C++ locale only");
  const Points points(1234, read_cloud_from_bytes("a.ply", kPly).get_points()[0]);
  write_cloud(directory / "b.ply", {points}, Encoding::ascii);
  for (const char* row : {"1.5 2.5 3.5", "1,5;2,5;3,5"}) {
    const Geometry cloud = read_cloud_from_bytes("a.txt", row);
    CHECK(cloud.get_points() == Points{{1.5, 2.5, 3.5}});
    for (const std::string name : {"c.xyz", "c.csv", "c.pcd"}) {
      write_cloud(directory / name, cloud, Encoding::ascii);
      CHECK(read_file(directory / name).ends_with(name == "c.csv" ? "1.5,2.5,3.5\n" : "1.5 2.5 3.5\n"));
    }
  }
  std::locale::global(previous_locale);
  CHECK(read_file(directory / "b.ply").ends_with("\n1.5 2.5 3.5\n"));
  CHECK(read_cloud(directory / "b.ply").get_points() == points);
}

TEST_CASE("a file with fewer points than it declares is rejected with both counts") {
  const std::string ten_points(120, '\1');
  for (const Index declared_count : {100, 400'000'000}) {
    const std::string count_text = std::to_string(declared_count),
                      pcd = replace_substrings(kPcd, "POINTS 2", "POINTS " + count_text);
    expect_read_error("a.npy", make_npy("'<f4'", true, count_text + ", 3", ten_points), {count_text, "only 10"});
    expect_read_error("a.ply", make_binary_ply("little", "float", declared_count, ten_points), {count_text, "only 10"});
    expect_read_error("a.ply", replace_substrings(kPly, "vertex 2", "vertex " + count_text), {count_text, "only 2"});
    expect_read_error("a.pcd", pcd, {count_text, "only 2"});
    expect_read_error("a.pcd", pcd.substr(0, pcd.find("ascii")) + "binary\n" + ten_points, {count_text, "only 10"});
    expect_read_error("a.pcd", replace_substrings(make_compressed_pcd(), "POINTS 2", "POINTS " + count_text),
                      {count_text, "has 2"});
  }
  for (const std::string name : {"a.npy", "a.pcd", "a.ply"}) expect_read_error(name, "", {"empty"});
  expect_read_error("a.ply", make_binary_ply("little", "float", 9, ten_points), {"12 bytes more"});
  expect_read_error("a.ply", make_binary_ply("little", "float", 0, ""), {"0 points"});
  expect_read_error("a.ply", replace_substrings(replace_substrings(kPly, "2.5", "nan"), "-4", "inf"),
                    {"2 points", "none is finite"});
}

TEST_CASE("an organized PCD keeps its packed colors through ASCII and binary round trips") {
  const Color expected_color{200, 10, 10, 255};
  for (const std::string field : {"rgb", "rgba"}) {
    std::string file_content =
        "FIELDS x y z " + field + "\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 2\nHEIGHT 2\nDATA binary\n";
    for (const float x : {1.F, NAN, 2.F, 3.F}) file_content += encode_bytes<float>({x, 0, 0}) + "\x0A\x0A\xC8\xFF";
    Geometry cloud = read_cloud_from_bytes("a.pcd", file_content);
    CHECK(cloud.dropped_count == 1);
    const TemporaryDirectory directory;
    for (const Encoding encoding : {Encoding::ascii, Encoding::binary}) {
      write_cloud(directory / "b.pcd", cloud, encoding);
      cloud = read_cloud(directory / "b.pcd");
      CHECK(cloud.get_points() == Points{{1, 0, 0}, {2, 0, 0}, {3, 0, 0}});
      CHECK(cloud.get_cloud().copy_attribute(kColors) == std::vector(3, expected_color));
    }
  }
}

TEST_CASE("color channels may have a maximum of 1, 255 or 65535") {
  for (const auto& [type, values] : {std::pair("float", "1 0.2 0"), std::pair("float", "255 51 0"),
                                     std::pair("uchar", "255 51 0"), std::pair("ushort", "65535 13107 0")}) {
    const std::string header = replace_substrings(kPly.substr(0, kPly.find("end_header")), "vertex 2", "vertex 1");
    const std::string color_section =
        std::format("property {0} red\nproperty {0} green\nproperty {0} blue\nend_header\n1 2 3 {1}", type, values);
    CHECK(read_cloud_from_bytes("a.ply", header + color_section).get_cloud().copy_attribute(kColors) ==
          std::vector{Color{255, 51, 0, 255}});
  }
}

TEST_CASE("written clouds round-trip, and use float64 only if float32 would lose precision") {
  const TemporaryDirectory directory;
  Random random(1);
  PointCloud local_cloud{generate_random_points(500, random.derive_stream("points"))};
  for (int i = 0; i < 500; ++i)
    local_cloud.ensure_attribute(kColors)[i] = std::bit_cast<Color>(static_cast<std::uint32_t>(random.next_bits()));
  const Points georeferenced_points{{836419.83944702, 818050.75254822, 4.88366508},
                                    {836419.83819771, 818050.752388, 4.88237095}};
  for (const std::string name : {"a.npy", "a.pcd", "a.PLY"}) {
    for (const Encoding encoding : {Encoding::ascii, Encoding::binary}) {
      for (const Points& expected_points : {georeferenced_points, Points{georeferenced_points[0], {0, 0, 0}}}) {
        write_cloud(directory / name, {expected_points}, encoding);
        CHECK(read_cloud(directory / name).get_points() == expected_points);
      }
      write_cloud(directory / name, local_cloud, encoding);
      const Geometry reloaded_cloud = read_cloud(directory / name);
      CHECK(compute_max_distance(reloaded_cloud.get_points(), local_cloud.points) <=
            (encoding == Encoding::ascii ? 1e-7 : 0));
      CHECK(reloaded_cloud.get_cloud().copy_attribute(kColors) == local_cloud.copy_attribute(kColors));
    }
    CHECK(std::filesystem::file_size(directory / name) < 500 * 16 + 250);
  }
}

TEST_CASE("a truncated or corrupt file yields finite points or an error, and a truncated binary file an error") {
  const std::string values = encode_bytes<float>({1, 2, 3, 4, 5, 6, 7, 8});
  check_corruption_handling("a.ply", kPly, Truncation::may_be_accepted);
  check_corruption_handling("a.pcd", kPcd, Truncation::may_be_accepted);
  check_corruption_handling("a.ply", make_ply_with_lists());
  check_corruption_handling("a.pcd", make_compressed_pcd());
  check_corruption_handling("a.npy", make_npy("'<f4'", true, "2, 4", values));
  check_corruption_handling(
      "a.npy", make_npy("[('x', '<f4'), ('y', '<f4'), ('z', '<f4'), ('rgb', '<f4')]", false, "2,", values, 2));
}

TEST_CASE("listing a directory's clouds skips notes, logs, labels and buffers") {
  const TemporaryDirectory directory;
  std::string rows, poses, boxes;
  for (int i = 0; i < 20; ++i) {
    rows += std::format("{}.5,2,3\n", i);
    poses += "1 0 0 0 0 1 0 0 0 0 1 0\n";
    boxes += "1.5 2 3 4 2 1 0.5 Car\n";
  }
  const std::string frame = encode_bytes<float>({1, 2, 3, 0.5});
  for (const auto& [name, content] :
       std::vector<std::pair<std::string, std::string>>{{"a.ply", kPly},
                                                        {"a.obj", "v 1 2 3"},
                                                        {"a.txt", rows},
                                                        {"b.csv", "x,y,z\n1,2,3"},
                                                        {"c.txt", rows},
                                                        {"d.bin", frame},
                                                        {"d.txt", rows},
                                                        {"README.txt", "Scans\nof a chair,\nat\n1 2 3\n"},
                                                        {"notes/LICENSE.txt", ""},
                                                        {"empty.csv", ""},
                                                        {"torn.bin", frame + "abc"},
                                                        {"log.csv", "step,loss,rate\n" + rows},
                                                        {"camera.txt", "5 0 2\n0 5 2\n0 0 1\n"},
                                                        {"poses.txt", poses},
                                                        {"boxes.txt", boxes},
                                                        {"weights.bin", "PK\3\4 and then other bytes....."},
                                                        {"mesh/e.gltf", "{}"},
                                                        {"mesh/buffer.bin", frame}}) {
    write_test_file(directory / name, content);
  }
  CHECK(list_cloud_files(directory.get_path()) ==
        std::vector{directory / "a.ply", directory / "b.csv", directory / "c.txt", directory / "d.bin",
                    directory / "empty.csv", directory / "mesh/e.gltf", directory / "torn.bin"});
}

TEST_CASE("a symlinked directory is searched exactly once") {
  const TemporaryDirectory directory;
  for (const char* name : {"data/own/a.ply", "chairs/b.ply"}) write_test_file(directory / name, "");
  for (const auto& [link, target] : {std::pair{"data/linked", "chairs"},
                                     {"data/twice", "chairs"},
                                     {"data/same", "data/own"},
                                     {"chairs/back", "data"},
                                     {"data/up", "."}}) {
    std::filesystem::create_directory_symlink(directory / target, directory / link);
  }
  CHECK(list_cloud_files(directory / "data") ==
        std::vector{directory / "data/linked/b.ply", directory / "data/own/a.ply"});
}

TEST_CASE("invalid file names, directories and clouds are rejected") {
  const TemporaryDirectory directory;
  expect_error([&] { read_cloud(directory / "absent.ply"); }, {"absent.ply", "cannot be read"});
  expect_error([&] { read_cloud(directory.get_path()); }, {"is a directory"});
  expect_error([&] { require_writable_format("a.jpg"); }, {"a.jpg", ".npy, .pcd, .ply"});
  expect_error([&] { require_writable_format("a.bin"); }, {"a.bin", "written", ".las"});
  expect_error([&] { require_writable_format("a.las", Encoding::ascii); }, {"a.las", "no text form"});
  expect_error(
      [&] {
        write_cloud(directory / "a.ply",
                    PointCloud{kTwoPoints, {{"added", AttributeArray::create_zeros<std::uint8_t>(1)}}});
      },
      {"2 points but 1 added"});
  expect_error([&] { write_cloud(directory / "a.ply", TriangleMesh{{kTwoPoints}, {{0, 1, 2}}}); }, {"a face"});
  expect_error([&] { write_cloud(directory / "a.ply", {}); }, {"a.ply", "no points"});
  expect_error([&] { write_cloud(directory / "a.ply", {{{0, NAN, 0}}}); }, {"a.ply", "not finite"});
  expect_error([&] { list_cloud_files(directory.get_path()); }, {"no point clouds"});
  for (const char* name : {"c.npy", "b/d.PCD", "a.ply", "._a.ply", "notes.md"}) write_test_file(directory / name, "");
  CHECK(list_cloud_files(directory.get_path()) ==
        std::vector{directory / "a.ply", directory / "b/d.PCD", directory / "c.npy"});
}

}  // namespace
}  // namespace camfgp
