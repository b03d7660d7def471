# Parsing the standard library and Eigen takes longer than compiling most sources, so they are precompiled once.
# scripts/tidy.py checks the sources without this header, so a missing include still fails.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(camfgp_system_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(camfgp_system_headers PRIVATE camfgp_options third_party::eigen)
  foreach(header algorithm chrono filesystem format fstream functional map mutex numeric random ranges set thread variant
                 Eigen/Core Eigen/Geometry)
    target_precompile_headers(camfgp_system_headers PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
  # GCC's precompiled headers are not reproducible, so build directories share objects only if ccache gives them the
  # same header. It does that only if it knows that `c++` is GCC.
  if(CMAKE_CXX_COMPILER_LAUNCHER AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set_target_properties(camfgp_system_headers PROPERTIES
      CXX_COMPILER_LAUNCHER "env;CCACHE_COMPILERTYPE=gcc;${CMAKE_CXX_COMPILER_LAUNCHER}")
  endif()
endif()

# Call it from the directory that defines `target`, which must be compiled with camfgp_options.
function(camfgp_use_precompiled_header target)
  if(NOT TARGET camfgp_system_headers)
    return()
  endif()
  file(GLOB c_sources *.c)
  set_source_files_properties(${c_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_precompile_headers(${target} REUSE_FROM camfgp_system_headers)
  target_link_libraries(${target} PRIVATE third_party::eigen)
  target_compile_options(${target} PRIVATE -fPIC) # a compiler rejects the header under an executable's -fPIE
endfunction()
