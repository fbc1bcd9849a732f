#!/usr/bin/env bats
# convoy eval on one process.

load ../helpers/fixtures

@test "eval's scores for classes are NumPy's" {
  succeeds convoy eval run/model.safetensors --data val --json
  says "^eval: evaluating on cpu "
  holds 'keys == ["accuracy", "auc", "balanced_accuracy", "classes", "confusion", "loss", "macro_f1", "per_class",
    "samples", "top5_accuracy"] and .classes == [range(7) | tostring]'
  check scores "$output" run/model.safetensors x-val.npy classes-val.npy
}

@test "eval's scores for two classes are NumPy's" {
  convoy shard x.npy --label-file classes-binary.npy -o binary
  convoy train --data binary --model linear --epochs 2 --lr 0.1 -o out
  succeeds convoy eval out --data binary --json
  check scores "$output" out/model.safetensors x.npy classes-binary.npy
}

@test "eval's scores for numbers are NumPy's, in the targets' own units" {
  convoy train --data numbers --model linear --epochs 2 --lr 0.1 -o out
  convoy shard x-val.npy --regress-file y-val.npy -o test
  succeeds convoy eval out --data test --json
  holds 'keys == ["loss", "mae", "mse", "per_target", "r2", "rmse", "samples"]'
  check scores "$output" out/model.safetensors x-val.npy y-val.npy
}

@test "a score that is undefined is null" {
  for kind in label=auc regress=r2; do
    convoy shard x.npy "--${kind%=*}-file" y-same.npy --force -o constant
    convoy train --data constant --model linear --steps 1 --force -o out
    succeeds convoy eval out --data constant --json
    holds "has(\"${kind#*=}\") and .${kind#*=} == null"
  done
}

@test "eval prints the scores and the confusion matrix for a person" {
  last_row=$(convoy eval run --data val --json | jq -r '.confusion[6] | map(tostring) | join(" ")')
  succeeds convoy eval run --data val
  [[ $output == samples*150*accuracy*'true \ predicted'* ]]
  [ "$(tr -s ' ' <<<"${lines[-1]}")" = "6 $last_row" ]
}

@test "a run folder means its best model, else its final one, and that is said" {
  cp run/{epoch-0001,best}.safetensors
  succeeds convoy eval run --data val --json
  says 'best model, run/best.safetensors'
  logged run ".[0].val.loss - $(jq .loss <<<"$output") | fabs < 1e-6"
  rm run/best.safetensors
  succeeds convoy eval run --data val --json
  says 'final model, run/model.safetensors'
  logged run ".[-1].val.loss - $(jq .loss <<<"$output") | fabs < 1e-6"
}

@test "classes match by name: one may be missing, and an unknown one is named" {
  convoy shard x-without-0.npy --label-file classes-without-0.npy -o fewer
  succeeds convoy eval run --data fewer --json
  check scores "$output" run/best.safetensors {x,classes}-without-0.npy
  convoy shard x.npy --label-file classes-sorted.npy -o letters
  refuses 1 'the class "g", which the model does not know' convoy eval run --data letters
}

@test "eval's machine options do not change the scores" {
  succeeds convoy eval run --data val --device reference --threads 3 --micro-batch 7 --disable memory-reuse --json
  check scores "$output" run/best.safetensors x-val.npy classes-val.npy
}

@test "plain weights are scored with --model and --normalize, and need both" {
  weights=plain-classes.safetensors
  convoy train --data rows --model linear --init "$weights" --normalize none --lr 0 --steps 1 -o same
  succeeds convoy eval "$weights" --model linear --normalize none --data val --json
  check scores "$output" same/model.safetensors x-val.npy classes-val.npy
  succeeds convoy eval "$weights" --model linear --normalize auto --data val
  says 'takes its means and deviations from val'

  refuses 1 'holds weights but no network' convoy eval "$weights" --data val
  refuses 2 'does not say how its inputs were scaled' convoy eval "$weights" --model linear --data val
  refuses 2 '--normalize goes with --model' convoy eval run --normalize none --data val
  refuses 1 'another shape for 0.weight \(\[2, 6\], not \[7, 6\]\)' \
    convoy eval plain-numbers.safetensors --model linear --normalize none --data val
}

@test "eval refuses data that does not fit the model" {
  refuses 1 'shape \[1, 8, 8\], but the model takes \[6\]' convoy eval run --data images
  refuses 1 '2 numbers to predict, but the model has 7 classes' convoy eval run --data numbers
  refuses 1 'no labels' convoy eval run --data unlabelled
}

@test "eval refuses a missing, foreign, cut or corrupt model" {
  refuses 1 'cannot open absent.safetensors' convoy eval absent.safetensors --data val
  refuses 1 'x.npy is not a safetensors file' convoy eval x.npy --data val
  head -c -8 run/model.safetensors >cut.safetensors
  refuses 1 'cut.safetensors.* cut short' convoy eval cut.safetensors --data val
  damage run/model.safetensors -8
  refuses 1 'model.safetensors is damaged: its checksum is wrong' convoy eval run/model.safetensors --data val
}

@test "a model that another program changed and saved again is not held to the old checksum" {
  check resave run/model.safetensors halved.safetensors
  succeeds convoy eval halved.safetensors --data val --json
  check scores "$output" halved.safetensors x-val.npy classes-val.npy
}

@test "a checkpoint is scored as the model in it" {
  succeeds convoy eval run/resume.safetensors --data val --json
  holds ". == $(convoy eval run/model.safetensors --data val --json)"
}
