#include "camfgp/data/sensors/mask.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <optional>
#include <ranges>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/png.h"
#include "camfgp/data/sensors/limits.h"
#include "camfgp/data/sensors/pixel_matrix.h"

namespace camfgp {
namespace {

/// Red, green and blue in 16 bits each, or kTransparent.
using PackedColor = std::int64_t;

constexpr PackedColor pack_color(std::int64_t red, std::int64_t green, std::int64_t blue) {
  return red << 32 | green << 16 | blue;
}

constexpr PackedColor kTransparent = -1, kBlack = 0;
/// The color of 0 in Matplotlib's default color map, and that of the unlabeled outlines in PASCAL VOC.
constexpr PackedColor kViridisZero = pack_color(68, 1, 84), kVocOutline = pack_color(224, 224, 192);

int get_channel(PackedColor color, int channel) { return static_cast<int>(color >> (32 - 16 * channel) & 0xFFFF); }

bool is_gray(PackedColor color) { return color == get_channel(color, 0) * pack_color(1, 1, 1); }

double compute_distance(PackedColor a, PackedColor b) {
  const auto get_difference = [&](int channel) {
    return static_cast<double>(get_channel(a, channel) - get_channel(b, channel));
  };
  return std::hypot(get_difference(0), get_difference(1), get_difference(2)) / std::numbers::sqrt3;
}

struct ColorStatistics {
  Index pixel_count = 0, border_count = 0;
  /// The pixels whose four neighbors have the same color.
  Index interior_count = 0;
  std::int32_t label = 0;

