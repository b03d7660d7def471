cmake_minimum_required(VERSION 4.4)
project(custom_network LANGUAGES CXX)

set(CAMFGP_GIT "" CACHE STRING "Build camfgp from this git URL instead of using an installed one")
if(CAMFGP_GIT)
  include(FetchContent)
  FetchContent_Declare(camfgp GIT_REPOSITORY ${CAMFGP_GIT} GIT_TAG HEAD EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(camfgp)
else()
  find_package(camfgp 0.2 REQUIRED)
endif()

# An op needs only the engine.
add_library(snake STATIC snake.cpp)
target_link_libraries(snake PUBLIC camfgp::engine)

add_executable(check_snake check_snake.cpp)
target_link_libraries(check_snake PRIVATE snake)

# The whole command line, with one more network type.
add_executable(snake_camfgp main.cpp)
target_link_libraries(snake_camfgp PRIVATE snake camfgp::cli)
