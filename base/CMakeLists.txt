find_package(Threads REQUIRED)
camfgp_layer(PUBLIC $<BUILD_INTERFACE:Threads::Threads> $<INSTALL_INTERFACE:-pthread> PRIVATE third_party::eigen)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS CAMFGP_VERSION="${PROJECT_VERSION}")
