camfgp_layer(DEPENDS data/sensors data/segmentation)
