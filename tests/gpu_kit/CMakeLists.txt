# The contents of `make gpu-kit`: the install component gpu_kit, whose programs link neither MPI nor HDF5.
if(NOT CAMFGP_WITH_CUDA)
  return()
endif()

# launcher.cpp is the only source that uses MPI, so the program's other objects are reused.
add_executable(gpu_kit_program EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/apps/cli/launcher.cpp $<TARGET_OBJECTS:camfgp>
  "$<FILTER:$<TARGET_OBJECTS:camfgp_apps_cli>,EXCLUDE,/launcher\\.cpp>")
target_link_libraries(gpu_kit_program PRIVATE camfgp_options camfgp_processor_check camfgp_pipeline)
set_target_properties(gpu_kit_program PROPERTIES OUTPUT_NAME camfgp)

# One program for all layers, as each would contain its own copy of the kernels.
add_executable(gpu_tests EXCLUDE_FROM_ALL)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS ../*_test.cpp)
foreach(source ${test_sources})
  file(STRINGS ${source} gpu_test_cases REGEX "^TEST_CASE\\(\"gpu: ")
  if(gpu_test_cases)
    target_sources(gpu_tests PRIVATE ${source})
  endif()
endforeach()
target_link_libraries(gpu_tests PRIVATE
  camfgp_test_main camfgp_processor_check camfgp_pipeline third_party::json third_party::stb)
file(GLOB program_test_sources ../apps/*.cpp)
set_source_files_properties(${program_test_sources} PROPERTIES COMPILE_DEFINITIONS CAMFGP_PROGRAM="$<TARGET_FILE:camfgp>")

set(component COMPONENT gpu_kit EXCLUDE_FROM_ALL)
install(TARGETS gpu_kit_program gpu_tests DESTINATION bin ${component})
configure_file(run.sh run.sh @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/run.sh DESTINATION . ${component})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/tests DESTINATION . ${component}
        PATTERN __pycache__ EXCLUDE PATTERN gpu_kit EXCLUDE)
camfgp_install_licenses(. ${component})
