camfgp_layer(DEPENDS models PRIVATE third_party::json)
