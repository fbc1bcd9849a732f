#!/usr/bin/env bats
# shellcheck disable=SC2154  # `run` sets output
# scripts/gpu-check, as far as it can be tried without a GPU.

load ../helpers/fixtures

gpu_check() {
  CONVOY_PYTORCH_PYTHON=$CONVOY_PYTHON "$REPO/scripts/gpu-check" "$@"
}

use_stand_in() {
  local folder=$CONVOY_BIN/../stand-in
  [[ -e $folder/libconvoy-nccl.so ]] || skip "this build has no stand-in for NVIDIA's libraries"
  export CONVOY_MODULES=$folder LD_LIBRARY_PATH=$folder
  unset CUDA_VISIBLE_DEVICES
}

# verdicts WORD: how many lines begin with it.
verdicts() {
  grep -c "^$1  " <<<"$output" || true
}

@test "gpu-check without a GPU reports a skip, and no pass" {
  exits 77 gpu_check
  [[ $output == "SKIP  there is no "*", so nothing was checked" ]]
}

@test "gpu-check refuses an unknown part, and a bundle that it cannot write" {
  exits 2 gpu_check tarining
  says "tarining is not one of: ops, training, nccl, speed"
  refuses 1 "cannot write absent/bundle.tar.gz" gpu_check --bundle absent/bundle.tar.gz
}

@test "gpu-check's checks hold over the stand-in, which it neither times nor takes for a GPU" {
  use_stand_in
  exits 77 gpu_check training nccl speed
  [[ $(verdicts PASS) -ge 13 && $(verdicts FAIL) -eq 0 ]]
  [[ $(grep -c '^SKIP  .*the stand-in is no GPU' <<<"$output") -eq 3 ]]
  [[ $output != *samples/s* && $output != *GB/s* ]]
  [[ $output == *"SKIP  nothing was checked on a GPU" ]]
}

@test "gpu-check fails, and goes on, when there is a driver but the back end is missing" {
  use_stand_in
  CONVOY_MODULES=$PWD exits 1 gpu_check training
  [[ $(verdicts FAIL) -eq 10 && $(verdicts PASS) -eq 0 ]]
  [[ $output == *"built without cuda"* ]]
}
