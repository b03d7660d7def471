camfgp_layer(DEPENDS cuda PRIVATE third_party::eigen)
# cpu/simd.h must be the first to include Eigen, to suppress the warnings in the AVX-512 intrinsics.
file(GLOB_RECURSE kernel_sources cpu/*.cpp gemm/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
