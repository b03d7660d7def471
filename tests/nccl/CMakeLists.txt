# NCCL's asynchronous errors, on the emulator.
if(NOT TARGET camfgp_emulator OR NOT CAMFGP_NCCL_DEFINITIONS)
  return()
endif()

target_sources(camfgp_emulator PRIVATE polling_mock.cpp)
add_executable(emulated_nccl_errors async_error_test.cpp)
set_source_files_properties(async_error_test.cpp polling_mock.cpp TARGET_DIRECTORY camfgp_emulator emulated_nccl_errors
  PROPERTIES COMPILE_OPTIONS "${CAMFGP_NCCL_OPTIONS}")
target_include_directories(emulated_nccl_errors PRIVATE $<TARGET_PROPERTY:camfgp_cuda,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(emulated_nccl_errors SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(emulated_nccl_errors PRIVATE camfgp_emulator camfgp_test_main camfgp_autograd)
camfgp_discover_tests(emulated_nccl_errors emulated_nccl_errors)
