#!/usr/bin/env bats
# convoy train on one process: models, optimisers and schedules.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures

# tensors MODEL DATASET NAME...: the model, trained on the data set, has exactly these tensors.
tensors() {
  convoy train --data "$2" --model "$1" --steps 1 --force -o out
  describes out/model.safetensors "[.tensors[].name] | join(\" \") == \"${*:3}\""
}

@test "train learns classes and numbers" {
  succeeds convoy train --data rows --val val --model mlp:32 --epochs 15 --batch-size 20 --lr 0.03 --keep 0 -o a --json
  holds '.val.accuracy > 0.55'
  succeeds convoy train --data numbers --val numbers --model linear --loss mse --lr 0.1 --batch-size 10 -o b --json
  holds '.val.r2 > 0.95'
}

@test "train --json has its keys, and the default batch has 64 samples" {
  succeeds convoy train --data rows --model linear --epochs 10 --loss cross-entropy --threads 2 -o out --json
  holds 'keys == ["best", "bytes_decoded", "bytes_sent", "bytes_used", "compress", "device", "finished", "leaves", "loss",
    "peak_rss_mb", "precision", "ranks", "samples", "samples_per_second", "seconds", "skipped_steps", "steps",
    "stopped_early", "sync", "threads", "val", "val_forward_seconds", "val_seconds", "waiting_share", "weights_hash"]'
  holds '.steps == 20 and .samples == 1010 and .ranks == 1 and .threads == 2 and .val == null and .bytes_sent == 0
    and .peak_rss_mb > 0'
  holds ".weights_hash == $(convoy inspect out/model.safetensors --json | jq .weights_hash)"
  logged out ".[-1].loss == $(jq .loss <<<"$output")"
}

@test "the default length is ten epochs, or from scratch as many as a small table needs" {
  succeeds convoy train --data numbers --val numbers --model linear -o out --json
  holds '.steps == 2500 and .val.r2 > 0.95'
  (($(wc -l <<<"$stderr") < 40))
  for case in '--batch-size 1:25' '--batch-size 1 --init run:10' '--round 1/2:10' '--part 1/2:2500'; do
    read -ra options <<<"${case%:*}"
    succeeds convoy train --data rows --model linear "${options[@]}" --dry-run --json
    holds ".epochs == ${case#*:}"
  done
  succeeds convoy train --data images --model cnn --dry-run --json
  holds '.steps == 500'
}

@test "a last softmax or sigmoid in a network file is left to the loss" {
  train=(convoy train --data rows --steps 9 --model)
  echo 'layer { dense {} }' >plain.txtpb
  succeeds "${train[@]}" plain.txtpb -o plain
  for last in softmax sigmoid; do
    echo "layer { dense {} } layer { $last {} }" >net.txtpb
    succeeds "${train[@]}" net.txtpb -o $last
    says "its last $last is dropped"
    cmp {plain,$last}/model.safetensors
  done
}

@test "--dry-run prints what a model needs that is too large for this machine" {
  succeeds convoy train --data rows --model mlp:3000000,3000000 --dry-run --json
  holds '.parameters > 9e12 and .memory_bytes > 16 * .parameters'
}

@test "presets and network files name their tensors as PyTorch does" {
  tensors linear rows 0.{weight,bias}
  tensors mlp rows {0,2,4,6}.{weight,bias}
  tensors mlp:5:tanh images {0,2}.{weight,bias}
  tensors cnn images {0,3,7,9}.{weight,bias}
  holds '[.tensors[].shape] == [[32, 1, 3, 3], [32], [64, 32, 3, 3], [64], [128, 256], [128], [3, 128], [3]]'
  tensors every-layer.txtpb images conv1.{weight,bias} conv2.weight {hidden,fc}.{weight,bias}
}

@test "--dry-run prints layers, memory and FLOPs, and writes nothing" {
  before=$(snapshot)
  succeeds convoy train --data rows --model mlp:4:elu --dry-run -o out
  [[ $output == *elu*FLOPs*memory* ]]
  succeeds convoy train --data rows --model mlp:4:elu --dry-run --threads 2 --micro-batch 8 --json
  holds '.layers == [{name: "0", op: "dense", shape: [4]}, {name: "1", op: "elu", shape: [4]},
    {name: "2", op: "dense", shape: [7]}]'
  holds '.parameters == 63 and .forward_flops == 104 and .training_flops == 264 and .memory_bytes > 0 and .steps == 2500
    and .ranks == 1 and .threads == 2 and .workers == 2 and .micro_batch == 8'
  [ "$(snapshot)" = "$before" ]
}

@test "the optimisers follow PyTorch's formulas, with their defaults or with options" {
  train=(convoy train --data numbers --model linear --init plain-numbers.safetensors --normalize none --no-shuffle
    --epochs 1 --batch-size 20 --schedule constant --force -o out)
  for defaults in 'sgd 0.01 0.9 0' 'adam 0.001 0.9 0' 'adamw 0.001 0.9 0.01'; do
    read -ra settings <<<"$defaults"
    "${train[@]}" --optimizer "${settings[0]}"
    check updates out/model.safetensors "${settings[@]}"
    "${train[@]}" --optimizer "${settings[0]}" --lr 0.005 --momentum 0.5 --weight-decay 0.3
    check updates out/model.safetensors "${settings[0]}" 0.005 0.5 0.3
  done
}

