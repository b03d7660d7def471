camfgp_layer(DEPENDS debug models/pretrained data/datasets)
