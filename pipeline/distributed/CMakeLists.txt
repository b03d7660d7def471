camfgp_layer(DEPENDS pipeline/render)
