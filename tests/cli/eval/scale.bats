#!/usr/bin/env bats
# Data on another scale than a model's.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures

QUICK=(--model linear --steps 60 --lr 0.02 -q)

make_pixels() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_values.py" pixels
  for name in bytes words floats counts centred; do
    convoy shard $name.npy --label-file classes.npy --no-shuffle -q -o $name
  done
  convoy shard files.csv --no-shuffle -q -o files
}

# make_houses NAME...: a model, and these data sets for it.
make_houses() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_values.py" houses
  convoy shard houses.csv --regress price -q -o houses
  convoy train --data houses "${QUICK[@]}" -o prices
  for name in "$@"; do convoy shard "$name.csv" --like prices -q -o "$name"; done
}

# scores_alike MODEL DATA DATA...: the first data set's loss is that of the others.
scores_alike() {
  local loss name
  loss=$(convoy eval "$1" --data "$2" --json -q | jq .loss)
  for name in "${@:3}"; do
    succeeds convoy eval "$1" --data "$name" --json
    holds ".accuracy == 1 and (.loss / $loss - 1 | fabs) < 1e-3"
  done
}

@test "bytes, 16-bit pixels, floats to 1 and image files are converted to a model's scale" {
  make_pixels
  for name in bytes floats words files; do
    convoy train --data $name "${QUICK[@]}" -o of-$name
    scores_alike of-$name $name bytes floats words files
  done
  succeeds convoy eval of-bytes --data floats --predictions -
  says 'the pixels of floats are multiplied by 255'
  [[ ${lines[0]} == id,label,prediction,p_0,p_1 ]]

  convoy train --data bytes --val floats --normalize unit "${QUICK[@]}" -o validated
  logged validated 'last | .val.accuracy == 1'
}

@test "pixels on a scale that is not certain are refused with both ranges" {
  make_pixels
  convoy train --data bytes "${QUICK[@]}" -o model
  refuses 1 'counts .* from 0 to 10200, but the model was trained on 0 to 255' convoy eval model --data counts
  refuses 1 'centred .* from -1 to 1, but' convoy train --data bytes --val centred "${QUICK[@]}" -o out
  succeeds convoy eval model --data floats --any-scale --json
  holds '.accuracy < 0.9'
}

@test "a model from before ranges were recorded refuses pixels on another scale" {
  golden=$REPO/tests/golden/v1
  convoy inspect "$golden/data.shard" --npy stored.npy
  "$CONVOY_PYTHON" -c 'import numpy as np; np.save("small.npy", np.load("stored.npy") / 255)'
  convoy shard small.npy --layout nchw -q -o small
  refuses 1 'small is on another scale' convoy eval "$golden/model.safetensors" --data small --predictions out.csv
}

@test "--init converts an inherited scaling to the new pixels, or refuses them" {
  make_pixels
  for normalize in auto unit; do
    convoy train --data bytes --normalize $normalize "${QUICK[@]}" -o first --force
    convoy train --data floats --model first --lr 0 --steps 1 -q -o second --force
    describes second/model.safetensors '.preprocessing.std[0] <= 1 and .preprocessing.ranges.inputs[0][1] == 1'
    scores_alike second floats bytes
    holds "(.loss / $(convoy eval first --data bytes --json -q | jq .loss) - 1 | fabs) < 1e-3"
    refuses 1 'counts .* the first model was trained on 0 to 255' convoy train --data counts --model first -o out
  done
  succeeds convoy train --data counts --model first --steps 1 --any-scale -o out
}

@test "a column or a target in other units is refused with both ranges, unless --any-scale is given" {
  make_houses dollars millions cents
  refuses 1 'the column "income" from [0-9]{4,}.* to [0-9]{6}, but the model was trained on 0.5[0-9]* to 14.9' \
    convoy eval prices --data dollars --predictions out.csv
  says 'hint: .*--any-scale'
  refuses 1 'the column "income" from 0.00' convoy eval prices --data millions
  refuses 1 'the target "price"' convoy eval prices --data cents
  refuses 1 'the column "income"' convoy train --data houses --val dollars "${QUICK[@]}" -o out
  refuses 1 'the column "income"' convoy train --data dollars --model prices -o out
  merge=(convoy merge-weights prices/model.safetensors prices/model.safetensors --greedy dollars -o soup.safetensors)
  refuses 1 'the column "income"' "${merge[@]}"

  succeeds "${merge[@]}" --any-scale
  succeeds convoy train --data houses --val dollars "${QUICK[@]}" --any-scale -o out
  succeeds convoy eval prices --data dollars --predictions out.csv --any-scale
  [ "$(grep -c ',income' out.csv)" -eq 50 ]
}

@test "drift, heavy tails, a rare column and an odd row pass, and predictions mark the rows far outside" {
  make_houses drift pools odd alone
  for name in houses pools; do
    succeeds convoy eval prices --data $name --predictions -
    [[ ${lines[0]} == id,target,prediction ]]
  done
  succeeds convoy eval prices --data drift --predictions -
  [[ ${lines[0]} == id,target,prediction,out_of_range && $(grep -c visit <<<"$output") -eq 50 ]]
  succeeds convoy eval prices --data alone --predictions -
  [[ ${lines[1]} == 1,*,income ]]

  succeeds convoy eval prices --data odd --predictions one.csv
  says 'warning: odd has the column "income" from .* to 87000, far outside'
  [[ $(grep -v ',$' one.csv | cut -d, -f1,4) == $'id,out_of_range\n3,income' ]]
  succeeds mpi 2 convoy eval prices --data odd --micro-batch 8 --predictions two.csv
  diff <(cut -d, -f1,4 one.csv) <(cut -d, -f1,4 two.csv)
}

@test "models with one fixed scaling merge, though their data had other ranges" {
  convoy train --data rows --normalize none "${QUICK[@]}" -o one
  convoy train --data val --normalize none "${QUICK[@]}" -o two
  succeeds convoy merge-weights {one,two}/model.safetensors -o merged.safetensors
}
