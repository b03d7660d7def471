#!/bin/sh
# Fuzzes the named parsers, or all of them, for SECONDS of CPU time each. Stops at the first failure.
# Usage: run.sh FUZZER_DIRECTORY SECONDS [PARSER...]
# CAMFGP_FUZZ_SEED makes the mutations repeatable; 0 selects a random seed.
set -eu
dictionary=$(cd "$(dirname "$0")" && pwd)/tokens.dict
cd "$1"
export CAMFGP_FUZZ_SECONDS="$2"
shift 2

for parser in ${*:-$(./fuzz)}; do
  echo "== $parser"
  mkdir -p "$parser/corpus"
  if ! CAMFGP_FUZZ_PARSER=$parser ./fuzz "$parser/corpus" -artifact_prefix="$parser/" -dict="$dictionary" -max_len=4096 \
    -seed="${CAMFGP_FUZZ_SEED:-0}" -len_control=20 -malloc_limit_mb=128 -print_funcs=0 -print_final_stats=1 2>"$parser/log"; then
    tail -n 60 "$parser/log"
    echo "The full log and the failing input are in $PWD/$parser" >&2
    exit 1
  fi
  grep 'cov:' "$parser/log" | tail -n 1
done
