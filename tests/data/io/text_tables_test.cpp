// Variants of XYZ, PTS, CSV and TXT files that other tools write.
#include "data/file_helpers.h"

namespace camfgp {
namespace {

const Points kPoints{{1.5, 2.5, 3.5}, {-4, 5, 0.25}, {7, 8, 9}};
const std::string kRows = "1.5 2.5 3.5\n-4 5 0.25\n7 8 9\n";

TEST_CASE("parsing is independent of separators, decimal marks, line endings, encodings and preambles") {
  for (const std::string separator : {" ", "   ", "\t", "\t\t", ",", ", ", ";", " ; ", "|"}) {
    for (const std::string decimal_mark : {".", ","}) {
      if (decimal_mark == "," && separator[0] == ',') continue;
      for (const std::string preamble :
           {"", "x y z\n", "//X Y Z\n3\n", "3\n", "Chair\n\n\"X\" \"Y\" \"Z\"\n", "X[m] Y[m] Z[m]\n"}) {
        const std::string content =
            replace_substrings(replace_substrings(preamble + kRows, " ", separator), ".", decimal_mark);
        if (separator == "\t\t" && !preamble.empty() && preamble != "3\n") continue;
        for (const std::string& variant :
             {content, replace_substrings(content, "\n", "\r\n"), replace_substrings(content, "\n", "\r"),
              "\xEF\xBB\xBF" + content, encode_utf16(content), encode_utf16(content, true),
              replace_substrings(content, "\n", "\n\n"), "# made in 2020\n" + content,
              "Scan 7 of the chair, 2020-01-02\n" + content, content.substr(0, content.size() - 1)}) {
          INFO(variant);
          CHECK(read_cloud_from_bytes("a.txt", variant).get_points() == kPoints);
        }
      }
    }
  }
}

TEST_CASE("columns are selected by name, and row indices and row labels are skipped") {
  for (const std::string content : {
           "z,x,y\n3.5,1.5,2.5\n0.25,-4,5\n9,7,8\n",
           "# z x y\n3.5 1.5 2.5\n0.25 -4 5\n9 7 8\n",
           ",x,y,z\n0,1.5,2.5,3.5\n1,-4,5,0.25\n2,7,8,9\n",
           ",0,1,2\n0,1.5,2.5,3.5\n1,-4,5,0.25\n2,7,8,9\n",
           "\"x\" \"y\" \"z\"\n\"1\" 1.5 2.5 3.5\n\"2\" -4 5 0.25\n\"3\" 7 8 9\n",
           "1 1.5 2.5 3.5\n2 -4 5 0.25\n3 7 8 9\n",
           "1001,1.5,2.5,3.5\n1002,-4,5,0.25\n1003,7,8,9\n",
           "P1 1.5 2.5 3.5\nP2 -4 5 0.25\nP3 7 8 9\n",
           "1.5 2.5 3.5 wall\n-4 5 0.25 wall\n7 8 9 door\n",
           "Northing;Easting;Note;Elevation (m)\n2,5;1,5;\"a; b\";3,5\n5;-4;;0,25\n;;;\n8;7;c;9\n",
           "\"1,5\",\"2,5\",\"3,5\",\n-4,5,\"0,25\",\n7,8,9,\n",
           "x,y,z\n1.5,2.5,3.5\nx,y,z\n-4,5,0.25\nNA,NA,NA\n7,8,9\n",
           "1\n1.5 2.5 3.5\n2\n-4 5 0.25\n7 8 9\n",
       }) {
    INFO(content);
    const Geometry cloud = read_cloud_from_bytes("a.csv", content);
    CHECK(cloud.get_points() == kPoints);
    CHECK(!cloud.get_cloud().has_attribute(kIntensities));
  }
  CHECK(read_cloud_from_bytes("a.xyz", "1,5;2,5;3,5").get_points() == Points{kPoints[0]});
}

TEST_CASE("a spreadsheet error cell is parsed as a missing value, not a comment") {
  for (const std::string separator : {" ", ", "}) {
    CHECK(read_cloud_from_bytes("a.csv",
                                replace_substrings("#N/A 1 2\n" + kRows + "#DIV/0! 1 2\n1 #REF! 2\n", " ", separator))
              .dropped_count == 3);
  }
}

TEST_CASE("unnamed columns are classified by their values") {
  const std::vector<Color> expected_colors{{97, 59, 38, 255}};
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 0.5").get_cloud().copy_attribute(kIntensities) == std::vector{0.5F});
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 97 59 38").get_cloud().copy_attribute(kColors) == expected_colors);
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 0 -0.6 0.8").get_cloud().copy_attribute(kNormals).at(0)[2] == 0.8F);
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 0 -0.6 0.8 97 59 38").get_cloud().copy_attribute(kColors) ==
        expected_colors);
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 -1035 97 59 38").get_cloud().copy_attribute(kColors) == expected_colors);
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 97 59 38 0.5").get_cloud().copy_attribute(kColors) == expected_colors);
  CHECK(read_cloud_from_bytes("a.pts", "1 2 3 12 97 59 38").get_cloud().copy_attribute(kColors) == expected_colors);
  CHECK(read_cloud_from_bytes("a.xyz", "1 2 3 24929 15163 9766").get_cloud().copy_attribute(kColors) ==
        expected_colors);
  expect_read_error("a.xyz", "1 2 3 12 97 59 38", {"either order", "`columns`"});
}

TEST_CASE("a corrupt or ambiguous table is rejected with the cause") {
  expect_read_error("a.xyz", replace_substrings(kRows, "-4 ", ""), {"line 2", "3 columns"});
  expect_read_error("a.xyz", replace_substrings(kRows, "2.5", "abc"), {"line 1", "abc"});
  expect_read_error("a.xyz", replace_substrings(kRows, "2.5 ", ""), {"line 1"});
  expect_read_error("a.xyz", replace_substrings(kRows, "1.5", "1,234.5"), {"line 1", "thousands"});
  expect_read_error("a.csv", "1.5;2.5;3.5\n1,234;5;6\n", {"line 1", "decimal mark"});
  expect_read_error("a.csv", "x,y,z\n1,5,2,5,3,5\n", {"line 2", "3 columns"});
  expect_read_error("a.csv", "step,loss,rate\n1,2,3\n", {"step,loss,rate", "x, y and z"});
  expect_read_error("a.csv", "x,y,z,X\n1,2,3,4\n", {"two columns"});
  expect_read_error("a.xyz", "0 0 0 255 0 0\n1 0 0 255 0 0\n2 0 0 255 0 0\n", {"first column", "id x y z"});
  expect_read_error("a.pts", "400000000\n" + kRows, {"400000000", "are 3"});
  expect_read_error("a.txt", "Dear reader,\n", {"no row", "Dear reader"});
  expect_read_error("a.txt", encode_utf16(kRows) + 'a', {"UTF-16"});
  check_corruption_handling("a.csv",
                            "Title\n,x,y,z,\"red\",green,blue\n0,1.5,2,3,4,5,6\n1,1,2,3,4,5,6\n2,1,2,3,4,5,6\n",
                            Truncation::may_be_accepted);
  check_corruption_handling("a.pts", "3\n0 1.5 2 3 4 5 6\n1 1 2 3 4 5 6\n2 1 2 3 4 5 6\n", Truncation::may_be_accepted);
}

}  // namespace
}  // namespace camfgp