@test "each schedule gives its rates" {
  for schedule in constant=1,1,1,1 linear=1,0.75,0.5,0.25 cosine=1,0.853553,0.5,0.146447 \
    step:1,3:0.5=1,0.5,0.5,0.25 step:2=1,1,0.1,0.1; do
    convoy train --data rows --model linear --batch-size 101 --epochs 4 --lr 1 --schedule "${schedule%=*}" -o out
    logged out "[map(.lr), [${schedule#*=}]] | transpose | all(.[0] - .[1] | fabs < 1e-6)"
    rm -r out
  done
}

@test "--normalize sets the scaling that the model records" {
  check statistics "$(convoy inspect run/model.safetensors --json | jq .preprocessing)" x.npy
  for scaling in none=1 unit=255; do
    convoy train --data images --model linear --steps 1 --normalize "${scaling%=*}" --force -o out
    describes out/model.safetensors ".preprocessing | [.normalize, .mean, .std] == [\"${scaling%=*}\", [0], [${scaling#*=}]]"
  done
}

@test "one seed gives one model file, and another seed other weights" {
  for run in a:1 b:1 c:2; do
    convoy train --data images --model every-layer.txtpb --steps 5 --batch-size 7 --seed "${run#*:}" -o "${run%:*}"
  done
  cmp {a,b}/model.safetensors
  exits 1 check close {a,c}/model.safetensors
  says '^Not equal'
}

# At a rate of 0 the weights stand still, so a step's loss shows which samples and masks it had.

@test "each epoch has another order, except with --no-shuffle" {
  train=(convoy train --data rows --val val --val-every 1steps --model linear --lr 0 --epochs 2 --batch-size 20)
  "${train[@]}" -o shuffled
  logged shuffled 'map(.loss) | length == 12 and (unique | length) == 12'
  "${train[@]}" --no-shuffle -o stored
  logged stored 'map(.loss) | .[:6] == .[6:]'
}

@test "each sample has its own dropout mask, and validation has none" {
  convoy shard x-same.npy --regress-file y-same.npy --no-shuffle -o same
  echo 'layer { dense { outputs: 64 } } layer { dropout {} } layer { dense {} }' >net.txtpb
  convoy train --data same --val same --val-every 1steps --model net.txtpb --lr 0 --steps 5 --batch-size 1 \
    --no-shuffle -o out
  logged out '(map(.loss) | unique | length) == 5 and (map(.val.loss) | unique | length) == 1'
}

@test "the device, threads, micro-batches and optimisations do not change the result" {
  train=(convoy train --data images --model every-layer.txtpb --optimizer sgd --steps 20 --batch-size 13 --keep 0)
  "${train[@]}" --device reference --threads 1 -o reference
  "${train[@]}" --device cpu --threads 3 -o threads
  "${train[@]}" --device auto --micro-batch 2 -o micro
  "${train[@]}" --disable pool-first --disable memory-reuse -o plain
  check close {reference,threads,micro,plain}/model.safetensors
}

@test "threads follow the allowed cores" {
  core=$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
  succeeds taskset -c "$core" convoy train --data rows --model linear --steps 1 -o out --json
  holds '.threads == 1'
}

@test "a convoy model brings its weights and scaling, as --init or as --model" {
  expected=$(convoy inspect run/model.safetensors --json | jq -c '[.weights_hash, (.preprocessing | del(.ranges))]')
  convoy train --data val --model linear --init run/model.safetensors --lr 0 --steps 1 -o a
  convoy train --data val --model run/model.safetensors --lr 0 --steps 1 -o b
  for run in a b; do describes "$run/model.safetensors" "[.weights_hash, (.preprocessing | del(.ranges))] == $expected"; done
}

@test "--init makes a head of another size anew, and says so" {
  convoy train --data rows --model mlp:4 --steps 1 -o first
  succeeds convoy train --data numbers --model mlp:4 --init first/model.safetensors --steps 1 -o second
  says 'layer "2".* made anew'
  describes second/model.safetensors '.tensors[-1].shape == [2]'
}

@test "--init refuses weights without a scaling, or of another network" {
  train=(convoy train --data rows -o out)
  refuses 2 'does not say how its inputs were scaled' "${train[@]}" --model linear --init plain-classes.safetensors
  refuses 1 'it lacks 2.weight, 2.bias' "${train[@]}" --model mlp:7 --init run/model.safetensors
  refuses 1 'cannot open absent.safetensors' "${train[@]}" --model linear --init absent.safetensors
}

@test "train refuses a model that does not fit the data" {
  refuses 1 'cnn does not fit rows: layer "0".*needs an image' convoy train --data rows --model cnn -o out
  echo 'layer { dense { outputs: 3 } }' >net.txtpb
  refuses 1 'shape \[3\], but the data needs \[7\]' convoy train --data rows --model net.txtpb -o out
  refuses 1 'needs a row of numbers' convoy train --data images --model net.txtpb -o out
  refuses 1 'images has samples of shape' convoy train --data rows --val images --model linear -o out
  refuses 1 'unlabelled has no labels' convoy train --data unlabelled --model linear -o out
  refuses 1 'too many for the .* of memory' convoy train --data rows --model mlp:3000000,3000000 -o out
}

@test "train refuses a mistyped model" {
  refuses 2 '"cnm" is neither a preset nor a file' convoy train --data rows --model cnm -o out
  says 'did you mean cnn'
  refuses 2 '"rleu" is not an activation' convoy train --data rows --model mlp:4:rleu -o out
  printf 'layer { relu {} }\nlayer { dence {} }\n' >net.txtpb
  refuses 1 'net.txtpb: line 2.*dence' convoy train --data rows --model net.txtpb -o out
}
