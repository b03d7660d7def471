# Every build compiles the harness, so that API changes cannot break it unnoticed. Only the fuzz preset has libFuzzer to link it with.
add_library(fuzz_harness OBJECT fuzz.cpp)
target_link_libraries(fuzz_harness PUBLIC camfgp_options camfgp_pipeline_training third_party::doctest)
target_include_directories(fuzz_harness PRIVATE ..)
# It uses the tests' helpers with doctest's assertions disabled.
target_compile_definitions(fuzz_harness PRIVATE DOCTEST_CONFIG_DISABLE)
set_source_files_properties(fuzz.cpp PROPERTIES COMPILE_OPTIONS "-O1;-Wno-unused-variable")
if(CAMFGP_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_harness)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
