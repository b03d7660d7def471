add_library(camfgp_processor_check OBJECT processor_check.c)
target_compile_options(camfgp_processor_check PRIVATE ${CAMFGP_CPU_FLAG})

add_subdirectory(cli)
add_executable(camfgp main.cpp)
add_executable(camfgp::program ALIAS camfgp)
target_link_libraries(camfgp PRIVATE camfgp_options camfgp_processor_check camfgp_apps_cli)
set_target_properties(camfgp PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} EXPORT_NAME program)

# Installs the man page and the bash completion under `data_directory`. The program prints both, at install time, so a
# build does not have to run it.
function(camfgp_install_manual data_directory)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(directory ${PROJECT_BINARY_DIR}/manual)
  file(MAKE_DIRECTORY ${directory})
  install(CODE "
    execute_process(COMMAND \"$<TARGET_FILE:camfgp>\" --man-page OUTPUT_FILE \"${directory}/camfgp.1\" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND \"$<TARGET_FILE:camfgp>\" --bash-completion OUTPUT_FILE \"${directory}/camfgp\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${directory}/camfgp.1 DESTINATION ${data_directory}/man/man1)
  install(FILES ${directory}/camfgp DESTINATION ${data_directory}/bash-completion/completions)
endfunction()

# Links the pipeline into the shared library `target`, which exports only the symbols that match `pattern`. The host
# process can therefore load another version of any bundled dependency.
function(camfgp_link_pipeline target pattern)
  target_link_libraries(${target} PRIVATE camfgp_options camfgp_processor_check camfgp_pipeline)
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: ${pattern}; local: *; };\n")
  target_link_options(${target} PRIVATE
    "$<$<PLATFORM_ID:Linux>:LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map>"
    "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>") # its worker threads outlive a dlclose
endfunction()

add_subdirectory(c)
if(SKBUILD_PROJECT_NAME STREQUAL "camfgp")
  add_subdirectory(python)
endif()

# Defines the C++ library camfgp::<name>, which links `layer` and those before it. The layout of the SIMD types in
# the headers depends on the target processor, so a program must be compiled for the same one.
function(camfgp_add_public_library name layer)
  add_library(camfgp_public_${name} INTERFACE)
  add_library(camfgp::${name} ALIAS camfgp_public_${name})
  set_target_properties(camfgp_public_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(camfgp_public_${name} INTERFACE ${layer} ${ARGN})
  target_compile_features(camfgp_public_${name} INTERFACE cxx_std_23)
  target_compile_options(camfgp_public_${name} INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${CAMFGP_CPU_FLAG}>")
  set_property(GLOBAL APPEND PROPERTY CAMFGP_EXPORTED_TARGETS camfgp_public_${name})
endfunction()

camfgp_add_public_library(engine camfgp_debug third_party::eigen)
camfgp_add_public_library(pipeline camfgp_pipeline_diagnostics third_party::json)
camfgp_add_public_library(cli camfgp_apps_cli third_party::json)
