camfgp_layer(DEPENDS data/geometry PRIVATE third_party::json third_party::fast_float third_party::lzf third_party::lodepng
                                           third_party::tinygltf third_party::lazperf third_party::earcut
                                           third_party::minizip ${CMAKE_DL_LIBS})
# It only parses short JSON texts, and optimizing it fully would take longer than the rest of the directory.
set_source_files_properties(gltf/tinygltf.cpp PROPERTIES COMPILE_OPTIONS -O1
                            SKIP_PRECOMPILE_HEADERS ON)
camfgp_use_hdf5(hdf5.cpp)
