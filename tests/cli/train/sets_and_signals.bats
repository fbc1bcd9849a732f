#!/usr/bin/env bats
# The transformer preset on sets, signals and images.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures
load ../helpers/spreads

SMALL=transformer:2,16,2

sequences() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/sequences.py" "$@"
}

# shard_of FILE INPUT...: shards these arrays of FILE.npz into the folder FILE.
shard_of() {
  local input options=()
  [[ -e $1.npz ]] || sequences write
  for input in "${@:2}"; do options+=(--array "$input"); done
  convoy shard "$1.npz" "${options[@]}" --layout nlc --label y --no-shuffle --force -q -o "$1"
}

# ignores_order INPUT...: a model of these inputs gives the same outputs for shuffled items, and other padding.
ignores_order() {
  shard_of sets "$@"
  shard_of mixed "$@"
  succeeds convoy train --data sets --model "$SMALL" --steps 20 -o out
  for data in sets mixed; do convoy eval out --data "$data" --npy "$data.npy"; done
  sequences close sets.npy mixed.npy
}

@test "items of zeros are padding, and the order of the others does not matter" {
  ignores_order zeros
  says 'read as a set of up to 12 items. An item is padding where all its features are 0'
}

@test "a set takes a mask, further values for each item, and values of its own" {
  ignores_order filled present kind time beam
  says 'each with its kind, time. An item is padding where "present" is 0'
  succeeds convoy train --data sets --model out --steps 1 -o again
  diff <(convoy inspect out/model.safetensors --json | jq '.preprocessing.inputs | map(del(.ranges))') \
    <(convoy inspect again/model.safetensors --json | jq '.preprocessing.inputs | map(del(.ranges))')
}

@test "the preset learns the size of a set, with one model on any ranks" {
  shard_of sets zeros
  has_one_model "3 1,1 2 5" convoy train --data sets --val sets --model "$SMALL" --dropout 0.1 --steps 150 --lr 0.01 --json
  holds '.val.accuracy > 0.85'
}

@test "a set has targets for each item" {
  sequences write
  convoy shard sets.npz --array zeros --array beam --layout nlc --label is_high --ignore-label 9 -q -o items
  succeeds convoy train --data items --val items --model "$SMALL" --steps 100 --lr 0.01 --json -o out
  says 'read as a set'
  holds '.val.accuracy > 0.95'
}

@test "signals are told from sets, and --model has the last word" {
  for pair in 'whole:no mask' 'cut:neighbouring values are alike' 'letters:only 0 and 1'; do
    shard_of signals "${pair%:*}"
    succeeds convoy train --data signals --model "$SMALL" --dry-run
    says "read as a signal, since .*${pair#*:}"
    [[ $output == *positions* ]]
  done
  succeeds convoy train --data signals --model "$SMALL:set" --dry-run
  [[ $output != *positions* ]]
  shard_of sets zeros
  succeeds convoy train --data sets --model transformer:signal --dry-run
  [[ $output == *positions* ]]
}

@test "the preset learns a signal's class, and a class for each step" {
  shard_of signals whole
  succeeds convoy train --data signals --val signals --model "$SMALL" --steps 100 --lr 0.01 --json -o whole
  holds '.val.accuracy > 0.95'
  convoy shard signals.npz --array whole --layout nlc --label is_high -q -o steps
  succeeds convoy train --data steps --val steps --model "$SMALL" --steps 60 --lr 0.01 --json -o each
  holds '.val.accuracy > 0.9'
}

@test "the preset takes images, and refuses rows and padding that it would misread" {
  succeeds convoy train --data images --model "$SMALL" --steps 2 -o vit
  succeeds convoy train --data images --model "$SMALL" --target input --steps 2 -o autoencoder
  refuses 2 'takes text, signals, sets and images' convoy train --data rows --model transformer -o out
  shard_of sets filled pad_mask
  refuses 1 'seems to mark the padding with 1' convoy train --data sets --model transformer --steps 1 -o out
  shard_of sets zeros
  refuses 2 'would hide its padding' convoy train --data sets --model transformer --mean 1 --std 2 -o out
}
