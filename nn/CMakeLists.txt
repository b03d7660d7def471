camfgp_layer(DEPENDS ops)
