cmake_minimum_required(VERSION 4.4)
project(robot LANGUAGES C)

set(CAMFGP_GIT "" CACHE STRING "Build camfgp from this git URL instead of using an installed one")
if(CAMFGP_GIT)
  include(FetchContent)
  FetchContent_Declare(camfgp GIT_REPOSITORY ${CAMFGP_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(camfgp)
else()
  find_package(camfgp 0.2 REQUIRED)
endif()

add_executable(robot robot.c)
target_link_libraries(robot PRIVATE camfgp::camfgp)
