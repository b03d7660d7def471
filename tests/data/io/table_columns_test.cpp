// The choice of columns in text tables: real layouts are read correctly, and ambiguous ones are rejected.
#include <format>

#include "data/file_helpers.h"

namespace camfgp {
namespace {

/// Coordinates with three decimals, in [10, 12] x [20, 23] x [5, 6].
Points make_table_points(Index point_count = 40) {
  Random random(5);
  Points points;
  const auto sample_coordinate = [&](Index low, Index range) {
    return static_cast<double>(1000 * low + random.sample_int(1000 * range)) / 1000;
  };
  while (std::ssize(points) < point_count) {
    const Point point{sample_coordinate(10, 2), sample_coordinate(20, 3), sample_coordinate(5, 1)};
    points.push_back(point);
  }
  return points;
}

/// In `row_format`, {0} to {2} are the coordinates, {3} is an id with gaps, {4} to {6} are a color, {7} is a label
/// below 5, and {8} is a time.
std::string format_table(std::string text, std::string_view row_format, const Points& points = make_table_points()) {
  Random random(6);
  for (int i = 0; const Point& point : points) {
    const auto [x, y, z] = to_array(point);
    const int id = 3 * i + i % 2, label = i % 5;
    const Index red = i == 0 ? 166 : random.sample_int(256), green = i == 0 ? 88 : random.sample_int(256),
                blue = i == 0 ? 57 : random.sample_int(256);
    const double time = 345600.25 + i++;
    text += std::vformat(row_format, std::make_format_args(x, y, z, id, red, green, blue, label, time)) + '\n';
  }
  return text;
}

Geometry read_table(const std::string& text, const ReadOptions& options = {}) {
  const TemporaryDirectory directory;
  return read_cloud(write_test_file(directory / "a.txt", text), options);
}

TEST_CASE("the layouts of survey instruments and point cloud programs give the same points") {
  for (const auto& [header, row_format] : std::vector<std::pair<std::string, std::string>>{
           {"", "{3},{0},{1},{2}"},
           {"", "{4}{3:03} {0} {1} {2} {4} {5} {6}"},
           {"", "{3},{0},{1},{2},BIG OAK"},
           {"", "Point {3} {0} {1} {2}"},
           {"", "2020-01-02 12:00:{3}\t{0}\t{1}\t{2}"},
           {"", "{0} {1} {2}\t{4}\t{5}\t{6}"},
           {"", "{3}\t\t{0}\t\t{1}\t\t{2}"},
           {",0,1,2\n", "{7},{0},{1},{2}"},
           {"Unnamed: 0,0,1,2\n", "{3},{0},{1},{2}"},
           {"\"x\" \"y\" \"z\"\n", "\"{3}\" {0} {1} {2}"},
           {"GPS Time X Y Z Intensity\n", "{8} {0} {1} {2} {7}"},
           {"Point X Y Z\n", "{7} {0} {1} {2}"},
           {"Position Y Position X Position Z\n", "{1} {0} {2}"},
           {"# Columns: y (m) x (m) z (m)\n", "{1} {0} {2}"},
           {"# x is east, z is up and y is north\n", "{0} {1} {2}"},
           {"Pt,N,E,H,Code\n", "Pole # {3},{1},{0},{2},"},
           {"Name,Easting,Northing,Elevation,Longitude,Latitude,Ellipsoidal height\n", "{3},{0},{1},{2},8.5,47.4,9"},
           {"name\tx\ty\tz\tcode\n", "Point {3}\t{0}\t{1}\t{2}\t"},
           {"id\tcode\tx\ty\tz\n", "{3}\t\t{0}\t{1}\t{2}"},
           {"x,y,z\nm,m,m\n", "{0},{1},{2}"},
           {"XYZ[0][m],XYZ[1][m],XYZ[2][m],Reflectance[dB]\n", "{0},{1},{2},-{7}.5"},
           {"//X Y Z Scalar field\n40\n", "{0} {1} {2} {8}"},
           {"#   POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[] as (IMAGE_ID, POINT2D_IDX)\n# Number of points: 40\n",
            "{3} {0} {1} {2} {4} {5} {6} 0.5 1 2 3 4"},
       }) {
    INFO(header, row_format);
    CHECK(read_table(format_table(header, row_format)).get_points() == make_table_points());
  }
}

TEST_CASE("a row may omit or extend its trailing text, but not shift its numbers") {
  const Points points = make_table_points(), first_points(points.begin(), points.end() - 1);
  const auto [x, y, z] = to_array(points.back());
  for (const std::string separator : {" ", ",", "\t"}) {
    for (const std::string header : {"", "x y z code\n"}) {
      const std::string rows = format_table(header, "{0} {1} {2}", first_points);
      const Geometry cloud =
          read_table(replace_substrings(rows + std::format("{} {} {} TREE\n", x, y, z), " ", separator));
      CHECK(cloud.get_points() == points);
      CHECK(cloud.metadata.unread_names == std::vector<std::string>{header.empty() ? "column_4" : "code"});
    }
  }
  CHECK(read_table("1 1.5 2.5 3.5\n2 4.5 5.5 6.5 BIG OAK\n3 7.5 8.5 9.5 12\n").get_points().at(2) ==
        Point{7.5, 8.5, 9.5});
  expect_read_error("a.txt", format_table("name,x,y,z,code\n", "P{3},{0},{1},{2},A") + "Pole,5,1.5,2.5,3.5,B\n",
                    {"line 42", "5 columns"});
  expect_read_error("a.txt", format_table("", "{3} {0} {1} {2}") + "200 1.5 2.5 abc\n", {"line 41", "abc"});
  CHECK(read_table(format_table("", "P {3}\t{0}\t{1}\t{2}\t{7}") + "P 200\t1.5\t\t3.5\t1\n").dropped_count == 1);
}

TEST_CASE("a table with more than one reading is rejected, and `columns` selects one") {
  for (const auto& [header, row_format, cause, columns] : std::vector<std::array<std::string, 4>>{
           {"", "{7} {3} {0} {1} {2} {4} {5} {6}", "column 3", "_,_,x,y,z"},
           {"", "{7} {0} {1} {2}", "column 2", "label x y z"},
           {"", "{8} {0} {1} {2}", "a time", "time,x,y,z"},
           {"", "{0} {1} {2} 1 2 3 4 5 6 7 8 9", "depth matrix", "x,y,z"},
           {"a,b,c\n", "{1},{0},{2}", "a,b,c", "y,x,z"},
           {"lon lat h\n", "{0} {1} {2}", "degrees", "x,y,z"},
           {"Shot Nr X Y Z\n", "{7} {0} {1} {2}", "one word for each", ",x,y,z"},
       }) {
    INFO(header, row_format);
    const std::string text = format_table(header, row_format);
    expect_read_error("a.txt", text, {cause, "`columns`"});
    CHECK(read_table(text, {columns}).get_points() == make_table_points());
  }
  expect_read_error("a.csv", format_table("", "{3},{0},{1},"), {"first column", "`columns`"});
  expect_error([] { read_table("1 2 3\n", {"x,y"}); }, {"`columns`", "x, y and z"});
  expect_error([] { read_table("1 2 3\n", {"_,x,y,z"}); }, {"4 names", "3 columns"});
  const TemporaryDirectory directory;
  write_cloud(directory / "a.ply", make_table_points());
  expect_error([&] { read_cloud(directory / "a.ply", {"y,x,z"}); }, {"`columns` applies only"});
}

TEST_CASE("numbers that are not coordinates in one unit are rejected with the cause") {
  expect_read_error("a.csv", format_table("x (m),y (m),z (mm)\n", "{0},{1},{2}"), {"mixed units", "m and mm"});
  expect_read_error("a.csv", format_table("x,y,z\nft,ft,m\n", "{0},{1},{2}"), {"mixed units"});
  expect_read_error("a.csv", format_table("x [deg],y [deg],z\n", "{0},{1},{2}"), {"degrees"});
  expect_read_error("a.txt", format_table("x\ty\tz\nabout 1.5\t2\t3\n", "{0}\t{1}\t{2}"), {"line 2", "about"});
  expect_read_error("a.csv", format_table("id,x,y,z\n#0,1.5,2.5,3.5\n", "P{3},{0},{1},{2}"), {"#0,1.5", "comment"});
  CHECK(read_table(format_table("x,y,z\n#1.5,2.5,3.5\n", "{0},{1},{2}")).get_points() == make_table_points());
  expect_read_error("a.txt", "1.5 2.5 3.5 4.5 5.5\n1.5 2.5 3.5 4.5 5.5\n1.5 2.5 3.5 4.5 5.5\n", {"transposed"});

  const Points points = make_table_points(3000);
  expect_read_error("a.csv", format_table("id,x,y,z\n", "{3},{0},{1},{2}", points) + "Total,1,2,3\n", {"\"Total\""});
  Points points_with_sum = points, degrees = points;
  points_with_sum.push_back(Point::Zero());
  for (const Point& point : points) points_with_sum.back() += point;
  expect_read_error("a.csv", format_table("", "{0},{1},{2}", points_with_sum), {"last row is the total"});
  for (Point& point : degrees) point = {8.5 + point.x() / 75e3, 47.4 + point.y() / 111e3, point.z()};
  expect_read_error("a.csv", format_table("X,Y,Z\n", "{0},{1},{2}", degrees), {"degrees", "`columns`"});
  CHECK(read_table(format_table("", "{0},{1},{2}", degrees), {"x(m),y(m),z(m)"}).get_points() == degrees);
}

TEST_CASE("a comma before three digits is a decimal mark only with evidence") {
  const auto format_with_commas = [](std::string_view row_format) {
    return replace_substrings(format_table("", row_format), ".", ",");
  };
  const std::string tabs = format_with_commas("{0:.3f}\t{1:.3f}\t{2:.3f}");
  for (const std::string& text :
       {tabs, format_with_commas(R"("{0:.3f}","{1:.3f}","{2:.3f}")"), format_with_commas("{0:.3f};{1:.3f};{4}")}) {
    expect_read_error("a.txt", text, {"thousands separator", "`decimal_comma`"});
  }
  CHECK(read_table(tabs, {.decimal_comma = true}).get_points() == make_table_points());
  CHECK(read_table(format_with_commas("{0:.3f};{1:.3f};{2:.3f}")).get_points() == make_table_points());
  CHECK(read_table(format_with_commas("{0}\t{1}\t{2}")).get_points() == make_table_points());
  for (const std::string_view row_format : {"{0:.3f}, {1:.3f}, {2:.3f}", "{0:.3f},{1:.3f},{2:.3f}"})
    expect_read_error("a.txt", format_with_commas(row_format), {"decimal marks"});
  expect_read_error("a.txt", format_table("", "1 {4:03}.5\t2 {5:03}.5\t{2}"), {"thousands separators"});
}

TEST_CASE("the order of an unnamed intensity and color follows from their distributions") {
  for (const std::string_view row_format : {"{0} {1} {2} {7} {4} {5} {6}", "{0} {1} {2} {4} {5} {6} {7}",
                                            "{0} {1} {2} {4} {5} {6} 255", "{0} {1} {2} {3}000 {4} {5} {6}"}) {
    CHECK(read_table(format_table("", row_format)).get_cloud().copy_attribute(kColors).at(0) ==
          Color{166, 88, 57, 255});
  }
  CHECK(read_table(format_table("", "{0} {1} {2} {5} {4} {4} {4}")).get_cloud().copy_attribute(kIntensities).at(0) ==
        88);
}

TEST_CASE("color channels without decimal marks are integers") {
  const auto read_first_color = [](const std::string& text) {
    return read_table(text).get_cloud().copy_attribute(kColors).at(0);
  };
  const std::string dark_rows = format_table("x,y,z,r,g,b\n", "{0},{1},{2},1,1,0", make_table_points(3000));
  CHECK(read_first_color(dark_rows) == Color{1, 1, 0, 255});
  CHECK(read_first_color("x,y,z,r,g,b\n1,2,3,1.0,1.0,0.0\n") == Color{255, 255, 0, 255});
  const std::size_t line_end = dark_rows.find('\n', dark_rows.size() * 17 / 32);
  CHECK(read_first_color(std::string(dark_rows).insert(line_end, ".5")) == Color{255, 255, 0, 255});
  CHECK(read_cloud_from_bytes("a.xyzrgb", "1 2 3 0 1 0\n").get_cloud().copy_attribute(kColors).at(0) ==
        Color{0, 255, 0, 255});
  CHECK(read_cloud_from_bytes("a.xyzn", "1 2 3 0.5 0.5 0\n").get_cloud().copy_attribute(kNormals).at(0) ==
        Normal{0.5F, 0.5F, 0});
}

TEST_CASE("other numeric columns are named attributes, and text columns are reported as lost") {
  const TemporaryDirectory directory;
  const Geometry cloud = read_table(format_table("x,y,z,Label,GPS Time,note,empty\n", "{0},{1},{2},{7},{8},tree,"));
  CHECK(cloud.get_cloud().attributes.size() == 2);
  CHECK(cloud.get_cloud().copy_attribute(AttributeKey<std::int32_t>{"Label"}).at(8) == 3);
  CHECK(cloud.get_cloud().copy_attribute(AttributeKey<double>{"GPS_Time"}).at(1) == 345601.25);
  CHECK(list_unsupported_attributes("a.ply", cloud) == std::vector<std::string>{"note"});
  for (const std::string name : {"a.csv", "a.txt"}) {
    write_cloud(directory / name, cloud);
    CHECK(read_cloud(directory / name).get_cloud().attributes == cloud.get_cloud().attributes);
  }
  const Geometry headerless_cloud = read_table(format_table("", "{3} {0} {1} {2} {8} {7}"));
  CHECK(headerless_cloud.get_cloud().copy_attribute(AttributeKey<std::int32_t>{"id"}).at(1) == 4);
  CHECK(headerless_cloud.get_cloud().copy_attribute(AttributeKey<double>{"column_5"}).at(0) == 345600.25);
}

TEST_CASE("XYZ output has only numbers, and reports the attributes that it omits") {
  const TemporaryDirectory directory;
  const Geometry cloud = read_table("x y z r g b intensity nx ny nz added label\n1.5 2 3 9 8 7 0.5 0 0.6 0.8 1 4\n");
  write_cloud(directory / "a.xyz", cloud);
  CHECK(read_file(directory / "a.xyz") == "1.5 2 3 9 8 7 0 0.6 0.8\n");
  CHECK(list_unsupported_attributes("a.xyz", cloud) == std::vector<std::string>{"intensities", "added flags", "label"});
  const PointCloud reloaded_cloud = read_cloud(directory / "a.xyz").get_cloud();
  CHECK(reloaded_cloud.copy_attribute(kColors) == cloud.get_cloud().copy_attribute(kColors));
  CHECK(reloaded_cloud.copy_attribute(kNormals) == cloud.get_cloud().copy_attribute(kNormals));
}

TEST_CASE("text output keeps every digit of coordinates that were read from text") {
  const TemporaryDirectory directory;
  for (const Points& points : {Points{{500008, 4100009, 100}, {500008, 4100009.25, 100.25}, {500009, 4100009.75, 101}},
                               Points{{0, 0, 0}, {1234.56789, 1, 1}, {1, 2, 3}}}) {
    for (const std::string name : {"a.xyz", "a.csv", "a.txt", "a.ply", "a.pcd", "a.obj", "a.off"}) {
      INFO(name);
      write_cloud(directory / name, points, Encoding::ascii);
      CHECK(read_cloud(directory / name).get_points() == points);
    }
  }
}

TEST_CASE("each scan of a PTX file is moved by its matrix, without its empty cells") {
  const std::string position = "10 20 30\n0 1 0\n-1 0 0\n0 0 1\n", matrix = "0 1 0 0\n-1 0 0 0\n0 0 1 0\n10 20 30 1\n";
  const std::string scan = "1\n3\n" + position + matrix + "0 0 0 0.5\n1 2 3 0.25 9 8 7\n4 0 0 0.75 1 1 0\n";
  const Geometry cloud = read_cloud_from_bytes("a.ptx", scan);
  CHECK(cloud.get_points() == Points{{8, 21, 33}, {10, 24, 30}});
  CHECK(cloud.dropped_count == 1);
  CHECK(cloud.priors.viewpoint.value() == Point{10, 20, 30});
  CHECK(cloud.get_cloud().copy_attribute(kIntensities) == std::vector{0.25F, 0.75F});
  CHECK(cloud.get_cloud().copy_attribute(kColors) == std::vector<Color>{{9, 8, 7, 255}, {1, 1, 0, 255}});
  const Geometry two_scans = read_cloud_from_bytes("a.ptx", scan + replace_substrings(scan, "30", "40"));
  CHECK(two_scans.get_points().at(3) == Point{10, 24, 40});
  CHECK(!two_scans.priors.viewpoint);
  expect_read_error("a.ptx", replace_substrings(scan, "1\n3\n", "2\n3\n"), {"6", "3"});
  expect_read_error("a.ptx", replace_substrings(scan, "0 1 0 0\n", "0 1 0 10\n"), {"line 7", "matrix row"});
  expect_read_error("a.ptx", replace_substrings(scan, "1\n3\n", "90000\n90000\n"), {"limit"});
  const std::string header = "1\n3\n" + position + matrix;
  for (const char* empty_cell : {"0 0 0 0.5 0\n", "0 0 0 0.5 0 0 0\n"})
    expect_read_error("a.ptx", header + empty_cell, {"3", "1"});
  check_corruption_handling("a.ptx", scan, Truncation::may_be_accepted);
}

}  // namespace
}  // namespace camfgp
