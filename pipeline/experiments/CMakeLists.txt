camfgp_layer(DEPENDS pipeline/training PRIVATE third_party::json)
