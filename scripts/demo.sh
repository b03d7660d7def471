#!/bin/sh
# Completes the example scan with the pretrained model, renders it, and prints the metrics of the input and the result.
# Usage: demo.sh PROGRAM OUTPUT_DIRECTORY
set -eu
camfgp=$1 output_directory=$2 scan=examples/scan.ply ground_truth=examples/truth.ply

run_verbosely() {
  printf '\n$ %s\n' "$*"
  "$@"
}

run_verbosely "$camfgp" complete --force $scan -o "$output_directory/whole.ply"
for image_name in whole.png whole.html; do
  run_verbosely "$camfgp" render --force "$output_directory/whole.ply" --scan $scan --truth $ground_truth --up y \
    -o "$output_directory/$image_name"
done

printf '\nThe input scan against the ground truth:'
run_verbosely "$camfgp" compare $scan $ground_truth
printf '\nThe completion against the ground truth:'
run_verbosely "$camfgp" compare "$output_directory/whole.ply" $ground_truth
