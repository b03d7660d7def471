# Each lesson is a program. Its test runs it, and checks the lesson's page against its code and its output.
function(camfgp_add_lesson number name)
  add_executable(lesson_${number} ${ARGN})
  target_link_libraries(lesson_${number} PRIVATE camfgp_options camfgp_pipeline)
  camfgp_use_precompiled_header(lesson_${number})
  set_target_properties(lesson_${number} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lessons)
  add_test(NAME lesson_${number} COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:lesson_${number}>
    -DPAGE=${PROJECT_SOURCE_DIR}/docs/lessons/${number}-${name}.md -DSOURCES=${CMAKE_CURRENT_SOURCE_DIR}/${number}_*
    -P ${PROJECT_SOURCE_DIR}/tests/lesson_test.cmake)
endfunction()

camfgp_add_lesson(1 tensors 1_tensors.cpp)
camfgp_add_lesson(2 autograd 2_autograd.cpp)
camfgp_add_lesson(3 new-op 3_new_op/main.cpp 3_new_op/softplus.cpp 3_new_op/softplus_cpu.cpp)
camfgp_add_lesson(4 transport 4_transport.cpp)
camfgp_add_lesson(5 completion 5_completion.cpp)

target_link_libraries(lesson_3 PRIVATE third_party::eigen)
if(CAMFGP_WITH_CUDA)
  target_sources(lesson_3 PRIVATE 3_new_op/softplus.cu)
  set_source_files_properties(3_new_op/softplus.cu PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_compile_options(lesson_3 PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${CAMFGP_NVCC_OPTIONS}>")
endif()
