camfgp_layer(DEPENDS pipeline/distributed data/segmentation PRIVATE third_party::json)
