#!/usr/bin/env bats
# Configuring the build on a host whose CUDA cannot build the GPU back end.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

setup_file() {
  [[ -e $CONVOY_BIN/libconvoy-cuda.so ]] || skip "this build found no CUDA"
  # One folder for both tests, since finding the compilers and the other libraries takes most of the time.
  export FOLDER=$BATS_FILE_TMPDIR/build
}

configure() {
  cmake -S "$REPO" -B "$FOLDER" -DCONVOY_TESTS=OFF -U 'cudnn_*' -U CONVOY_CUDA "$@"
}

# builds_for_cpu REASON: the last configuration said why, and has the tools without the GPU's module.
builds_for_cpu() {
  grep -E "No GPU back end, so building for the CPU: .*$1" <<<"$output"
  grep -q train_tool "$FOLDER/compile_commands.json"
  exits 1 grep -q cuda_module "$FOLDER/compile_commands.json"
}

@test "with cuDNN before 9.2 the build is for the CPU, unless CUDA is insisted on" {
  mkdir -p old/{include,lib}
  touch old/include/cudnn.h old/lib/libcudnn.so
  printf '#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 1\n' >old/include/cudnn_version.h
  CUDNN_ROOT=$PWD/old succeeds configure
  builds_for_cpu 'needs cuDNN 9.2 or later, and .*/old/include has cuDNN 9.1'
  CUDNN_ROOT=$PWD/old exits 1 configure -DCONVOY_CUDA=ON
  says 'Cannot build the GPU back end: it needs cuDNN 9.2'
}

@test "with an nvcc that rejects the compiler the build is for the CPU" {
  printf '%s\n' '#!/bin/sh' 'echo "host_config.h:143:2: error: unsupported GNU version!" >&2' 'exit 1' >nvcc
  chmod +x nvcc
  CUDACXX=$PWD/nvcc succeeds configure
  builds_for_cpu 'nvcc cannot compile C[+][+]20 .*unsupported GNU version'
}
