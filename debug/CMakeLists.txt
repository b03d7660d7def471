camfgp_layer(DEPENDS nn)
