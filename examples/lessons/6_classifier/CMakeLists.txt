cmake_minimum_required(VERSION 4.4)
project(classifier LANGUAGES CXX)

set(CAMFGP_GIT "" CACHE STRING "Build camfgp from this git URL instead of using an installed one")
if(CAMFGP_GIT)
  include(FetchContent)
  FetchContent_Declare(camfgp GIT_REPOSITORY ${CAMFGP_GIT} GIT_TAG HEAD EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(camfgp)
else()
  find_package(camfgp 0.2 REQUIRED)
endif()

add_executable(classifier classifier.cpp)
target_link_libraries(classifier PRIVATE camfgp::engine)
