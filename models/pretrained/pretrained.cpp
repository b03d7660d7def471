#include "camfgp/models/pretrained/pretrained.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): defined in embedded_files.c
extern "C" const char camfgp_pretrained_model[], camfgp_pretrained_credits[];
extern "C" const std::size_t camfgp_pretrained_model_size;
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace camfgp {

std::string_view get_pretrained_model_bytes() { return {camfgp_pretrained_model, camfgp_pretrained_model_size}; }

std::string_view get_pretrained_model_credits() { return camfgp_pretrained_credits; }

}  // namespace camfgp
