#!/usr/bin/env bats
# --precision bf16 on the CPU.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/bf16
load ../helpers/spreads

@test "every kind of layer has one model on any ranks, threads and micro-batches" {
  need_bf16
  for model in every-layer.txtpb cnn resnet20; do
    has_one_model "1 16,3 2 2" "${WITH_BF16[@]}" convoy train --data images --model "$model" --batch-size 6 --steps 3 \
      --precision bf16 --json
  done
}

@test "training comes to nearly f32's loss, and eval repeats its validation" {
  need_bf16
  train=("${WITH_BF16[@]}" convoy train --data rows --val val --model "mlp:65,33" --epochs 3 --json)
  succeeds "${train[@]}" -o exact
  expected=$(jq .val.loss <<<"$output")
  succeeds "${train[@]}" --precision bf16 -o rounded
  holds ".val.loss != $expected and (.val.loss / $expected - 1 | fabs) < 0.02"
  found=$(jq .val.loss <<<"$output")
  succeeds "${WITH_BF16[@]}" convoy eval rounded/model.safetensors --data val --precision bf16 --json
  holds ".loss == $found"
}

@test "a float32 run says once when bf16 would be much faster" {
  need_bf16
  train=("${WITH_BF16[@]}" convoy train --data rows --steps 2 --force -o out)
  succeeds mpi 2 "${train[@]}" --model mlp:1024,1024 --batch-size 256
  [[ $(grep -c 'faster with --precision bf16' <<<"$stderr") == 1 ]]
  for options in '--model mlp:16' '--model mlp:1024,1024 --batch-size 4' \
    '--model mlp:1024,1024 --batch-size 256 --precision bf16'; do
    read -ra words <<<"$options"
    succeeds "${train[@]}" "${words[@]}"
    [[ $stderr != *'faster with'* ]]
  done
}
