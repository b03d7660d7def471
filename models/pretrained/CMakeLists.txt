camfgp_layer(DEPENDS models/camfgp models/baselines)
