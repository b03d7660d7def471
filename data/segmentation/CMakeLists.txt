camfgp_layer(DEPENDS nn data/geometry)
