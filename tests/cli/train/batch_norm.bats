#!/usr/bin/env bats
# Networks with branches and batch norm, and --freeze.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures

RECIPE=(--data images --model residual.txtpb --optimizer sgd --steps 20 --batch-size 23)

make_network() {
  cat >residual.txtpb <<'END'
layer { name: "conv1" conv { channels: 6 kernel: 3 padding: 1 bias: false } }
layer { name: "bn1" batch_norm {} }
layer { name: "stem" silu {} }
layer { name: "conv2" conv { channels: 6 kernel: 3 padding: 1 bias: false } }
layer { name: "bn2" batch_norm {} }
layer { input: ["bn2", "stem"] add {} }
layer { global_avg_pool {} }
layer { flatten {} }
layer { name: "fc" dense {} }
END
}

@test "batch norm gives the same weights and statistics on any ranks and threads, and the group decides them" {
  make_network
  for group in 32 11; do
    succeeds convoy train "${RECIPE[@]}" --bn-group "$group" --threads 1 -o "alone-$group"
    for ranks in 2 3; do
      succeeds mpi "$ranks" convoy train "${RECIPE[@]}" --bn-group "$group" --threads 2 --micro-batch 3 -o run --force
      check close run/model.safetensors "alone-$group/model.safetensors"
    done
  done
  exits 1 check close alone-11/model.safetensors alone-32/model.safetensors
  succeeds convoy train --config alone-11/config.toml -o again
  cmp again/model.safetensors alone-11/model.safetensors
}

@test "groups are even, in a full batch and in an epoch's short last one" {
  echo 'layer { dense { outputs: 8 } } layer { batch_norm {} } layer { relu {} } layer { dense {} }' >net.txtpb
  # 101 rows make batches of 66 and 35. Groups of 32 and of 22 both cut those into 22, 22 and 22, and 18 and 17.
  train=(convoy train --data rows --model net.txtpb --optimizer sgd --batch-size 66 --epochs 2)
  succeeds "${train[@]}" --bn-group 22 -o even
  succeeds mpi 2 "${train[@]}" -o usual
  check close usual/model.safetensors even/model.safetensors
}

@test "ranks with different numbers of threads keep the same weights, even when they clip" {
  make_network
  train=(convoy train "${RECIPE[@]}" --bn-group 5 --clip-norm 0.01 --lr 1)
  succeeds "${train[@]}" --threads 1 -o alone
  succeeds mpi 1 "${train[@]}" --threads 1 -o mixed : -np 2 "${train[@]}" --threads 3 -o mixed
  check close mixed/model.safetensors alone/model.safetensors
}

@test "--lr 0 makes a model of plain weights as they are, with their statistics, as eval advises" {
  make_network
  succeeds convoy train "${RECIPE[@]}" -o first
  tuning plain first/model.safetensors plain.safetensors
  succeeds convoy shard images.npy -o new
  refuses 1 "has no labels" convoy eval plain.safetensors --model residual.txtpb --normalize auto --data new --predictions -
  says "hint: .*train --model NETWORK --init FILE --lr 0 --steps 1"
  succeeds mpi 2 convoy train --data images --model residual.txtpb --init plain.safetensors --normalize auto \
    --optimizer adamw --lr 0 --steps 1 -o second
  tuning plain second/model.safetensors again.safetensors
  cmp plain.safetensors again.safetensors
}

@test "a larger batch needs no more memory" {
  succeeds convoy train --data images --model resnet20 --batch-size 32 --micro-batch 32 --threads 1 --dry-run --json
  small=$(jq .memory_bytes <<<"$output")
  succeeds convoy train --data images --model resnet20 --batch-size 96 --micro-batch 32 --threads 1 --dry-run --json
  holds ".memory_bytes <= $small"
}

@test "the memory that --dry-run gives is most of what a ResNet takes" {
  train=(convoy train --data images --val images --model resnet18 --threads 1 --steps 1 --json)
  succeeds "${train[@]}" --dry-run
  planned=$(jq '.memory_bytes / 1048576' <<<"$output")
  succeeds "${train[@]}" -o out
  holds "$planned > 0.75 * .peak_rss_mb"
}

@test "frozen layers cost no backward pass and no traffic, and a config file repeats the choice" {
  make_network
  succeeds convoy train "${RECIPE[@]}" --freeze '!fc.*' --dry-run --json
  holds '.trained_parameters == 7 * (.layers[-1].shape[0]) and .training_flops < 1.01 * .forward_flops'
  succeeds mpi 2 convoy train "${RECIPE[@]}" --freeze conv1 --freeze 'bn?.*' conv2 --threads 1 -o head --json
  says 'parameters, [0-9]+ of them frozen'
  holds ".bytes_sent < 20 * (4 * 64 + $SCALAR_BYTES)"
  succeeds mpi 2 convoy train --config head/config.toml -o again
  cmp again/model.safetensors head/model.safetensors
}

@test "--freeze refuses a pattern that matches nothing, and freezing everything" {
  make_network
  refuses 2 '--freeze "layer1" matches no tensor' convoy train "${RECIPE[@]}" --freeze layer1 -o out
  says 'conv1.weight'
  refuses 2 'leaves nothing to train' convoy train "${RECIPE[@]}" --freeze '*' -o out
  refuses 2 'bn-group' convoy train "${RECIPE[@]}" --bn-group 1 -o out
}

@test "a network file's wrong wiring names the file, the layer and the cure" {
  make_network
  sed -i 's/"stem"]/"trunk"]/' residual.txtpb
  refuses 1 'residual.txtpb.*layer "5" \(add\): it reads "trunk"' convoy train "${RECIPE[@]}" -o out
  says 'hint: list layers before their readers'
}
