#include "camfgp/data/io/png.h"

#include <lodepng.h>

#include <span>

#include "camfgp/data/io/common/limits.h"

namespace camfgp {
namespace {

/// Deflate's maximum compression ratio is 1,032 to 1.
constexpr Index kMaxCompressionRatio = 1032;

struct Decoder {
  explicit Decoder(std::string_view file_bytes)
      : bytes(reinterpret_cast<const unsigned char*>(file_bytes.data()), file_bytes.size()) {
    require(file_bytes.starts_with("\x89PNG"), "this is not a PNG image; save it as PNG");
    require_success(lodepng_inspect(&width, &height, &state, bytes.data(), bytes.size()));
  }

  static void require_success(unsigned status) {
    require(status == 0, "the image is corrupt or truncated ({}); copy or save it again", lodepng_error_text(status));
  }

  /// Returns the samples in the file's own color type and bit depth.
  std::vector<unsigned char> decode_samples() {
    require_at_most(limit::kMaxPixelCount, static_cast<double>(width) * height, "pixels");
    const std::size_t data_size = lodepng_get_raw_size(width, height, &state.info_png.color);
    require(data_size <= bytes.size() * kMaxCompressionRatio,
            "{} bytes are too few for {} x {} pixels; the file is truncated, so copy it again", bytes.size(), width,
            height);
    // A row has a filter byte and padding, and an interlaced image has about twice as many rows.
    state.decoder.zlibsettings.max_output_size = data_size + 4 * std::size_t{height} + 64;
    state.decoder.color_convert = 0;
    std::vector<unsigned char> samples;
    require_success(lodepng::decode(samples, width, height, state, bytes.data(), bytes.size()));
    return samples;
  }

  std::vector<unsigned char> convert_samples(const std::vector<unsigned char>& samples, const LodePNGColorMode& source,
                                             const LodePNGColorMode& target) const {
    std::vector<unsigned char> result(lodepng_get_raw_size(width, height, &target));
    require_success(lodepng_convert(result.data(), samples.data(), &target, &source, width, height));
    return result;
  }

  std::span<const unsigned char> bytes;
  lodepng::State state;
  unsigned width = 0, height = 0;
};

}  // namespace

PngImage read_png(MappedFile& source) {
  Decoder decoder(source.get_bytes());
  const std::vector<unsigned char> stored_samples = decoder.decode_samples();
  const LodePNGColorMode& stored_mode = decoder.state.info_png.color;
  const bool is_palette = stored_mode.colortype == LCT_PALETTE, is_16_bit = stored_mode.bitdepth == 16;
  const bool has_alpha = is_palette || lodepng_can_have_alpha(&stored_mode);
  const LodePNGColorMode mode =
      lodepng_color_mode_make(lodepng_is_greyscale_type(&stored_mode) ? (has_alpha ? LCT_GREY_ALPHA : LCT_GREY)
                                                                      : (has_alpha ? LCT_RGBA : LCT_RGB),
                              is_16_bit ? 16 : 8);
  const std::vector<unsigned char> bytes = decoder.convert_samples(stored_samples, stored_mode, mode);
  PngImage image{decoder.width, decoder.height, lodepng_get_channels(&mode),
                 static_cast<std::uint16_t>(is_16_bit ? 65535 : 255)};
  image.samples.resize(image.get_pixel_count() * image.channel_count);
  for (std::size_t i = 0; i < image.samples.size(); ++i)
    image.samples[i] = is_16_bit ? bytes[2 * i] << 8 | bytes[2 * i + 1] : bytes[i];
  if (is_palette) {
    // Indices are packed like gray samples, which the conversion stretches to 8 bits.
    image.palette_indices = decoder.convert_samples(
        stored_samples, lodepng_color_mode_make(LCT_GREY, stored_mode.bitdepth), lodepng_color_mode_make(LCT_GREY, 8));
    for (std::uint8_t& index : image.palette_indices) index >>= 8 - stored_mode.bitdepth;
  }
  return image;
}

bool is_color_png(MappedFile& source) {
  const Decoder decoder(source.get_bytes());
  return !lodepng_is_greyscale_type(&decoder.state.info_png.color);
}

}  // namespace camfgp
