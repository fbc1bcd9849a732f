#!/usr/bin/env bats
# train and eval with --device cuda. NVIDIA's libraries are the stand-in of tests/cuda, so none of this needs a GPU.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/gpus

LAYERS=(convoy train --data images --model every-layer.txtpb --optimizer sgd --epochs 4 --batch-size 7)
NORMS=(convoy train --data images --model norms.txtpb --optimizer sgd --steps 12 --batch-size 23 --clip-norm 0.5)
ROWS=(convoy train --data rows --model "mlp:16:elu" --epochs 2 --batch-size 1)

make_network() {
  cat >norms.txtpb <<'END'
layer { conv { channels: 8 kernel: 3 padding: 1 bias: false } }  layer { batch_norm {} }  layer { name: "stem" silu {} }
layer { conv { channels: 8 kernel: 3 padding: 1 bias: false } }  layer { name: "bn2" batch_norm { momentum: 0.3 } }
layer { input: ["bn2", "stem"] add {} }  layer { global_avg_pool {} }  layer { flatten {} }  layer { dropout {} }
layer { name: "fc" dense {} }
END
}

# counted FILTER: it is true of the calls that the last process made with CONVOY_STAND_IN_COUNTS=counts.
counted() {
  tail -n 1 counts
  tail -n 1 counts | jq -e "$1" >/dev/null
}

@test "a GPU gives the CPU's weights, with its data resident or streamed, and with or without a graph" {
  use_stand_in
  agrees 1 "${LAYERS[@]}"
  agrees 1 "${LAYERS[@]}" --augment hflip,crop:1 --class-weights 0=3 --label-smoothing 0.1 --micro-batch 3
  agrees 1 "${LAYERS[@]}" --disable cuda-graph --disable resident-data --freeze conv2
  agrees 1 "${ROWS[@]}" --optimizer adamw --disable resident-data
  agrees 1 convoy train --data numbers --model mlp:8:tanh --loss huber --steps 40
}

@test "two ranks joined by NCCL give the CPU's weights, with a gradient in several buckets" {
  use_stand_in
  agrees 2 "${LAYERS[@]}"
  says 'train: .* 2 ranks .*cuda .*joined by NCCL'
  holds '.bytes_sent > 0'
  # The last batch leaves the second rank idle.
  agrees 2 convoy train --data rows --model mlp:1031,1031:tanh --optimizer sgd --batch-size 50 --steps 6 --lr 0.003
}

@test "batch norm on GPUs gives the CPU's weights and statistics, however its groups are spread" {
  use_stand_in
  make_network
  agrees 1 "${NORMS[@]}" --bn-group 11 --micro-batch 11
  agrees 2 "${NORMS[@]}" --bn-group 32
  agrees 3 "${NORMS[@]}" --bn-group 5 --micro-batch 5
  agrees 3 "${NORMS[@]}" --batch-size 26
}

@test "validations within an epoch, a plateau and patience act on GPUs at the CPU's steps" {
  use_stand_in
  agrees 2 "${ROWS[@]}" --batch-size 2 --epochs 12 --optimizer sgd --lr 0.0001 --val val --val-every 3steps \
    --monitor accuracy --schedule plateau --patience 14
  says 'levelled off'
  holds '.stopped_early'
}

@test "ranks that share a GPU go through MPI, and say so" {
  use_stand_in
  make_network
  succeeds "${NORMS[@]}" --device cpu -o cpu
  succeeds mpi 3 "${NORMS[@]}" -o gpu
  says 'warning: .*through .*MPI.* ranks 0 and 2 share a GPU'
  check close gpu/model.safetensors cpu/model.safetensors
}

