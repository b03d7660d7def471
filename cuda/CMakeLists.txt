if(NOT CAMFGP_WITH_CUDA)
  camfgp_layer(SOURCES cuda_stub.cpp communicator.cpp DEPENDS autograd)
  return()
endif()

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernels/*.cu)
camfgp_layer(SOURCES context.cpp cublas.cpp cuda.cpp dependency_tracker.cpp gpu.cpp communicator.cpp ${kernel_sources}
             DEPENDS autograd PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static> ${CMAKE_DL_LIBS})
set_target_properties(camfgp_cuda PROPERTIES DISABLE_PRECOMPILE_HEADERS ON) # nvcc cannot use one
target_compile_options(camfgp_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${CAMFGP_NVCC_OPTIONS}>")
cmake_path(GET CUDA_cublasLt_LIBRARY PARENT_PATH cublas_directory)
set_source_files_properties(cublas.cpp PROPERTIES COMPILE_DEFINITIONS
  "CAMFGP_CUBLAS_FILE=\"libcublasLt.so.${CUDAToolkit_VERSION_MAJOR}\";CAMFGP_CUBLAS_DIRECTORY=\"${cublas_directory}\"")
set_source_files_properties(communicator.cpp PROPERTIES COMPILE_DEFINITIONS "${CAMFGP_NCCL_DEFINITIONS};CAMFGP_NCCL_FILE=\"libnccl.so.2\""
                                                COMPILE_OPTIONS "${CAMFGP_NCCL_OPTIONS}")
