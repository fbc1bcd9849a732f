#!/usr/bin/env bats
# What a plan for many cores or ranks promises, and stopping within a long step.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures
load ../helpers/live_ranks

@test "the ResNets have tasks for most of 64 threads at a batch of 64" {
  "$CONVOY_PYTHON" -c 'import numpy as np
np.save("photos.npy", np.random.default_rng(0).integers(256, size=(64, 3, 224, 224), dtype="uint8"))
np.save("kinds.npy", np.arange(64) % 10)'
  succeeds convoy shard photos.npy --label-file kinds.npy -o photos
  for model in resnet18 resnet50; do
    succeeds convoy train --data photos --model "$model" --threads 64 --dry-run --json
    holds '.threads == 64 and .busy_threads >= 56 and .leaves >= 16'
  done
}

@test "threads do not multiply the gradient, and ranks divide the optimiser's state" {
  plan=(convoy train --data rows --model "mlp:6000,6000" --dry-run --json)
  succeeds "${plan[@]}" --threads 16
  holds '.memory_bytes < 18 * .parameters'
  succeeds mpi 4 "${plan[@]}" --threads 1
  holds '.memory_bytes < 12.5 * .parameters'
}

@test "--dry-run counts the further gradients of accumulation steps" {
  plan=(convoy train --data rows --model "mlp:2000,2000" --batch-size 96 --threads 1 --dry-run --json)
  succeeds "${plan[@]}" --micro-batch 96
  at_once=$(jq .memory_bytes <<<"$output")
  succeeds "${plan[@]}" --micro-batch 16
  holds ".memory_bytes - $at_once > 3 * .parameters"
}

@test "a large batch of a wide network needs little more memory than a small one" {
  plan=(convoy train --data rows --model "mlp:8000,8000" --threads 1 --dry-run --json)
  succeeds "${plan[@]}" --batch-size 101
  holds '.memory_bytes < 18 * .parameters'
}

@test "--micro-batch limits the memory when the ranks do not divide the batch norm's groups" {
  plan=(mpi 3 convoy train --data images --model resnet20 --image-size 64 --bn-group 4 --threads 1 --dry-run --json)
  succeeds "${plan[@]}"
  even=$(jq .memory_bytes <<<"$output")
  succeeds "${plan[@]}" --micro-batch 1
  holds ".memory_bytes < 0.6 * $even"
}

# bats test_tags=alone
@test "a signal gives up the step that has begun, and the run goes on to the same bits" {
  "$CONVOY_PYTHON" -c 'import numpy as np
np.save("many.npy", np.random.default_rng(0).integers(256, size=(512, 3, 32, 32), dtype="uint8"))
np.save("kinds.npy", np.arange(512) % 10)'
  succeeds convoy shard many.npy --label-file kinds.npy -o many
  train=(convoy train --data many --model resnet20 --batch-size 512 --steps 2 --threads 1 --resume --json)
  start_ranks 2 "${train[@]}" -o stopped
  soon test -e stopped/resume.safetensors
  nap 50
  signal_ranks TERM pid.1
  job_ends 75
  describes stopped '.step == 1'
  succeeds "${train[@]}" --threads 2 -o stopped
  succeeds "${train[@]}" --threads 2 -o whole
  cmp {stopped,whole}/model.safetensors
}
