camfgp_layer(DEPENDS pipeline/diagnostics PRIVATE third_party::cli11 third_party::json third_party::mpi)
