#!/usr/bin/env bats
# --reproducible: the same bits however a run is spread out or cut up.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures

RESNET=(convoy train --data images --val images --model resnet20 --augment "hflip,crop:1" --steps 5 --reproducible --json)

@test "resnet20 has one hash, and one model file, on 1, 2, 3, 4 and 8 ranks of 1 and 2 threads" {
  succeeds "${RESNET[@]}" --threads 1 -o alone
  expected=$(jq -c '{weights_hash, loss, val}' <<<"$output")
  for spread in "1 2" "2 1" "2 2" "3 1" "4 2" "8 1"; do
    read -r ranks threads <<<"$spread"
    succeeds mpi "$ranks" "${RESNET[@]}" --threads "$threads" -o spread --force
    holds "{weights_hash, loss, val} == $expected"
    cmp alone/model.safetensors spread/model.safetensors
  done
}

@test "resnet20 has that hash when each step is a job of its own, on another number of ranks" {
  succeeds "${RESNET[@]}" -o unbroken
  for ranks in 3 1 4 2; do
    exits 75 mpi "$ranks" "${RESNET[@]}" --resume --time-limit 0.001s -o broken
  done
  succeeds mpi 3 "${RESNET[@]}" --resume -o broken
  cmp unbroken/model.safetensors broken/model.safetensors
  diff <(jq -c 'del(.seconds)' unbroken/metrics.jsonl) <(jq -c 'del(.seconds)' broken/metrics.jsonl)
}

@test "32 ranks give the bits of one, with every kind of layer and with a rank to each sample" {
  train=(convoy train --data images --model every-layer.txtpb --batch-size 37 --micro-batch 1 --steps 4 --threads 1
    --clip-norm 0.1 --reproducible)
  succeeds "${train[@]}" -o alone
  succeeds mpi 32 "${train[@]}" -o spread
  cmp alone/model.safetensors spread/model.safetensors
}

@test "ranks with different numbers of threads give the same bits" {
  succeeds "${RESNET[@]}" --threads 1 -o alone
  succeeds mpi 1 "${RESNET[@]}" --threads 3 -o mixed : -np 1 "${RESNET[@]}" --threads 1 -o mixed
  cmp alone/model.safetensors mixed/model.safetensors
}

@test "a reproducible run says when it has no work for some threads, and how to make some" {
  train=(convoy train --data rows --model linear --batch-size 64 --epochs 1 --reproducible --threads 4 --force -o out)
  succeeds "${train[@]}"
  says 'warning: with --reproducible a step has work for only 2 threads; .* --micro-batch below 32'
  succeeds "${train[@]}" --micro-batch 16
  [[ $stderr != *'has work for only'* ]]
}

@test "a reproducible run cannot be resumed with the flag off or with other micro-batches" {
  train=(convoy train --data rows --model linear --batch-size 20 --resume -o out)
  exits 75 "${train[@]}" --reproducible --time-limit 0.001s
  refuses 2 '--reproducible was true and is false' "${train[@]}" --reproducible=false
  refuses 2 '--micro-batch was planned and is 4' "${train[@]}" --reproducible --micro-batch 4
  succeeds convoy train --config out/config.toml --resume -o out
}

@test "--dry-run counts the gradients of the rank that keeps the most" {
  plan=(convoy train --data rows --model "mlp:2000,2000" --micro-batch 1 --threads 1 --reproducible --dry-run --json)
  succeeds "${plan[@]}" --batch-size 11
  alone=$(jq .memory_bytes <<<"$output")
  # Rank 0 has leaves 0 to 10, as above, so it keeps 4. Rank 1 keeps 5: of 11, 12-15, 16-19, 20 and 21.
  succeeds mpi 3 "${plan[@]}" --batch-size 33
  holds ".memory_bytes - $alone > 4 * .parameters"
}

@test "a reproducible run keeps its device and its optimisations, on every rank and when it is resumed" {
  train=(convoy train --data rows --model linear --batch-size 20 --reproducible --resume -o out)
  exits 75 "${train[@]}" --disable skip-zeros --time-limit 0.001s
  refuses 2 '--disable was skip-zeros and is fusion' "${train[@]}" --disable fusion
  refuses 2 '--device was cpu and is reference' "${train[@]}" --disable skip-zeros --device reference
  exits 1 mpi 1 "${train[@]}" --disable skip-zeros : -np 1 "${train[@]}" --disable fusion
  says "the ranks' values of --disable"
  succeeds convoy train --config out/config.toml --device cpu --resume -o out
}

@test "the advice on idle threads names the size that micro-batches have, if they can be smaller" {
  train=(convoy train --data images --model resnet20 --steps 1 --batch-size 8 --reproducible --threads 9 --force -o out)
  succeeds "${train[@]}" --bn-group 4
  says 'only 2 threads; .* --micro-batch below 4 would'
  succeeds "${train[@]}" --micro-batch 1
  says 'a larger --batch-size would'
}
