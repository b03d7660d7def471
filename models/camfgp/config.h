#pragma once

#include <array>
#include <memory>
#include <string>

#include "camfgp/models/network.h"

namespace camfgp {

/// The hyperparameters of CAM-FGP. The defaults are the full network, with 11.3 M parameters.
struct CamFgpConfig {
  static constexpr const char* kTypeName = "camfgp";
  static constexpr int kStageCount = 3;

  std::array<Index, kStageCount> channel_counts{64, 192, 384};
  /// Stage i has point_counts[i] points at high resolution and point_counts[i + 1] at low resolution.
  std::array<Index, kStageCount + 1> point_counts{2048, 512, 128, 32};
  Index neighbor_count = 16;
  Index state_count = 32;
  Index seed_count = 256, seed_depth = 3;
  Index coarse_channel_count = 256, coarse_depth = 3;
  Index fine_channel_count = 128, fine_depth = 2;
  /// 512 -> 2,048 -> 16,384 points; {4, 4} gives 8,192.
  std::array<Index, 2> upsample_ratios{4, 8};
  // The ablation flags of the paper's table 4. Its "without FGDE" row disables the first two.
  bool use_local_geometry = true, use_dcpm = true, use_fusion = true;
  /// Whether the scan is denoised first, with a strength that is learned through HOTN.
  bool use_smoothing = false;
  /// The channel count of the occupancy head; 0 for a network without one.
  Index occupancy_channel_count = 0;

  /// 2.9 M parameters.
  static CamFgpConfig make_small();
  /// The layers of make_small on half as many points, in about half the time. Suitable for training on a CPU.
  static CamFgpConfig make_light();
  /// The pretrained model's config, with an occupancy head.
  static CamFgpConfig make_solid();
  /// Parses a JSON object with any subset of the fields; omitted fields come from the defaults, or from `base`.
  /// Throws on unknown fields, and on values that `validate` rejects.
  static CamFgpConfig parse(const std::string& json_text) { return parse(json_text, {}); }
  static CamFgpConfig parse(const std::string& json_text, const CamFgpConfig& base);

  std::string to_json() const;
  NetworkInfo get_info() const;
  std::unique_ptr<Network> create_network(const TensorOptions& tensor_options) const;
  /// Throws if a value is inconsistent with the others or out of range.
  void validate() const;
  Index get_output_point_count() const { return point_counts[1] * upsample_ratios[0] * upsample_ratios[1]; }
  Index get_code_size() const { return channel_counts.back(); }
  bool operator==(const CamFgpConfig&) const = default;
};

}  // namespace camfgp
