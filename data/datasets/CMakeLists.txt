camfgp_layer(DEPENDS data/synthetic PRIVATE third_party::json)
