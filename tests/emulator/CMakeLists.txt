# Runs the "gpu:" cases without a GPU. The CUDA runtime and cuBLASLt types come from the toolkit's headers.
if(NOT CAMFGP_WITH_CUDA OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  return()
endif()

set(backend_directory ${PROJECT_SOURCE_DIR}/cuda)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${backend_directory}/kernels/*.cu)
# A GPU faults on a misaligned vector access, so the emulated kernels trap on one too.
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
  "-O2;-Wno-unknown-pragmas;-fsanitize=alignment;-fsanitize-undefined-trap-on-error")

# These objects define every symbol of camfgp_cuda first, so the linker extracts no member of that archive.
add_library(camfgp_emulator OBJECT
  cublas_lt.cpp nccl.cpp runtime.cpp threads.cpp ${kernels}
  ${backend_directory}/cublas.cpp ${backend_directory}/cuda.cpp ${backend_directory}/dependency_tracker.cpp
  ${backend_directory}/context.cpp ${backend_directory}/gpu.cpp ${backend_directory}/communicator.cpp)
target_include_directories(camfgp_emulator PRIVATE include . $<TARGET_PROPERTY:camfgp_cuda,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(camfgp_emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(camfgp_emulator PRIVATE camfgp_autograd camfgp_options ${CMAKE_DL_LIBS})
# dlopen("") is the program itself, which exports the mocks of cuBLASLt and NCCL.
target_compile_definitions(camfgp_emulator PRIVATE CAMFGP_CUBLAS_FILE="" CAMFGP_CUBLAS_DIRECTORY="")
set_source_files_properties(nccl.cpp ${backend_directory}/communicator.cpp PROPERTIES
  COMPILE_DEFINITIONS "${CAMFGP_NCCL_DEFINITIONS};CAMFGP_NCCL_FILE=\"\"" COMPILE_OPTIONS "${CAMFGP_NCCL_OPTIONS}")
target_link_options(camfgp_emulator INTERFACE -rdynamic)
target_compile_options(camfgp_emulator PRIVATE -fno-strict-aliasing)

foreach(layer ops nn models pipeline)
  if(TARGET test_${layer})
    add_executable(emulated_${layer} $<TARGET_OBJECTS:test_${layer}>)
    target_link_libraries(emulated_${layer} PRIVATE camfgp_emulator camfgp_test_main ${test_library_${layer}})
    add_test(NAME emulated_${layer} COMMAND emulated_${layer} "--test-case=gpu: *")
  endif()
endforeach()

add_executable(emulated_errors errors_test.cpp)
target_include_directories(emulated_errors PRIVATE $<TARGET_PROPERTY:camfgp_cuda,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(emulated_errors SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(emulated_errors PRIVATE camfgp_emulator camfgp_test_main camfgp_autograd)
add_test(NAME emulated_errors COMMAND emulated_errors)

# The op of lesson 3, whose kernels are outside the engine.
file(GLOB lesson_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/lessons/3_new_op/*.c*)
set_source_files_properties(${lesson_sources} PROPERTIES LANGUAGE CXX)
add_executable(emulated_lesson_3 ${lesson_sources})
target_include_directories(emulated_lesson_3 PRIVATE include .)
target_include_directories(emulated_lesson_3 SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(emulated_lesson_3 PRIVATE camfgp_emulator camfgp_options camfgp_pipeline third_party::eigen)
target_compile_options(emulated_lesson_3 PRIVATE -Wno-unknown-pragmas)
add_test(NAME emulated_lesson_3 COMMAND emulated_lesson_3 cuda)
