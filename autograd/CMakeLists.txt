camfgp_layer(DEPENDS tensor)
target_compile_definitions(camfgp_autograd PUBLIC CAMFGP_WITH_CUDA=$<BOOL:${CAMFGP_WITH_CUDA}>)
