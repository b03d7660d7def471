camfgp_layer(DEPENDS pipeline/inference PRIVATE third_party::json)