  /// False for the colors of noise and of soft edges, which form only specks and lines.
  bool is_solid() const { return interior_count * 5 >= pixel_count; }
};

/// The visible colors of an image.
struct Histogram {
  std::map<PackedColor, ColorStatistics> colors;
  Index border_count = 0;
  ColorStatistics transparent;
  /// Whether colors were omitted because there are too many.
  bool is_truncated = false;
};

PackedColor get_color(const PngImage& image, Index pixel_index) {
  const std::uint16_t* pixel = image[pixel_index];
  if (image.has_alpha() && pixel[image.channel_count - 1] == 0) return kTransparent;
  return image.channel_count >= 3 ? pack_color(pixel[0], pixel[1], pixel[2]) : pixel[0] * pack_color(1, 1, 1);
}

/// Makes the faint half of a soft alpha edge transparent. The threshold is relative, because overlays are translucent.
void threshold_alpha(PngImage& image) {
  auto alphas = image.samples | std::views::drop(image.channel_count - 1) | std::views::stride(image.channel_count);
  const std::uint16_t max_alpha = std::ranges::max(alphas);
  // A translucent object beside an opaque one is uniform, unlike an edge.
  std::vector<Index> counts(max_alpha + 1);
  for (const std::uint16_t alpha : alphas) ++counts[alpha];
  constexpr Index kMaxOverlayLevelCount = 4;
  if (counts[0] > 0 && std::ssize(counts) - std::ranges::count(counts, 0) <= kMaxOverlayLevelCount) return;
  for (std::uint16_t& alpha : alphas) alpha = 2 * alpha < max_alpha ? 0 : alpha;
}

Histogram compute_histogram(const PngImage& image, const std::vector<PackedColor>& pixels) {
  Histogram histogram;
  ColorStatistics overflow, *statistics = nullptr;
  const Index width = image.width;
  for (Index row = 0, i = 0; row < image.height; ++row) {
    for (Index column = 0; column < width; ++column, ++i) {
      const PackedColor color = pixels[i];
      if (statistics == nullptr || color != pixels[i - 1]) {
        histogram.is_truncated = std::ssize(histogram.colors) > limit::kMaxMaskColorCount;
        statistics = color == kTransparent    ? &histogram.transparent
                     : histogram.is_truncated ? &overflow
                                              : &histogram.colors[color];
      }
      ++statistics->pixel_count;
      if (row == 0 || column == 0 || row + 1 == image.height || column + 1 == width) {
        ++statistics->border_count;
        ++histogram.border_count;
      } else if (pixels[i - 1] == color && pixels[i + 1] == color && pixels[i - width] == color &&
                 pixels[i + width] == color) {
        ++statistics->interior_count;
      }
    }
  }
  return histogram;
}

/// Whether the colors come from lossy compression, resampling or a camera, and so are not labels.
bool has_continuous_tones(const Histogram& histogram) {
  constexpr double kRoundingDistance = 3;
  // Small gray levels are labels, however scattered they are.
  if (std::ranges::all_of(histogram.colors | std::views::keys,
                          [](PackedColor color) { return is_gray(color) && get_channel(color, 0) < 100; }))
    return false;
  const Index color_count = std::ssize(histogram.colors),
              solid_count = std::ranges::count_if(histogram.colors | std::views::values, &ColorStatistics::is_solid);
  if (color_count >= 4 && color_count - solid_count > std::max<Index>(solid_count, 2)) return true;
  if (color_count < 3 || solid_count == 0) return false;
  // At the highest JPEG quality, only specks remain whose values are next to the two levels.
  std::vector<std::pair<PackedColor, ColorStatistics>> entries(histogram.colors.begin(), histogram.colors.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second.pixel_count; });
  const PackedColor first = entries[0].first, second = entries[1].first;
  return compute_distance(first, second) > kRoundingDistance &&
         std::ranges::all_of(entries | std::views::drop(2), [&](const auto& entry) {
           return !entry.second.is_solid() && std::min(compute_distance(entry.first, first),
                                                       compute_distance(entry.first, second)) <= kRoundingDistance;
         });
}

/// Maps each color to the nearer of the two levels of a binary mask. Returns an empty map if there are not two.
std::map<PackedColor, PackedColor> quantize_to_two_levels(const Histogram& histogram) {
  constexpr double kMinLevelDistance = 16;
  constexpr Index kMinInteriorCount = 64;
  std::vector<std::pair<PackedColor, ColorStatistics>> entries(histogram.colors.begin(), histogram.colors.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second.interior_count; });
  std::vector levels{entries[0].first};
  for (const auto& [color, statistics] : entries) {
    if (statistics.interior_count >= kMinInteriorCount && statistics.is_solid() && levels.size() <= 2 &&
        std::ranges::all_of(levels,
                            [&](PackedColor level) { return compute_distance(color, level) > kMinLevelDistance; }))
      levels.push_back(color);
  }
  // A small object has no uniform interior.
  if (levels.size() == 1)
    levels.push_back(std::ranges::max(entries | std::views::keys, {},
                                      [&](PackedColor color) { return compute_distance(color, levels[0]); }));
  if (levels.size() != 2 || entries[0].second.interior_count == 0) return {};
  const double contrast = compute_distance(levels[0], levels[1]);
  std::map<PackedColor, PackedColor> result;
  Index level_counts[2]{}, uncertain_count = 0;
  for (const auto& [color, statistics] : entries) {
    const int level_index = compute_distance(color, levels[1]) < compute_distance(color, levels[0]) ? 1 : 0;
    result[color] = levels[level_index];
    (compute_distance(color, levels[level_index]) < contrast / 4 ? level_counts[level_index] : uncertain_count) +=
        statistics.pixel_count;
  }
  if (contrast <= kMinLevelDistance || uncertain_count > std::ranges::min(level_counts)) result.clear();
  return result;
}

/// Returns the background's color, or nothing if every visible pixel belongs to an object.
std::optional<PackedColor> find_background(const Histogram& histogram, double tolerance) {
  for (const PackedColor zero_color : {kViridisZero, kBlack}) {
    for (const PackedColor color : histogram.colors | std::views::keys) {
      if (compute_distance(color, zero_color) <= tolerance) return color;
    }
  }
  if (histogram.colors.size() <= 1) return {};
  for (const auto& [color, statistics] : histogram.colors) {
    if (4 * statistics.border_count >= 3 * histogram.border_count) return color;
  }
  require(histogram.transparent.pixel_count > 0,
          "no pixel is black and no color fills the border, so the background is ambiguous; make the background black");
  return {};
}

