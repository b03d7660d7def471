camfgp_layer(DEPENDS base PRIVATE third_party::json)
