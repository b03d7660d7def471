#include "camfgp/data/io/common/colors.h"

#include <numbers>
#include <type_traits>
#include <utility>

#include "camfgp/data/io/common/reservation.h"

namespace camfgp {
namespace {

using Channels = std::span<AttributeArray>;

template <class Predicate>
bool all_values_satisfy(Channels channels, const Predicate& predicate) {
  return std::ranges::all_of(channels, [&](const AttributeArray& channel) {
    return channel.visit_scalars([&](auto values) { return std::ranges::all_of(values, predicate); });
  });
}

bool are_at_most(Channels channels, int limit) {
  return all_values_satisfy(channels, [&](auto value) { return !(static_cast<float>(value) > limit); });
}

template <int kDivisor>
bool are_multiples(Channels channels) {
  return all_values_satisfy(channels, []<class Value>(Value value) {
    if constexpr (std::is_integral_v<Value>) {
      return value % kDivisor == 0;
    } else {
      return value / kDivisor == std::floor(value / kDivisor);
    }
  });
}

/// Interpolation, tone mapping and optimization leave some channels of the range [0, 1] above 1.
bool has_unit_range(Channels channels) {
  if (are_at_most(channels, 1)) return true;
  if (are_multiples<1>(channels)) return false;
  Index small_count = 0, large_count = 0;
  for (const AttributeArray& channel : channels) {
    for (const float value : channel.get_values<float>()) {
      small_count += value > 0 && value < 2 ? 1 : 0;
      large_count += value >= 2 ? 1 : 0;
    }
  }
  return small_count > 10 * large_count;
}

struct ChannelRange {
  /// The value that maps to 255.
  double max_value = 255;
  bool needs_16_bits = false;
};

ChannelRange infer_range(Channels channels, bool are_floats) {
  const auto have_dtype = [&](AttributeDType dtype) {
    return std::ranges::all_of(channels, [&](const AttributeArray& channel) { return channel.get_dtype() == dtype; });
  };
  if (have_dtype(AttributeDType::u8)) return {};
  if (are_floats && have_dtype(AttributeDType::f32) && has_unit_range(channels)) return {1};
  if (are_at_most(channels, 255)) return {};
  // Writers widen 8 bits by either factor.
  if (are_multiples<256>(channels)) return {255 * 256};
  return {65535, !are_multiples<257>(channels)};
}

/// Sets channel `index` of `colors`, which are those from `first_row` on.
void store_channel(const AttributeArray& channel, double max_value, std::size_t first_row, std::span<Color> colors,
                   std::size_t index) {
  channel.visit_scalars([=]<class Value>(std::span<const Value> values) {
    const double scale = 255 / max_value;
    const auto fixed_point_scale = static_cast<std::uint32_t>(std::lround(scale * 0x1p24));
    for (std::size_t i = 0; i < colors.size(); ++i) {
      const Value value = values[first_row + i];
      if constexpr (std::is_same_v<Value, std::uint8_t> || std::is_same_v<Value, std::uint16_t>) {
        colors[i][index] = static_cast<std::uint8_t>((std::uint64_t{value} * fixed_point_scale + (1 << 23)) >> 24);
      } else {
        colors[i][index] = round_to_uint8(static_cast<double>(value) * scale);
      }
    }
  });
}

}  // namespace

void set_colors(PointCloud& cloud, Channels channels, bool are_floats, bool is_alpha_float) {
  constexpr std::size_t kBlockSize = 4096;
  const bool has_alpha = channels.size() == 4;
  const ChannelRange range = infer_range(channels.first(3), are_floats),
                     alpha_range = has_alpha ? infer_range(channels.last(1), is_alpha_float) : ChannelRange();
  AttributeArray colors = AttributeArray::create_zeros<Color>();
  reserve_rows(colors, std::ssize(cloud.points));
  for (std::size_t first_row = 0; first_row < cloud.points.size(); first_row += kBlockSize) {
    colors.resize(static_cast<Index>(std::min(first_row + kBlockSize, cloud.points.size())));
    const std::span<Color> block = colors.get_values<Color>().subspan(first_row);
    std::ranges::fill(block, Color{0, 0, 0, 255});
    for (std::size_t i = 0; i < channels.size(); ++i)
      store_channel(channels[i], (i < 3 ? range : alpha_range).max_value, first_row, block, i);
  }
  cloud.set_attribute(kColors.name, std::move(colors));
  for (std::size_t i = 0; i < 3 && range.needs_16_bits; ++i)
    cloud.set_attribute(kUint16ChannelNames[i], std::move(channels[i]));
}

void set_splat_colors(PointCloud& cloud) {
  constexpr std::string_view kNames[] = {"f_dc_0", "f_dc_1", "f_dc_2"};
  constexpr double kConstantHarmonic = std::numbers::inv_sqrtpi / 2;
  const auto has_coefficient = [&](std::string_view name) {
    const auto entry = cloud.attributes.find(name);
    return entry != cloud.attributes.end() && entry->second.get_channel_count() == 1;
  };
  if (cloud.has_attribute(kColors) || !std::ranges::all_of(kNames, has_coefficient)) return;
  const std::span<Color> colors = cloud.ensure_attribute(kColors);
  std::ranges::fill(colors, Color{0, 0, 0, 255});
  for (std::size_t channel = 0; channel < 3; ++channel) {
    cloud.attributes.find(kNames[channel])->second.visit_scalars([&](auto values) {
      for (std::size_t i = 0; i < values.size(); ++i)
        colors[i][channel] = round_to_uint8(255 * (0.5 + kConstantHarmonic * static_cast<double>(values[i])));
    });
  }
}

}  // namespace camfgp
