#!/usr/bin/env bash
# Checks, times and profiles the first visible GPU. It runs from the unpacked archive of `make gpu-kit`.
set -uo pipefail

print_usage() {
  cat <<'END'
Usage: run.sh [-o LOG_DIRECTORY] [-t TEST_PATTERN] [STAGE...]

  doctor     Versions, and every op against the CPU
  tests      The test cases that match TEST_PATTERN ['gpu: *']
  memcheck   Those test cases under compute-sanitizer; racecheck and synccheck are its other tools
  bench      The time of inference and of a training step
  peer       The same against compiled PyTorch, which needs PyTorch, SciPy and nvcc, and takes minutes
  profile    The time of each kernel

The default stages are doctor, tests, bench and profile. Each writes STAGE.log in LOG_DIRECTORY [logs].
The exit status is 1 if any stage fails.
END
}

kit_directory=$(cd "$(dirname "$0")" && pwd)
export CAMFGP_PROGRAM=$kit_directory/bin/camfgp CAMFGP_TEST_DIRECTORY=$kit_directory/tests
export CAMFGP_TEST_DATA=${CAMFGP_TEST_DATA:-$kit_directory/data}
export PATH=$PATH:/usr/local/cuda/bin
python=${CAMFGP_PYTHON:-python3}
log_directory=logs
test_pattern='gpu: *'
workloads=("train --batch 32" "train --batch 32 --hotn --muon" "infer --batch 32" "infer --batch 1")

# If the loader cannot find the library, appends the first pip package or toolkit that has it to LD_LIBRARY_PATH.
add_library_directory() {
  local file_name=$1 package_directory directory
  PATH=$PATH:/sbin ldconfig -p | grep -F "$file_name " >/dev/null && return
  package_directory=$("$python" -c 'import nvidia; print(nvidia.__path__[0])' 2>/dev/null)
  for directory in ${package_directory:+"$package_directory"/*/lib} "${CUDA_HOME:-/usr/local/cuda}/lib64"; do
    if [ -e "$directory/$file_name" ]; then
      export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$directory
      return
    fi
  done
}

# Fails with status 77 if every test case is skipped, which means that there is no GPU.
run_tests() { "$kit_directory/bin/gpu_tests" --test-case="$test_pattern" --duration; }

# The excluded test case exhausts the GPU's memory on purpose, which the sanitizer would report.
run_sanitizer() {
  compute-sanitizer --tool "$1" --error-exitcode 1 \
    "$kit_directory/bin/gpu_tests" --test-case="$test_pattern" --test-case-exclude='*allocation errors' --duration
}

run_workloads() {
  local workload
  for workload in "${workloads[@]}"; do
    echo "-- bench $workload $*"
    # shellcheck disable=SC2086 # a workload is several arguments
    "$CAMFGP_PROGRAM" bench $workload --device cuda "$@" || return
  done
}

run_stage() {
  case $1 in
    doctor) "$CAMFGP_PROGRAM" doctor --device cuda ;;
    tests) run_tests ;;
    memcheck | racecheck | synccheck) run_sanitizer "$1" ;;
    bench) run_workloads ;;
    peer) "$python" "$kit_directory/tests/reference/side_by_side.py" "$CAMFGP_PROGRAM" --device cuda --modes compiled ;;
    profile) run_workloads --profile ;;
  esac
}

while getopts o:t:h option; do
  case $option in
    o) log_directory=$OPTARG ;;
    t) test_pattern=$OPTARG ;;
    h) print_usage && exit 0 ;;
    *) print_usage >&2 && exit 2 ;;
  esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || set -- doctor tests bench profile
for stage; do
  case $stage in
    doctor | tests | memcheck | racecheck | synccheck | bench | peer | profile) ;;
    *) echo "run.sh: unknown stage '$stage'" >&2 && print_usage >&2 && exit 2 ;;
  esac
done

add_library_directory libcublasLt.so.@CUDAToolkit_VERSION_MAJOR@
add_library_directory libnccl.so.2
mkdir -p "$log_directory" || exit
failed_stages=()
for stage; do
  printf '\n== %s (at %d s)\n' "$stage" "$SECONDS"
  run_stage "$stage" 2>&1 | tee "$log_directory/$stage.log" || failed_stages+=("$stage")
done
printf '\n== Failed stages: %s (at %d s)\n' "${failed_stages[*]:-none}" "$SECONDS"
[ ${#failed_stages[@]} = 0 ]
