# Clang 22 with the libstdc++ of the g++ on PATH. Clang defaults to the system's, which may be too old.
execute_process(COMMAND g++ -print-libgcc-file-name
  OUTPUT_VARIABLE libgcc_path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc_path PARENT_PATH gcc_directory)
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22 --gcc-install-dir=${gcc_directory})
