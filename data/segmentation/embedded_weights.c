// In C, because #embed is standard only in C23.
#include <stddef.h>

alignas(64) static const char kFirstWeights[] = {
#embed "grouping_0.safetensors"
};
alignas(64) static const char kSecondWeights[] = {
#embed "grouping_1.safetensors"
};
const char* const camfgp_grouping_weights[] = {kFirstWeights, kSecondWeights};
const size_t camfgp_grouping_weights_sizes[] = {sizeof kFirstWeights, sizeof kSecondWeights};
