#!/bin/sh
# Installs the tools and libraries that a preset needs, if possible, and fails if a tool is still missing or too old.
# A library that is still missing is downloaded by third_party/. Usage: prepare-build.sh PRESET
set -eu
cd "$(dirname "$0")/.."

exit_with_error() {
  printf '%s\n' "$@" >&2
  exit 1
}

compiler=${CXX:-c++}
libraries=$(sed -n 's/^ *DEBIAN //p' third_party/CMakeLists.txt)
[ "$1" != pinned ] || libraries=
# shellcheck disable=SC2086 # one word per package
scripts/install-packages.sh "g++=${compiler%% *}" cmake=cmake $libraries

# _GLIBCXX_RELEASE equals GCC's major version, and also reports the libstdc++ that Clang uses.
# shellcheck disable=SC2086 # CXX may contain arguments
gcc_version=$($compiler -x c++ -E -dM -include version /dev/null 2>/dev/null | sed -n 's/^#define _GLIBCXX_RELEASE //p')
[ "${gcc_version:-0}" -ge 16 ] || exit_with_error \
  "camfgp needs GCC 16 or later; the version of '$compiler' is ${gcc_version:-unknown}. Do one of these:" \
  "  apt install g++-16 && export CC=gcc-16 CXX=g++-16   # where the distribution has it" \
  "  conda install -c conda-forge gcc=16 gxx=16"

cmake_version=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p')
printf '4.4\n%s\n' "$cmake_version" | sort -C -t . -k 1,1n -k 2,2n || exit_with_error \
  "camfgp needs CMake 4.4 or later; the version of 'cmake' is ${cmake_version:-unknown}. Do one of these:" \
  "  pip install 'cmake>=4.4'" \
  "  conda install -c conda-forge 'cmake>=4.4'"
