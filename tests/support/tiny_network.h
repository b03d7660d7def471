#pragma once

#include "camfgp/models/camfgp/config.h"

namespace camfgp {

/// Every module of CAM-FGP, at sizes that run in milliseconds.
inline CamFgpConfig make_tiny_config() {
  return {.channel_counts = {32, 32, 40},
          .point_counts = {96, 32, 16, 4},
          .neighbor_count = 6,
          .state_count = 8,
          .seed_count = 12,
          .seed_depth = 1,
          .coarse_channel_count = 64,
          .coarse_depth = 1,
          .fine_channel_count = 16,
          .fine_depth = 1,
          .upsample_ratios = {2, 3}};
}

}  // namespace camfgp
