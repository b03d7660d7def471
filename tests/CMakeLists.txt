add_library(camfgp_test_main OBJECT main.cpp)
target_link_libraries(camfgp_test_main PUBLIC third_party::doctest camfgp_options)
target_include_directories(camfgp_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set(CAMFGP_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared/data" CACHE PATH "Optional public data; tests skip without it")
target_compile_definitions(camfgp_test_main PUBLIC CAMFGP_TEST_DATA="${CAMFGP_TEST_DATA}"
                                                   CAMFGP_TEST_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")

# Registers each test case of a doctest program with CTest, which then reports a skipped case as skipped.
function(camfgp_discover_tests name target)
  discover_tests(COMMAND ${PROJECT_SOURCE_DIR}/tests/run_if_built.sh $<TARGET_FILE:${target}>
    DISCOVERY_ARGS --list-test-cases
    DISCOVERY_MATCH "^([^[=].*)$"
    TEST_NAME "${name}: \\1"
    TEST_ARGS --exact-name "\\1"
    TEST_PROPERTIES SKIP_RETURN_CODE 77 LABELS ${name})
endfunction()

# One program per top-level directory, from tests/<layer>/.
foreach(layer tensor autograd ops nn pipeline)
  set(test_library_${layer} camfgp_${layer})
endforeach()
set(test_library_models camfgp_pipeline_common) # which registers the built-in networks
set(test_library_data camfgp_pipeline_common) # which writes the generated datasets
foreach(layer tensor autograd ops nn models data pipeline)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(test_${layer} ${sources})
    camfgp_use_precompiled_header(test_${layer})
    target_link_libraries(test_${layer} PRIVATE camfgp_test_main ${test_library_${layer}})
    camfgp_discover_tests(${layer} test_${layer})
  endif()
endforeach()
target_link_libraries(test_pipeline PRIVATE third_party::stb third_party::json)
camfgp_use_hdf5(data/datasets/benchmarks_test.cpp)
target_link_libraries(test_data PRIVATE third_party::hdf5)

foreach(directory apps calibration emulator fuzz gpu_kit nccl packages pages reference)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${directory}/CMakeLists.txt)
    add_subdirectory(${directory})
  endif()
endforeach()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/lessons lessons)
add_test(NAME op_reference_is_current
         COMMAND sh -c "\"$0\" inspect ops | diff \"$1\" -" $<TARGET_FILE:camfgp> ${PROJECT_SOURCE_DIR}/docs/ops.md)
