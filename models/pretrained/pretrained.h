#pragma once

#include <string_view>

namespace camfgp {

/// Returns the contents of model.safetensors in this directory; see README.md.
std::string_view get_pretrained_model_bytes();

/// Returns the attribution for the training shapes. Their licenses require it to be distributed with the model.
std::string_view get_pretrained_model_credits();

}  // namespace camfgp
