add_library(camfgp_c SHARED camfgp.cpp)
add_library(camfgp::camfgp ALIAS camfgp_c)
camfgp_use_precompiled_header(camfgp_c)
camfgp_link_pipeline(camfgp_c "camfgp_*")
target_sources(camfgp_c PUBLIC FILE_SET HEADERS FILES camfgp.h)
target_compile_definitions(camfgp_c PRIVATE CAMFGP_VERSION="${PROJECT_VERSION}")
# SOVERSION changes only when camfgp.h changes in a way that breaks programs that were compiled against it.
set_target_properties(camfgp_c PROPERTIES
  OUTPUT_NAME camfgp EXPORT_NAME camfgp SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
