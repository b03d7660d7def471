set(CAMFGP_CPU_FLAG "")
if(CAMFGP_CPU STREQUAL "portable")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
    set(CAMFGP_CPU_FLAG -march=x86-64-v3)
  endif()
elseif(CAMFGP_CPU)
  set(CAMFGP_CPU_FLAG -march=${CAMFGP_CPU})
endif()

add_library(camfgp_options INTERFACE)
target_compile_features(camfgp_options INTERFACE cxx_std_23)
set(cxx_flags -Wall -Wextra -Wpedantic -Wno-missing-field-initializers -fno-math-errno -fno-semantic-interposition
              ${CAMFGP_CPU_FLAG})
# A redistributable build must contain no absolute paths. The mapped paths equal those that ccache passes.
if(NOT CAMFGP_CPU STREQUAL "native")
  list(APPEND cxx_flags -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=../ -fmacro-prefix-map=${PROJECT_BINARY_DIR}/=)
endif()
if(CAMFGP_WERROR)
  list(APPEND cxx_flags -Werror)
endif()
target_compile_options(camfgp_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

# Makes the current directory a static library: data/io becomes camfgp_data_io. Its sources are SOURCES, or else every
# .cpp and .c file, also in subdirectories that have no CMakeLists.txt of their own.
#
# Its headers are exposed through symbolic links in its build directory, so only the layers in DEPENDS can be
# included. DEPENDS must name layers that were added earlier, so there is no cycle.
function(camfgp_layer)
  cmake_parse_arguments(layer "" "" "SOURCES;DEPENDS;PUBLIC;PRIVATE" ${ARGN})
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
  string(MAKE_C_IDENTIFIER camfgp_${path} target)
  set(include_directory ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(REMOVE_RECURSE ${include_directory})
  file(MAKE_DIRECTORY ${include_directory}/camfgp/${path})

  file(GLOB sources CONFIGURE_DEPENDS *.cpp *.c)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [a-z]*)
  foreach(entry ${entries})
    cmake_path(ABSOLUTE_PATH entry OUTPUT_VARIABLE entry_path)
    if(IS_DIRECTORY ${entry_path} AND NOT EXISTS ${entry_path}/CMakeLists.txt)
      file(GLOB_RECURSE nested_sources CONFIGURE_DEPENDS ${entry_path}/*.cpp)
      list(APPEND sources ${nested_sources})
    elseif(NOT entry MATCHES "\\.(h|cuh)$")
      continue()
    endif()
    file(CREATE_LINK ${entry_path} ${include_directory}/camfgp/${path}/${entry} SYMBOLIC)
  endforeach()
  if(layer_SOURCES)
    set(sources ${layer_SOURCES})
  endif()

  add_library(${target} STATIC ${sources})
  camfgp_use_precompiled_header(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${include_directory}>)
  set_property(GLOBAL APPEND PROPERTY CAMFGP_EXPORTED_TARGETS ${target})
  target_link_libraries(${target} PUBLIC ${layer_PUBLIC} PRIVATE $<BUILD_LOCAL_INTERFACE:camfgp_options> ${layer_PRIVATE})
  foreach(dependency ${layer_DEPENDS})
    string(MAKE_C_IDENTIFIER camfgp_${dependency} dependency_target)
    if(NOT TARGET ${dependency_target})
      message(FATAL_ERROR "${path} cannot depend on ${dependency}, which is not an earlier layer.")
    endif()
    target_link_libraries(${target} PUBLIC ${dependency_target})
  endforeach()
  # ccache before 4.10 does not track #embed dependencies, and the only C sources of a layer are those that embed files.
  set_target_properties(${target} PROPERTIES C_COMPILER_LAUNCHER "")
  # The embedded arrays have the C interface's prefix, which the shared library would export.
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()