/// Whether the palette indices are labels: index 0 is the background, and nothing else is.
bool are_indices_labels(const PngImage& image, const std::vector<std::int32_t>& labels) {
  return !image.palette_indices.empty() &&
         std::ranges::equal(image.palette_indices, labels, [](std::uint8_t index, std::int32_t label) {
           return index == 255 || (index == 0) == (label == 0);
         });
}

std::vector<std::int32_t> decode_labels(PngImage image) {
  if (image.has_alpha()) threshold_alpha(image);
  std::vector<PackedColor> pixels(image.get_pixel_count());
  for (Index i = 0; i < std::ssize(pixels); ++i) pixels[i] = get_color(image, i);
  Histogram histogram = compute_histogram(image, pixels);
  std::vector<std::int32_t> labels(pixels.size());

  // Transparency that surrounds the object is the background, so black is then a color of the object.
  const bool has_transparency = histogram.transparent.pixel_count > 0;
  const bool is_cutout = 2 * histogram.transparent.border_count > histogram.border_count ||
                         (has_transparency && histogram.colors.size() == 1);
  const bool is_lossy = histogram.is_truncated || (image.max_sample == 255 && has_continuous_tones(histogram));
  if (is_lossy) {
    const auto levels =
        is_cutout || histogram.is_truncated ? std::map<PackedColor, PackedColor>() : quantize_to_two_levels(histogram);
    if (levels.empty()) {
      require(has_transparency,
              "its colors vary continuously, as in a photograph, a probability map or labels saved as JPEG, and do not "
              "separate into two levels; save the labels as a PNG, with 0 for the background");
      std::ranges::transform(pixels, labels.begin(), [](PackedColor color) { return color == kTransparent ? 0 : 1; });
      return labels;
    }
    for (PackedColor& color : pixels) color = color == kTransparent ? color : levels.at(color);
    histogram = compute_histogram(image, pixels);
  }

  constexpr double kLossyTolerance = 16;
  const auto background = is_cutout ? std::nullopt : find_background(histogram, is_lossy ? kLossyTolerance : 0);
  const bool uses_gray_levels = !is_lossy && std::ranges::all_of(histogram.colors | std::views::keys, is_gray) &&
                                (background == kBlack || !histogram.colors.contains(kBlack));
  for (std::int32_t label_count = 0; auto& [color, statistics] : histogram.colors) {
    if (color == background || (color == kVocOutline && !image.palette_indices.empty())) continue;
    statistics.label = uses_gray_levels ? get_channel(color, 0) : ++label_count;
  }
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (pixels[i] != kTransparent)
      labels[i] = i > 0 && pixels[i] == pixels[i - 1] ? labels[i - 1] : histogram.colors.at(pixels[i]).label;
  }
  if (!is_lossy && are_indices_labels(image, labels)) {
    for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = labels[i] == 0 ? 0 : image.palette_indices[i];
  }
  return labels;
}

LabelImage read_label_array(MappedFile& source) {
  // float32 represents every integer up to this exactly.
  constexpr float kMaxLabel = 1 << 24;
  const PixelMatrix matrix = read_pixel_matrix(source);
  // With -1 as the background, 0 is the first object.
  const std::int32_t offset = std::ranges::contains(matrix.values, -1.0F) ? 1 : 0;
  LabelImage mask{matrix.width, matrix.height};
  for (const float value : matrix.values) {
    require(value >= -1 && value < kMaxLabel && value == std::floor(value),
            "{} is not a label; save booleans, or integers below {} with 0 for the background", value, kMaxLabel);
    mask.labels.push_back(static_cast<std::int32_t>(value) + offset);
  }
  return mask;
}

}  // namespace

LabelImage read_mask(const Path& path, Index width, Index height) {
  const auto require_same_size = [&](const auto& mask) {
    require(mask.width == width && mask.height == height,
            "the mask is {} x {}, but the depth image is {} x {}; give a mask of the same size", mask.width,
            mask.height, width, height);
  };
  return read_mapped_file(path, [&](MappedFile& source) {
    if (get_extension(path) == ".npy") {
      LabelImage mask = read_label_array(source);
      require_same_size(mask);
      return mask;
    }
    PngImage image = read_png(source);
    require_same_size(image);
    return LabelImage{width, height, decode_labels(std::move(image))};
  });
}

}  // namespace camfgp
