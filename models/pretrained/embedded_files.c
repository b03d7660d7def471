// In C, because #embed is standard only in C23.
#include <stddef.h>

alignas(64) const char camfgp_pretrained_model[] = {
#embed "model.safetensors"
};
const size_t camfgp_pretrained_model_size = sizeof camfgp_pretrained_model;

const char camfgp_pretrained_credits[] = {
#embed "CREDITS.md" suffix(, 0)
};
