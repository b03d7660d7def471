camfgp_layer(DEPENDS pipeline/experiments PRIVATE third_party::json)
