#!/bin/sh
# Runs a doctest program. One that is not built has a single failing test case, so that CTest can still run the others.
# Usage: run_if_built.sh PROGRAM ARGUMENT...
[ ! -x "$1" ] || exec "$@"
echo "$(basename "$1") is not built"
[ "$2" = --list-test-cases ]
