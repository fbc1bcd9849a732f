#!/usr/bin/env bats
# Breaks the GPU back end on purpose, in a copy of the source, and shows that the tests on the stand-in notice.
# shellcheck disable=SC2154  # `run` sets output

bats_require_minimum_version 1.7.0

setup_file() {
  export COPY=$BATS_FILE_TMPDIR/convoy
  mkdir "$COPY"
  cd "$BATS_TEST_DIRNAME/../.." || return
  git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$COPY"
  cmake -S "$COPY" -B "$COPY/build" -G Ninja -DCONVOY_WERROR=ON >/dev/null
}

setup() {
  cd "$COPY" || return
  [[ -d build/tests/cuda ]] || skip "CMake did not find CUDA, cuDNN and NCCL"
}

teardown() {
  if [[ -n ${broken:-} ]]; then cat "$BATS_TEST_TMPDIR/whole" >"$broken"; fi
}

# op_cases PATTERN
op_cases() {
  env -u CUDA_VISIBLE_DEVICES CONVOY_MODULES="$COPY/build/stand-in" LD_LIBRARY_PATH="$COPY/build/stand-in" \
    build/tests/unit/device_test --gtest_filter="*Cuda*/$1*" --gtest_brief=1 --gtest_fail_fast
}

# training PATTERN: in a shell that knows nothing of this run of Bats.
training() {
  env -i PATH="${PATH#"$BATS_LIBEXEC":}" HOME="$HOME" bats tests/cli/train/gpu_training.bats --filter "$1"
}

build_copy() {
  cmake --build build --target convoy_tool shard_tool train_tool stand_ins device_test >"$BATS_TEST_TMPDIR/log" ||
    { cat "$BATS_TEST_TMPDIR/log" && false; }
}

# noticed FILE OLD NEW CHECK...: the check passes, and fails once the one OLD in libcore/FILE has become NEW.
noticed() {
  local source before
  build_copy
  "${@:4}"
  broken=$COPY/libcore/$1
  cp "$broken" "$BATS_TEST_TMPDIR/whole"
  source=$(<"$broken")
  before=${source%%"$2"*}
  [[ $source == *"$2"* && $source != *"$2"*"$2"* ]]
  printf '%s\n' "$before$3${source#*"$2"}" >"$broken"
  build_copy
  run ! "${@:4}"
  grep -m 1 -E 'stand-in:|is .*, not |Max absolute|not finite|status: 1|failed' <<<"$output" | cut -c -150 | sed 's/^#* */#   /' >&3
}

@test "a convolution's strides, swapped" {
  noticed device/cuda/dnn_call.cpp 'dnn_size(shape.stride[0]), dnn_size(shape.stride[1])' \
    'dnn_size(shape.stride[1]), dnn_size(shape.stride[0])' op_cases conv
}

@test "a tensor's strides, as for channels first" {
  noticed device/cuda/dnn_call.cpp 'input_.get(), CUDNN_TENSOR_NHWC' 'input_.get(), CUDNN_TENSOR_NCHW' op_cases conv
}

@test "a matrix's leading dimension" {
  noticed device/cuda/blas.cpp 'product.left.is_transposed ? rows : depth' 'std::max(rows, depth)' op_cases dense
}

@test "a transpose, left out" {
  noticed device/cuda/dense.cpp '{{x}, {weight, true},' '{{x}, {weight},' op_cases dense
}

@test "TF32 in place of float32" {
  noticed device/cuda/dnn_call.cpp '? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH' '? CUDNN_DEFAULT_MATH : CUDNN_TENSOR_OP_MATH' \
    op_cases conv
}

@test "the host, not waiting for a download" {
  noticed device/cuda/cuda_device.cpp 'cudaStreamSynchronize(context_.stream)' 'cudaSuccess' training '^a GPU gives'
}

@test "the host, not waiting for a window's reports" {
  noticed train/strategies/allreduce/queued_strategy.cpp 'window.done->wait();' '' training '^a GPU gives'
}

@test "a step, not waiting for its samples to be copied" {
  noticed train/step/device_feed.cpp 'copied_->hold(Queue::Compute);' '' training '^a GPU gives'
}

@test "NCCL, not waiting for a bucket" {
  noticed train/step/device_step.cpp $'follow(Queue::Compute, Queue::Exchange);\n  device_comm_->allreduce_sum(values' \
    $'if (bucket.begin == 0) follow(Queue::Compute, Queue::Exchange);\n  device_comm_->allreduce_sum(values' training 'two ranks joined'
}

@test "the update, not waiting for NCCL" {
  noticed train/step/device_step.cpp $'follow(Queue::Exchange, Queue::Compute);\n  }\n  update' $'}\n  update' \
    training 'two ranks joined'
}

@test "batch norm, not waiting for the other ranks' sums" {
  noticed train/step/device_step.cpp $'follow(Queue::Exchange, Queue::Compute);\n    step_bytes_' 'step_bytes_' \
    training 'batch norm on GPUs'
}

@test "a host pointer, given to a kernel" {
  noticed train/step/device_step.cpp 'class_weights_.floats(), scalars()' 'setup_.loss.class_weights.data(), scalars()' \
    training '^a GPU gives'
}

@test "a device pointer, used by the host" {
  noticed train/step/device_step.cpp 'device_.clear({state_.floats(), 1});' 'state()->steps_begun = 0;' training '^a GPU gives'
}

@test "a step's dropout masks, frozen into its graph" {
  noticed runtime/worker.cpp 'args.live = step_context.live;' '' training '^a GPU gives'
}
