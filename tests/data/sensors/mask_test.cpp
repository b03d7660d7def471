#include "camfgp/data/sensors/mask.h"

#include "data/samples.h"
#include "support/depth_png.h"

namespace camfgp {
namespace {

constexpr int kMaskSize = 48;
using MaskLabels = std::vector<std::int32_t>;

/// A disk with the label 1, and a rectangle with `rectangle_label`.
MaskLabels make_mask_labels(int rectangle_label) {
  MaskLabels labels;
  for (int y = 0; y < kMaskSize; ++y) {
    for (int x = 0; x < kMaskSize; ++x)
      labels.push_back(std::hypot(x - 15, y - 15) < 11        ? 1
                       : x > 28 && x < 45 && y > 26 && y < 44 ? rectangle_label
                                                              : 0);
  }
  return labels;
}

/// Draws each label in its color, and decodes the image. `noise` is the amplitude of uniform noise near the edges.
MaskLabels decode_painted_mask(const MaskLabels& labels, const std::vector<std::vector<int>>& colors, int noise = 0,
                               const std::string& palette = "") {
  Random random(noise);
  std::vector<int> samples;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const bool is_near_edge = labels[(i + 2) % labels.size()] != labels[(i + labels.size() - 2) % labels.size()];
    for (const int value : colors[labels[i]])
      samples.push_back(std::clamp(
          value + static_cast<int>(is_near_edge ? std::round(noise * random.sample_uniform(-1, 1)) : 0), 0, 255));
  }
  const TemporaryDirectory directory;
  const std::string image = make_png(kMaskSize, 8, samples, static_cast<int>(colors[0].size()), palette);
  return read_mask(write_test_file(directory / "m.png", image), kMaskSize, kMaskSize).labels;
}

TEST_CASE("a binary mask has the same labels in any colors") {
  const MaskLabels labels = make_mask_labels(1);
  CHECK(decode_painted_mask(labels, {{0}, {1}}) == labels);
  CHECK(decode_painted_mask(labels, {{68, 1, 84, 255}, {253, 231, 36, 255}}) == labels);
  CHECK(decode_painted_mask(labels, {{255, 255, 255}, {200, 0, 0}}) == labels);
  CHECK(decode_painted_mask(labels, {{9, 9, 9, 0}, {0, 0, 0, 255}}) == labels);
  CHECK(decode_painted_mask(labels, {{0, 0, 0, 0}, {30, 144, 255, 100}}) == labels);
  CHECK(decode_painted_mask(labels, {{1}, {0}}, 0, std::string("\xFF\0\0\0\0\0", 6)) == labels);
}

TEST_CASE("compression noise in a binary mask is removed") {
  const MaskLabels labels = make_mask_labels(1);
  MaskLabels specked_labels = labels;
  specked_labels[40] = specked_labels[90] = 2;
  CHECK(decode_painted_mask(specked_labels, {{0}, {255}, {1}}) == labels);
  for (const int noise : {1, 3, 10, 40}) {
    INFO(noise);
    CHECK(decode_painted_mask(labels, {{0}, {255}}, noise) == labels);
    CHECK(decode_painted_mask(labels, {{68, 1, 84}, {253, 231, 36}}, noise) == labels);
  }
}

TEST_CASE("an instance mask keeps its gray levels or palette indices, and colors are numbered") {
  const MaskLabels labels = make_mask_labels(2);
  CHECK(decode_painted_mask(labels, {{0}, {1}, {2}}) == labels);
  CHECK(decode_painted_mask(make_mask_labels(2), {{0}, {1}, {255}}) == make_mask_labels(255));
  CHECK(decode_painted_mask(labels, {{0}, {1}, {2}}, 0, std::string("\0\0\0\x80\0\0\0\x80\0", 9)) == labels);
  CHECK(decode_painted_mask(labels, {{0, 0, 0}, {0, 9, 0}, {9, 0, 0}}) == labels);
}

TEST_CASE("a transparent row does not make the opaque background an object") {
  MaskLabels labels = make_mask_labels(1);
  std::fill_n(labels.begin(), kMaskSize, 2);
  CHECK(decode_painted_mask(labels, {{0, 0, 0, 255}, {9, 0, 0, 255}, {0, 0, 0, 0}}) == make_mask_labels(1));
}

TEST_CASE("an ambiguous mask, or one of another size, is rejected") {
  expect_error([] { decode_painted_mask(make_mask_labels(2), {{0}, {128}, {255}}, 20); }, {"m.png", "JPEG"});
  MaskLabels halves(kMaskSize * kMaskSize);
  std::fill_n(halves.begin(), halves.size() / 2, 1);
  expect_error([&] { decode_painted_mask(halves, {{255, 0, 0}, {0, 0, 255}}); }, {"background is ambiguous"});
  const TemporaryDirectory directory;
  expect_error([&] { read_mask(write_test_file(directory / "m.png", make_png(1, 8, {1})), 2, 1); },
               {"m.png", "1 x 1", "2 x 1"});
}

}  // namespace
}  // namespace camfgp
