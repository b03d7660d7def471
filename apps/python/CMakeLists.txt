# This directory is configured only by `pip install`.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core.cpp scene.cpp training.cpp)
camfgp_link_pipeline(_core PyInit__core)
target_link_libraries(_core PRIVATE third_party::json)
nanobind_add_stub(camfgp_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

install(TARGETS _core DESTINATION camfgp)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION camfgp)
install(TARGETS camfgp DESTINATION _camfgp_program)
camfgp_install_manual(${SKBUILD_DATA_DIR}/share)
camfgp_add_notice(nanobind BSD-3-Clause https://github.com/wjakob/nanobind ${nanobind_DIR}/../../nanobind-*/licenses/LICENSE)
# nanobind's package has this library's license only at the top of its headers.
camfgp_add_notice(robin-map MIT https://github.com/Tessil/robin-map
                  ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_growth_policy.h)
camfgp_install_licenses(camfgp)
