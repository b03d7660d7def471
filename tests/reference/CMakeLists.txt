# Not a ctest: check.py runs it, and that needs PyTorch.
add_executable(peer_record record.cpp)
target_link_libraries(peer_record PRIVATE camfgp_pipeline camfgp_options)
target_compile_definitions(peer_record PRIVATE CAMFGP_TEST_DATA="${CAMFGP_TEST_DATA}")

# ops.py runs it.
add_executable(peer_ops ops.cpp)
target_link_libraries(peer_ops PRIVATE camfgp_nn camfgp_options)
