camfgp_layer(DEPENDS nn PRIVATE third_party::json)
