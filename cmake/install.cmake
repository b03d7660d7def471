# Install and CPack rules for the program, the C and C++ libraries, their CMake package and the licenses.
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/camfgp)
install(TARGETS camfgp camfgp_c EXPORT camfgp FILE_SET HEADERS)

# The C++ libraries are static, so every layer and every compiled dependency is installed with them.
set(archive_directory ${CMAKE_INSTALL_LIBDIR}/camfgp)
set(header_directory ${CMAKE_INSTALL_INCLUDEDIR}/camfgp)
get_property(exported_targets GLOBAL PROPERTY CAMFGP_EXPORTED_TARGETS)
install(TARGETS ${exported_targets} camfgp_lazperf camfgp_mpi EXPORT camfgp
        ARCHIVE DESTINATION ${archive_directory})
install(DIRECTORY base tensor autograd cuda ops nn debug models data pipeline DESTINATION ${header_directory}
        FILES_MATCHING PATTERN *.h PATTERN *.cuh PATTERN assets EXCLUDE)
install(FILES apps/cli/command_line.h DESTINATION ${header_directory}/apps/cli)
target_include_directories(camfgp_base INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The headers expose these two libraries' types, so a program must use the versions that the layers were compiled with.
function(camfgp_install_dependency_headers name subdirectory)
  get_target_property(source_directory camfgp_${name} HEADER_DIRECTORY)
  install(DIRECTORY ${source_directory}/${subdirectory} DESTINATION ${header_directory}/third_party)
  target_include_directories(camfgp_${name} SYSTEM INTERFACE $<INSTALL_INTERFACE:${header_directory}/third_party>)
endfunction()
camfgp_install_dependency_headers(eigen Eigen)
camfgp_install_dependency_headers(json nlohmann)

# With the runtime in the package, a program that has no kernels of its own needs no CUDA Toolkit.
if(CAMFGP_WITH_CUDA)
  file(REAL_PATH ${CUDA_cudart_static_LIBRARY} cudart_path)
  install(FILES ${cudart_path} DESTINATION ${archive_directory} RENAME libcudart_static.a)
  target_link_libraries(camfgp_cuda INTERFACE
    "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${archive_directory}/libcudart_static.a;rt;${CMAKE_DL_LIBS}>")
endif()

install(EXPORT camfgp NAMESPACE camfgp:: FILE camfgpConfig.cmake DESTINATION ${package_directory})
write_basic_package_version_file(camfgpConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/camfgpConfigVersion.cmake DESTINATION ${package_directory})
camfgp_install_manual(${CMAKE_INSTALL_DATAROOTDIR})
install(FILES README.md TYPE DOC)
install(FILES examples/scan.ply examples/table.png DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY examples/robot examples/custom_network examples/lessons/6_classifier
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
camfgp_install_licenses(${CMAKE_INSTALL_DOCDIR})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ)
find_program(dpkg_shlibdeps_path dpkg-shlibdeps NO_CACHE)
if(dpkg_shlibdeps_path)
  list(APPEND CPACK_GENERATOR DEB)
endif()
string(TOLOWER camfgp-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
if(CAMFGP_CPU AND NOT CAMFGP_CPU STREQUAL "portable")
  string(APPEND CPACK_PACKAGE_FILE_NAME -${CAMFGP_CPU})
endif()
if(CAMFGP_WITH_CUDA)
  string(APPEND CPACK_PACKAGE_FILE_NAME -cuda${CUDAToolkit_VERSION_MAJOR})
endif()
set(CPACK_PACKAGE_CONTACT "The camfgp authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Completes 3D scans: a partial point cloud in, the whole object out.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
