#include "camfgp/data/sensors/box_file.h"
#include "data/samples.h"

namespace camfgp {
namespace {

/// Only the first two points are in the 4 x 2 x 1 box at (10, 5, 0) whose long axis is (0.8, 0.6, 0).
const PointCloud kLidarFrame{
    .points = {{10, 5, 0.4}, {11.5, 6.1, 0}, {11.5, 3.9, 0}, {10, 5, 0.6}, {11.7, 6.3, 0}},
    .attributes = {{"intensities", AttributeArray::from_values(std::vector<float>{1, 2, 3, 4, 5})}}};

TEST_CASE("every box file format crops the same points") {
  const TemporaryDirectory directory;
  for (const auto& [box_text, label] : std::vector<std::pair<std::string, std::string>>{
           {"10 5 0 4 2 1 0.6435 Car\n", "Car"},
           {"10 5 0 4 2 1 0.6435", ""},
           {"10 5 0 4 2 1 0.6435 0.93 Car", "Car"},
           {"Car;10;5;0;4;2;1;0,6435\r\n", "Car"},
           {"Class,Yaw,X,Y,Z,H,W,L\nCar,0.6435,10,5,0,1,2,4\n", "Car"},
           {"7.8 4.6 -.5\n9 3 -.5\n12.2 5.4 -.5\n11 7 -.5\n7.8 4.6 .5\n9 3 .5\n12.2 5.4 .5\n11 7 .5\n", ""},
           {"7.8 4.6 -.5 9 3 -.5 12.2 5.4 -.5 11 7 -.5 7.8 4.6 .5 9 3 .5 12.2 5.4 .5 11 7 .5 Car\n", "Car"},
           {"id,cx,cy,cz,w,l,h,heading,score,label\n7,10,5,0,2,4,1,0.6435,0.9,Car\n", "Car"},
           {"# x y z w l h yaw label\n10 5 0 2 4 1 0.6435 Car\n", "Car"},
           {"Boxes of scan 3\nx y z l w h yaw [deg] label\n10 5 0 4 2 1 36.87 Car\n", "Car"},
           {"centerX\tcenterY\tcenterZ\tsize_x\tsize_y\tsize_z\tyaw_deg\tclass\n10\t5\t0\t4\t2\t1\t36.87\tA car\n",
            "A car"},
           {"category,length_m,width_m,height_m,qw,qx,qy,qz,tx_m,ty_m,tz_m\nCar,4,2,1,0.94868,0,0,0.31623,10,5,0\n",
            "Car"},
           {"x,y,z,l,w,h,rotation.x,rotation.y,rotation.z,rotation.w\n10,5,0,4,2,1,0,0,0.31623,0.94868\n", ""},
           {"xmin,xmax,ymin,ymax,zmin,zmax\n9,11.6,4.5,6.2,-0.5,0.5\n", ""},
           {",0,1,2,3,4,5,6\n0,10,5,0,4,2,1,0.6435\n", ""},
           {kKittiLabels, "Car"}}) {
    const std::string captured_text = box_text;
    INFO(captured_text);
    const auto boxes =
        read_boxes(write_test_file(directory / "b.txt", box_text),
                   box_text == kKittiLabels ? write_test_file(directory / "c.txt", kKittiCalibration) : Path());
    REQUIRE(boxes.size() == 1);
    const bool has_label = boxes[0].label == label;
    CHECK(has_label);
    const PointCloud cropped_cloud = crop_to_boxes(boxes, kLidarFrame).at(0);
    CHECK(cropped_cloud.points == Points{kLidarFrame.points[0], kLidarFrame.points[1]});
    CHECK(cropped_cloud.copy_attribute(kIntensities) == std::vector<float>{1, 2});
  }
}

TEST_CASE("rotated boxes along a street each crop exactly the points inside them") {
  Random random(4);
  PointCloud street{generate_random_points(5000, random.derive_stream("points"))};
  for (std::size_t i = 0; i < street.points.size(); ++i) street.points[i][0] += 0.01 * static_cast<double>(i);
  for (int box_index = 0; box_index < 30; ++box_index) {
    const double x = random.sample_uniform(0, 50), yaw = random.sample_uniform(0, 7), cos = std::cos(yaw),
                 sin = std::sin(yaw);
    Box box;
    box.transform.affine() << Point{4 * cos, 4 * sin, 0}, Point{-sin, cos, 0}, Point{0, 0, 1}, Point{x, 0, 0};
    const Points expected = filter_points(street.points, [&](std::size_t i) {
      const auto [dx, dy, dz] = to_array(street.points[i] - Point{x, 0, 0});
      return std::abs(dx * cos + dy * sin) <= 2 && std::abs(dy * cos - dx * sin) <= 0.5 && std::abs(dz) <= 0.5;
    });
    CHECK(!expected.empty());
    CHECK(crop_to_boxes({Box(), box}, street).at(1).points == expected);
  }
}

TEST_CASE("roll, pitch and yaw rotate a box about the fixed x, y and z axes, as its quaternion does") {
  const TemporaryDirectory directory;
  // A roll of 90 degrees and then a pitch of 90 degrees map x to -z, and y to x.
  for (const char* text : {"x,y,z,l,w,h,roll (deg),pitch (deg),yaw (deg)\n1,2,3,4,2,1,90,90,0\n",
                           "x,y,z,l,w,h,qx,qy,qz,qw\n1,2,3,4,2,1,0.5,0.5,-0.5,0.5\n"}) {
    const OrientedBoundingBox box = to_oriented_box(read_boxes(write_test_file(directory / "b.csv", text)).at(0));
    CHECK(box.axes.isApprox(stack_rows({0, 0, -1}, {1, 0, 0}, {0, -1, 0})));
    CHECK(box.half_extents.isApprox(Point(2, 1, 0.5)));
    CHECK(box.center == Point(1, 2, 3));
  }
}

TEST_CASE("the input's name selects its boxes from a file of several frames") {
  const TemporaryDirectory directory;
  const Path calibration = write_test_file(directory / "c.txt", kKittiCalibration);
  const Path labels = write_test_file(directory / "b.txt",
                                      "0 4 Car 0 0 0 1 2 3 4 1 2 4 -5 0.5 8 0\n"
                                      "2 4 Car 0 0 0 1 2 3 4 1 2 4 -5 0.5 9 0\n"
                                      "2 5 Van 0 0 0 1 2 3 4 1 2 4 -5 0.5 20 0\n");
  const auto boxes = read_boxes(labels, calibration, "velodyne/0007/000002.bin");
  REQUIRE(boxes.size() == 2);
  CHECK(boxes[0].transform.translation().isApprox(Point(11, 5, 0)));
  CHECK(boxes[1].label == "Van");
  CHECK(read_boxes(labels, calibration, "000001.bin").empty());
  expect_error([&] { read_boxes(labels, calibration, "scan.bin"); }, {"several frames", "scan.bin"});
  write_test_file(labels, "frame,x,y,z,l,w,h,yaw\na,1,0,0,1,1,1,0\nb,2,0,0,1,1,1,0\n");
  CHECK(read_boxes(labels, {}, "b.bin").at(0).transform.translation()[0] == 2);
  expect_error([&] { read_boxes(labels, {}, "c.bin"); }, {"several frames"});
}

TEST_CASE("a frame without objects has no boxes") {
  const TemporaryDirectory directory;
  for (const char* text : {"", "\r\n\r\n", "# no detections\n", "x,y,z,length,width,height,yaw\n"})
    CHECK(read_boxes(write_test_file(directory / "b.txt", text)).empty());
  CHECK(read_boxes(write_test_file(directory / "b.txt", kKittiLabels.substr(0, kKittiLabels.find('\n'))),
                   write_test_file(directory / "c.txt", kKittiCalibration))
            .empty());
}

TEST_CASE("invalid or incomplete boxes are rejected") {
  const TemporaryDirectory directory;
  const auto expect_rejection = [&](const std::string& box_text, const std::string& cause) {
    expect_error([&] { read_boxes(write_test_file(directory / "b.txt", box_text)); }, {"b.txt", cause});
  };
  expect_rejection(kKittiLabels, "`calib`");
  expect_rejection("10 5 0 4 2 1\n", "yaw");
  expect_rejection("10 5 0 4 -2 1 0\n", "above 0");
  expect_rejection("10 5 0 4 2 1 nan\n", "finite");
  expect_rejection("10 5 0 4 2 1 90\n", "degrees");
  expect_rejection("10 5 0 4 2 1 0 0.2 0.3\n", "9 numbers without names");
  expect_rejection("7 10.5 5 1 4 2 1 0.3\n", "identifier");
  expect_rejection("a,b,c,d,e,f,g\n10,5,0,4,2,1,0\n", "no column is named x");
  expect_rejection("x,y,z_bottom,l,w,h,yaw\n10,5,0,4,2,1,0\n", "no column is named z");
  expect_rejection("x,y,z,l,w,h,yaw,tilt\n10,5,0,4,2,1,0,1\n", "tilt");
  expect_rejection("x,y,z,l,w,h,phi\n10,5,0,4,2,1,1\n", "phi");
  expect_rejection("x,y,z,l,w,h,qw,qx,qy,qz\n10,5,0,4,2,1,0,0,0,0\n", "quaternion");
  expect_rejection("x (m),y,z,l (mm),w,h,yaw\n10,5,0,4,2,1,0\n", "mm");
  expect_rejection("some notes\n", "no row of numbers");
  expect_rejection("1 2 3\n4 5 6\n", "2 corners");
  expect_rejection(replace_substrings("........", ".", "1 2 3\n"), "not the corners");
  expect_error([&] { read_boxes(directory / "b.txt", write_test_file(directory / "c.txt", "P0: 1")); },
               {"c.txt", "R0_rect"});
}

}  // namespace
}  // namespace camfgp
