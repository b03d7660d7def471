camfgp_layer(DEPENDS pipeline/common PRIVATE third_party::json third_party::stb)
