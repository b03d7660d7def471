camfgp_layer(DEPENDS pipeline/evaluation PRIVATE third_party::json)
