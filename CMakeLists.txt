cmake_minimum_required(VERSION 4.4)
project(camfgp VERSION 0.2.0 DESCRIPTION "Point cloud completion on its own tensor engine" LANGUAGES C CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "camfgp needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Install it (conda-forge's package is gxx=16), and set CC and CXX to it.")
endif()

option(CAMFGP_CUDA "Build the CUDA backend if the CUDA Toolkit is found" ON)
option(CAMFGP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CAMFGP_WERROR "Treat warnings as errors" OFF)
option(CAMFGP_INSTALL "Generate camfgp's install rules" ${PROJECT_IS_TOP_LEVEL})
option(CAMFGP_STATIC_LIBSTDCXX "Link libstdc++ statically, so that binaries run where the system's is older" ON)
set(CAMFGP_CPU "native" CACHE STRING "Target CPU: portable, a value of -march, or empty for the compiler's default")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # Without this, a parent project that sets no build type would get unoptimized kernels.
  string(APPEND CMAKE_C_FLAGS " ${CMAKE_C_FLAGS_RELEASE}")
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(CAMFGP_STATIC_LIBSTDCXX)
  add_link_options("$<$<PLATFORM_ID:Linux>:-static-libstdc++;-static-libgcc>")
endif()

include(cmake/layer.cmake)
include(cmake/cuda.cmake)
add_subdirectory(third_party)
include(cmake/precompiled_header.cmake)
if(CAMFGP_LAZPERF)
  # laz-perf may be a shared library, so the installed program and the wheel need its directory in their RPATH.
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# Each layer can include only the layers before it. docs/architecture.md describes them.
foreach(layer
    base tensor autograd cuda ops nn debug
    models models/camfgp models/baselines models/pretrained
    data/geometry data/segmentation data/io data/sensors data/synthetic data/datasets
    pipeline/common pipeline/render pipeline/distributed pipeline/inference pipeline/evaluation pipeline/training
    pipeline/experiments pipeline/diagnostics)
  add_subdirectory(${layer})
endforeach()
add_library(camfgp_pipeline INTERFACE)
target_link_libraries(camfgp_pipeline INTERFACE camfgp_pipeline_diagnostics)
add_subdirectory(apps)

if(CAMFGP_INSTALL)
  include(GNUInstallDirs)
  include(cmake/install.cmake)
endif()

if(CAMFGP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
