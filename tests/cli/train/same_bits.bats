#!/usr/bin/env bats
# With no flag, a run has the same bits however it is spread out or cut up.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures
load ../helpers/spreads

RESNET=(convoy train --data images --val images --model resnet20 --augment "hflip,crop:1" --steps 5 --json)

@test "resnet20 has one model on any ranks, threads and micro-batches" {
  has_one_model "1 2,1 7 3,1 16,2 1,3 2 1,5 1,8 1" "${RESNET[@]}"
}

@test "mlp and cnn have one model on any ranks, threads and micro-batches" {
  has_one_model "1 2 5,1 7,1 16,2 1,3 2,5 1 1" convoy train --data rows --val val --model mlp:600,600 --steps 5 --json
  has_one_model "1 2 5,1 7,1 16,2 1,3 2,5 1 1" convoy train --data images --val images --model cnn --steps 5 --json
}

@test "a network from ONNX has one model, also with more threads than samples" {
  succeeds convoy train --data images --model every-layer.txtpb --steps 1 -o first
  succeeds convoy export-onnx first -o net.onnx
  has_one_model "1 16,3 2 2" convoy train --data images --model net.onnx --batch-size 6 --steps 3 --json
}

@test "resnet20 has that model when each step is a job of its own, on another number of ranks" {
  succeeds "${RESNET[@]}" -o unbroken
  for ranks in 3 1 4 2; do
    exits 75 mpi "$ranks" "${RESNET[@]}" --resume --time-limit 0.001s --micro-batch "$ranks" -o broken
  done
  succeeds mpi 3 "${RESNET[@]}" --resume -o broken
  cmp unbroken/model.safetensors broken/model.safetensors
  diff <(jq -c 'del(.seconds)' unbroken/metrics.jsonl) <(jq -c 'del(.seconds)' broken/metrics.jsonl)
}

@test "32 ranks give the bits of one, with every kind of layer and with more ranks than leaves" {
  has_one_model "32 1" convoy train --data images --model every-layer.txtpb --batch-size 37 --steps 4 --clip-norm 0.1 --json
}

@test "ranks that exchange only messages, or have different numbers of threads, give the same bits" {
  CONVOY_SHARED_MEMORY=0 has_one_model "4 1,6 1" "${RESNET[@]}"
  succeeds mpi 1 "${RESNET[@]}" --threads 3 -o mixed : -np 1 "${RESNET[@]}" --threads 1 -o mixed
  cmp alone/model.safetensors mixed/model.safetensors
}

@test "--reproducible changes no bit on CPUs" {
  succeeds "${RESNET[@]}" -o plain
  succeeds "${RESNET[@]}" --reproducible -o flagged
  cmp {plain,flagged}/model.safetensors
}

@test "train names the batch that would give every rank samples" {
  train=(convoy train --data rows --model linear --steps 1 --threads 1 --force -o out)
  succeeds mpi 5 "${train[@]}"
  says 'warning: a batch has samples for only 4 of the 5 ranks; a --batch-size of 80 would use all'
  succeeds mpi 5 "${train[@]}" --batch-size 80
  [[ $stderr != *'samples for only'* ]]
  succeeds mpi 5 "${train[@]}" --batch-size 2
  says 'a --batch-size of 20 would use all'
  succeeds mpi 5 "${train[@]}" --batch-size 20
  [[ $stderr != *'samples for only'* ]]
}

@test "the summary says when the bits may differ" {
  train=(convoy train --data rows --model linear --steps 1 --force -o out)
  succeeds "${train[@]}"
  [[ $stderr != *'bits may differ'* ]]
  for option in --sync=average --sync=async --sync=hogwild --compress=bf16; do
    succeeds "${train[@]}" "$option"
    says "the result's bits may differ"
  done
}

@test "with --reproducible, a run keeps its device and its optimisations, on every rank and when it is resumed" {
  train=(convoy train --data rows --model linear --batch-size 20 --reproducible --resume -o out)
  exits 75 "${train[@]}" --disable skip-zeros --time-limit 0.001s
  refuses 2 '--reproducible was true and is false' "${train[@]}" --reproducible=false
  refuses 2 '--disable was skip-zeros and is fusion' "${train[@]}" --disable fusion
  refuses 2 '--device was cpu and is reference' "${train[@]}" --disable skip-zeros --device reference
  exits 1 mpi 1 "${train[@]}" --disable skip-zeros : -np 1 "${train[@]}" --disable fusion
  says "the ranks' values of --disable"
  succeeds convoy train --config out/config.toml --device cpu --micro-batch 4 --resume -o out
}