@test "a step is one graph, for which the host does not wait, and resident data is not copied again" {
  use_stand_in
  export CONVOY_STAND_IN_COUNTS=counts
  succeeds "${ROWS[@]}" -o short
  before=$(tail -n 1 counts)
  succeeds "${ROWS[@]}" --epochs 6 -o long
  counted "$before as \$before | .graph_launches - \$before.graph_launches == 404 and .host_waits - \$before.host_waits <= 24
    and .kernels_outside_graphs == \$before.kernels_outside_graphs and (keys | any(test(\"on_copy_stream\")) | not)"
  succeeds "${ROWS[@]}" --disable resident-data -o streamed
  counted '.graph_launches == 201 and (keys | any(test("on_copy_stream")))'
}

@test "a checkpoint moves from the CPU to GPUs and back" {
  use_stand_in
  make_network
  train=("${NORMS[@]}" --optimizer adam --steps 4 --resume)
  succeeds "${train[@]}" --device cpu -o unbroken
  exits 75 "${train[@]}" --device cpu --time-limit 0.001s -o moved
  exits 75 "${train[@]}" --device cuda --time-limit 0.001s -o moved
  exits 75 mpi 2 "${train[@]}" --device cuda --time-limit 0.001s -o moved
  succeeds "${train[@]}" --device cpu -o moved
  check close moved/model.safetensors unbroken/model.safetensors
}

@test "saves and a signal in mid-epoch finish the steps in flight, and lose none" {
  use_stand_in
  train=("${ROWS[@]}" --epochs 60 --keep 0 --checkpoint-every 0.001s --resume)
  succeeds "${train[@]}" -o unbroken
  start_job stopped/resume.safetensors "${train[@]}" -o stopped
  stop_job USR1
  describes stopped '.finished == false'
  succeeds "${train[@]}" -o stopped
  cmp stopped/model.safetensors unbroken/model.safetensors
}

@test "eval on a GPU gives the CPU's scores, and the run's last validation" {
  use_stand_in
  make_network
  succeeds "${NORMS[@]}" --val images -o gpu --json
  validation=$(jq -c .val <<<"$output")
  succeeds mpi 2 convoy eval gpu/model.safetensors --data images --json
  says 'evaluating on cuda'
  holds ". == $validation"
  succeeds convoy eval gpu/model.safetensors --data images --device cpu --json
  holds "$validation as \$gpu | .confusion == \$gpu.confusion and (.loss - \$gpu.loss | fabs) < 1e-6"
}

@test "merge-weights measures batch norms on a GPU as on the CPU" {
  use_stand_in
  make_network
  succeeds "${NORMS[@]}" --device cpu -o cpu
  for device in cpu cuda; do
    succeeds convoy merge-weights cpu --last 2 --greedy images --recompute-bn images --device "$device" -o "$device.safetensors"
  done
  check close cuda.safetensors cpu.safetensors
}

@test "bf16 and f16 train to nearly f32's loss, in less memory" {
  use_stand_in
  make_network
  succeeds "${NORMS[@]}" --val images -o f32 --json
  f32=$output
  succeeds "${NORMS[@]}" --dry-run --json
  bytes=$(jq .gpu_memory_bytes <<<"$output")
  for precision in bf16 f16; do
    succeeds mpi 2 "${NORMS[@]}" --val images --precision "$precision" -o "$precision" --json
    holds "$f32 as \$f32 | .precision == \"$precision\" and .loss != \$f32.loss and (.loss - \$f32.loss | fabs) < 0.01
      and (.val.loss - \$f32.val.loss | fabs) < 0.01"
    succeeds "${NORMS[@]}" --precision "$precision" --dry-run --json
    holds ".gpu_memory_bytes < 0.7 * $bytes"
  done
}

@test "in f16 all ranks skip a step that overflows on one, and the scale outlasts a stop" {
  use_stand_in
  # One target is a hundred times the others, so only its rank's gradient overflows at the lower scales.
  "$CONVOY_PYTHON" -c 'import numpy as np; y = np.full(101, 0.1, "float32"); y[3] = 60; np.save("outlier.npy", y)'
  succeeds convoy shard x.npy --regress-file outlier.npy --no-shuffle -o outlier
  train=(convoy train --data outlier --model linear --normalize none --no-shuffle --batch-size 101 --steps 12 --precision f16)
  succeeds "${train[@]}" -o alone --json
  holds '.skipped_steps > 0 and .skipped_steps < 12'
  skipped=$(jq .skipped_steps <<<"$output")
  succeeds mpi 2 "${train[@]}" -o both --json
  holds ".skipped_steps == $skipped"
  exits 75 mpi 2 "${train[@]}" --resume --time-limit 0.001s -o stopped
  succeeds mpi 2 "${train[@]}" --resume -o stopped
  [[ $output == *"skipped"*"overflowed f16"* ]]
  cmp stopped/model.safetensors both/model.safetensors
}

@test "--reproducible gives the same bits on one GPU and on three" {
  use_stand_in
  make_network
  for precision in f32 f16; do
    train=("${NORMS[@]}" --reproducible --steps 4 --micro-batch 4 --precision "$precision" --force)
    succeeds "${train[@]}" -o one
    succeeds mpi 3 "${train[@]}" -o three
    cmp one/model.safetensors three/model.safetensors
  done
  refuses 2 'precision was f16 and is f32' "${NORMS[@]}" --reproducible --steps 5 --micro-batch 4 --resume \
    --precision f32 -o one
}

@test "a loss that is not finite, or a damaged block, stops every rank and is named, with later steps in flight" {
  use_stand_in
  succeeds convoy shard x.npy --regress-file y-huge.npy --no-shuffle -o huge
  fails 1 'the loss is not finite at step 30 ' \
    mpi 2 convoy train --data huge --model linear --normalize none --no-shuffle --batch-size 2 -o out
  damage "rows/$SHARD" 500
  fails 1 'is damaged' mpi 2 "${ROWS[@]}" --batch-size 2 -o out
  fails 1 'is damaged' mpi 2 "${ROWS[@]}" --batch-size 2 --disable resident-data -o out
}

@test "a fault of the GPU in mid-run exits 1 with its cause" {
  use_stand_in
  CONVOY_STAND_IN_FAULT_AT=900 fails 1 'CUDA failed to' "${ROWS[@]}" -o out
}

@test "a GPU with little memory takes the batch in rounds" {
  use_stand_in
  train=(convoy train --data images --model wide.txtpb --batch-size 53 --steps 1 --dry-run --json)
  echo 'layer { conv { channels: 4096 kernel: 1 } } layer { global_avg_pool {} } layer { flatten {} } layer { dense {} }' >wide.txtpb
  succeeds "${train[@]}"
  holds '.micro_batch == 53'
  CONVOY_STAND_IN_MEMORY_MB=32 succeeds "${train[@]}"
  holds '.micro_batch < 20 and .gpu_memory_bytes < 32 * 1048576'
}

@test "--device cuda says which is missing: a GPU, a driver that is new enough, memory, a precision or an algorithm" {
  use_stand_in
  train=("${LAYERS[@]}" --device cuda -o out)
  CONVOY_STAND_IN_DEVICES=0 refuses 1 'has no GPU that this process may use' "${train[@]}"
  CUDA_VISIBLE_DEVICES='' refuses 1 'has no GPU .*CUDA_VISIBLE_DEVICES is ""' convoy eval run --data val --device cuda
  CONVOY_STAND_IN_DRIVER=11080 refuses 1 'driver .* is for CUDA 11.8, and convoy was built with' "${train[@]}"
  CONVOY_STAND_IN_MEMORY_MB=32 refuses 1 'needs .* of GPU memory .* has .* free' "${train[@]}" --model resnet18
  CONVOY_STAND_IN_CAPABILITY=7.5 refuses 1 'has no bf16' "${train[@]}" --precision bf16
  CONVOY_STAND_IN_NO_ALGORITHMS=1 refuses 1 'layer "conv1": .*cuDNN' "${train[@]}"
}

@test "--device auto says what it chose, and why not a GPU" {
  use_stand_in
  train=(convoy train --data rows --model linear --steps 1 --force -o out)
  succeeds "${train[@]}"
  says 'thread.*, cuda \('
  CONVOY_STAND_IN_DEVICES=0 succeeds "${train[@]}"
  says 'auto chose the CPU, because .* has no GPU'
  says 'thread.*, cpu \('
  # The second piece of work is the first kernel, which fails on a GPU that the build has no code for.
  CONVOY_STAND_IN_FAULT_AT=2 succeeds "${train[@]}"
  says 'auto chose the CPU, because CUDA failed'
  succeeds mpi 1 "${train[@]}" : -np 1 env CUDA_VISIBLE_DEVICES= "${train[@]}"
  says 'auto chose the CPU, because .* has no GPU'
  fails 1 "the ranks' devices differ" mpi 1 "${train[@]}" --device cuda : -np 1 "${train[@]}" --device cpu
}

@test "without the back end or the driver, --device cuda says so, and no tool links NVIDIA's libraries" {
  train=(convoy train --data rows --model linear --device cuda -o out)
  CONVOY_MODULES=$PWD refuses 1 'built without cuda' "${train[@]}"
  [[ $(CONVOY_MODULES=$PWD convoy --version) == *'(cpu)' ]]
  for tool in train eval merge-weights allreduce-bench; do
    exits 1 grep -E 'libcu(da|blas|dnn)|libnccl' < <(ldd "$CONVOY_BIN/$tool")
  done
  [[ -e $CONVOY_BIN/libconvoy-cuda.so ]] || skip "the back end was not built"
  [[ $(convoy --version) == *'(cpu, cuda'* ]]
  [[ ! -e /proc/driver/nvidia ]] || skip "this host has a driver"
  refuses 1 'has no NVIDIA driver' "${train[@]}"
}
