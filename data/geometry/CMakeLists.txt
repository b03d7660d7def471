camfgp_layer(DEPENDS ops PUBLIC third_party::eigen)
