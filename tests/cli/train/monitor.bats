#!/usr/bin/env bats
# convoy train: losses, class weights, and what follows from the monitored score.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures

@test "mae and huber learn, and the model keeps its loss" {
  for loss in mae huber; do
    succeeds convoy train --data numbers --val numbers --model linear --loss $loss --lr 0.1 --batch-size 10 \
      -o $loss --json
    holds '.val.r2 > 0.95 and 0 < .val_forward_seconds and .val_forward_seconds < .val_seconds'
    describes $loss/model.safetensors ".loss == \"$loss\""
    refuses 2 "--loss $loss does not fit" convoy train --data rows --model linear --loss $loss -o out
  done
}

@test "class weights give one result on any ranks and micro-batch, and leave the validation loss plain" {
  succeeds convoy train --data rows --val val --model linear --class-weights balanced --optimizer sgd --lr 0.3 \
    --epochs 3 --batch-size 20 -o one --json
  check scores "$(jq .val <<<"$output")" one/model.safetensors x-val.npy classes-val.npy
  losses=$(jq -c '[.loss, .val.loss]' <<<"$output")
  succeeds mpi 3 convoy train --config one/config.toml --micro-batch 2 -o three --json
  holds "[[.loss, .val.loss], $losses] | transpose | all(.[0] - .[1] | fabs < 1e-5)"
}

@test "a class of weight 0 is never predicted, even if whole batches have no weight" {
  succeeds convoy train --data rows --val rows --model linear --class-weights 2=0 --lr 0.05 --batch-size 1 -o out --json
  holds '.val.per_class[2] | .support > 0 and .precision == null'
}

@test "mistakes in --class-weights are usage errors" {
  train=(convoy train --model linear -o out --class-weights)
  refuses 2 '"cat", which is not a class' "${train[@]}" cat=2 --data rows
  says 'hint: the classes are: 0, 1, 2, 3, 4, 5, 6'
  refuses 2 'not a list of NAME=WEIGHT' "${train[@]}" 1,2 --data rows
  refuses 2 'twice' "${train[@]}" 1=2,1=3 --data rows
  refuses 2 'a weight is 0, or from' "${train[@]}" 1=-2 --data rows
  refuses 2 'a weight of 0' "${train[@]}" 0=0,1=0,2=0 --data images
  refuses 2 'does not fit numbers' "${train[@]}" balanced --data numbers
}

@test "--monitor defines the best model, which records its score" {
  for case in rows:macro_f1:max numbers:mae:min numbers:r2:max; do
    IFS=: read -r data key best <<<"$case"
    succeeds convoy train --data "$data" --val "$data" --model linear --lr 2 --schedule constant --monitor "$key" \
      -o "$key" --json
    score=$(jq -s "map(.val.$key) | $best" "$key/metrics.jsonl")
    holds ".best.monitor == \"$key\" and .best.score == $score"
    describes "$key/best.safetensors" ".provenance | .monitor == \"$key\" and .score == $score"
  done
  convoy merge-weights r2 --last 2 -o merged.safetensors
  describes merged.safetensors '.provenance.score == null'
}

@test "an undefined score is never the best" {
  convoy shard x.npy --regress-file y-same.npy -o constant
  succeeds convoy train --data constant --val constant --model linear --monitor r2 --keep 0 -o out --json
  says 'r2 is undefined'
  holds '.best == null'
  lists out config.toml metrics.jsonl resume{,-previous}.safetensors model.safetensors
}

@test "--monitor and --patience need --val, and a key that fits" {
  train=(convoy train --data rows --model linear -o out)
  refuses 2 '--monitor needs --val' "${train[@]}" --monitor auc
  refuses 2 '--patience needs --val' "${train[@]}" --patience 2
  refuses 2 '--monitor r2 does not fit' "${train[@]}" --val val --monitor r2
  refuses 2 '--monitor' "${train[@]}" --val val --monitor confusion
}

@test "--patience ends the run on every rank, even in mid-epoch" {
  succeeds convoy train --data rows --val val --model linear --lr 0 --batch-size 20 --val-every 2steps \
    --patience 3 -o one
  [[ $output == *'stopped early'*'loss did not improve in 3 validations'* ]]
  succeeds mpi 3 convoy train --config one/config.toml -o three --json
  holds '.stopped_early and .steps == 8 and .samples == 141 and .best.step == 2'
  describes three '.finished and .step == 8'
}

@test "plateau lowers the rate after 11 scores without gain, alike on 1 and 4 ranks" {
  convoy train --data rows --val val --model linear --lr 1e-5 --schedule plateau --monitor top5_accuracy \
    --epochs 25 --keep 0 -o one
  logged one 'map(.lr * 1e7 | round) == [range(12) | 100] + [range(11) | 10] + [1, 1]'
  mpi 4 convoy train --config one/config.toml -o four
  logged four "map(.lr) == $(jq -cs 'map(.lr)' one/metrics.jsonl)"

  succeeds convoy train --data rows --model linear --optimizer sgd --lr 2e-7 --schedule plateau --epochs 13 \
    --keep 0 -o own
  says 'training loss has levelled off'
  logged own 'map(.lr * 1e8 | round) == [range(12) | 20] + [2]'
}
