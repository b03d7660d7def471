# Sets CAMFGP_WITH_CUDA. If it is ON, enables the CUDA language and sets CAMFGP_NVCC_OPTIONS to nvcc's options.
set(CAMFGP_WITH_CUDA OFF)
if(NOT CAMFGP_CUDA)
  return()
endif()

if(CMAKE_CUDA_COMPILER AND NOT CUDAToolkit_ROOT)
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_directory)
  cmake_path(GET nvcc_directory PARENT_PATH CUDAToolkit_ROOT)
endif()
find_package(Threads REQUIRED)
find_package(CUDAToolkit 13 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublasLt OR NOT TARGET CUDA::cudart_static)
  message(STATUS "No CUDA Toolkit 13 or later with cuBLAS was found: building for the CPU only")
  return()
endif()

if(NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(WARNING "${CUDAToolkit_NVCC_EXECUTABLE} cannot compile a test program; its host compiler may be missing or "
                  "unsupported (set CUDAHOSTCXX): building for the CPU only")
  return()
endif()

# Code for compute capability x.0 runs on every x.y. The driver JIT-compiles the PTX for any other GPU.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80 90-real 100-real 120-real CACHE STRING "The compute capabilities to compile for: 80 or later")
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None) # cuda/ links cudart_static explicitly
enable_language(CUDA)
set(CAMFGP_WITH_CUDA ON)

# nvcc's host compiler is older, and its libstdc++ must not shadow that of the compiler that links.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)

set(CAMFGP_NVCC_OPTIONS --expt-relaxed-constexpr -Xcompiler=-Wall)
if(CAMFGP_WERROR)
  list(APPEND CAMFGP_NVCC_OPTIONS -Werror=all-warnings)
endif()
