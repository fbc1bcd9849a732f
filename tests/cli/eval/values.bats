#!/usr/bin/env bats
# Offsets, dates and names, from a shard to a prediction.

load ../helpers/fixtures

FIT=(--model linear --steps 400 --lr 0.05 --schedule cosine -q)

make_values() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_values.py" "$1"
}

@test "long integers of an array and a target of 1e9 keep their differences" {
  make_values offsets
  convoy shard codes.npy --regress-file codes-y.npy --no-shuffle -o codes
  convoy train --data codes --val codes "${FIT[@]}" -o out
  logged out 'last | .val.rmse > 0 and .val.rmse < 0.01'
  convoy eval out --data codes --predictions out.csv
  "$CONVOY_PYTHON" -c 'import numpy as np
found, truth = np.loadtxt("out.csv", delimiter=",", skiprows=1), np.load("codes-y.npy")
assert (found[:, 1] == truth).all() and abs(found[:, 2] - truth).max() < 0.05'

  convoy train --data codes --mean 100000002.5,1700000000100 --std 1,60 --normalize auto "${FIT[@]}" -o stated
  succeeds convoy eval stated --data codes --json
  holds '.rmse > 0 and .rmse < 0.01'

  convoy train --data codes --model out --lr 0 --steps 1 -q -o again
  convoy merge-weights {out,again}/model.safetensors -o - | convoy export-onnx - -o out.onnx
  succeeds convoy eval out.onnx --data codes --json
  holds '.rmse > 0 and .rmse < 0.01'
}

@test "images of long integers keep their differences when they are augmented or resized" {
  make_values offsets
  convoy shard frames.npy --label-file codes-classes.npy -o frames
  for option in --augment=hflip --image-size=2; do
    convoy train --data frames $option "${FIT[@]}" -o out --force
    succeeds convoy eval out --data frames --json
    holds '.accuracy == 1'
  done
}

@test "Unix times, long codes and a target of 1e9 in a table keep their differences" {
  make_values offsets
  convoy shard events.csv --regress y --no-shuffle -o events
  diff <(convoy inspect events --csv) <(sed -E 's/\.0(,|$)/\1/g' events.csv)
  convoy train --data events "${FIT[@]}" -o out
  convoy shard one.csv --like out -q -o one
  succeeds convoy eval out --data one --predictions -
  awk -F, 'NR == 2 { near = ($2 - 1000000030.5) ^ 2 < 1e-3 } END { exit !near }' <<<"$output"
}

@test "shards of float32 and of float64, and of dates with and without times, go together" {
  printf 'day,x,kind,y\n2024-03-01,0.5,b,1\n2024-03-02,2,c,2\n' >narrow.csv
  printf 'day,x,kind,y\n2024-03-03T10:00:00.25,100000001,a,1000000001\n1969-12-31T23:59:59,,B,3\n' >wide.csv
  for name in narrow wide; do convoy shard $name.csv --regress y --categorical kind --no-shuffle -o $name; done
  succeeds convoy inspect narrow
  [[ $output == *'2024-03-01  2024-03-02'* ]]
  succeeds convoy inspect narrow wide --csv
  diff <(echo "$output") - <<'END'
day,x,kind,y
2024-03-01T00:00:00,0.5,b,1
2024-03-02T00:00:00,2,c,2
2024-03-03T10:00:00.25,100000001,a,1000000001
1969-12-31T23:59:59,,b,3
END
  succeeds convoy inspect narrow wide --json
  holds '.times == {day: "datetime"} and .dtype == "float64"'

  "$CONVOY_PYTHON" -c 'import numpy as np; np.save("large.npy", 1e9 + np.arange(len(np.load("x.npy"))))'
  convoy shard x.npy --regress-file large.npy --no-shuffle -o large
  convoy shard x.npy --regress-file <(seq "$(convoy inspect large --json | jq .samples)") --no-shuffle -o small
  diff <(convoy inspect small large --csv) <(convoy inspect small --csv && convoy inspect large --csv | tail -n +2)
}

@test "daily sales with a weekly cycle and a trend are predicted for the next month" {
  make_values sales
  convoy shard past.csv --regress sales -o past
  convoy train --data past "${FIT[@]}" -o out
  # A single year cannot tell a season from the trend.
  describes out/model.safetensors '.preprocessing.columns[0].cycles | map(.period) == [604800]'
  convoy shard next.csv --like out -o next
  convoy export-onnx out -o out.onnx
  for model in out out.onnx; do
    succeeds convoy eval $model --data next --json
    holds '.rmse < 4 and .r2 > 0.97' # the noise has a deviation of 3
  done
  convoy train --data past --mean 0 --std 1 --model linear --steps 1 -q -o stated
  describes stated/model.safetensors ".preprocessing.std == $(convoy inspect out/model.safetensors --json | jq .preprocessing.std)"
  convoy train --data next --model out --lr 0 --steps 1 -q -o tuned
  succeeds convoy eval tuned --data next --json
  holds '.rmse < 4'
}

@test "a date that never varies in training changes no later prediction" {
  printf 'day,x,y\n2024-03-01,1,2\n2024-03-01,2,4\n2024-03-01,4,8\n' >snapshot.csv
  convoy shard snapshot.csv --regress y -o snapshot
  convoy train --data snapshot "${FIT[@]}" -o out
  describes out/model.safetensors '.columns == ["day", "x"]'
  sed s/2024-03/2025-07/ snapshot.csv | convoy shard - --like out -o later
  succeeds convoy eval out --data later --json
  holds '.rmse < 0.01'
}

@test "classes, categories and columns match a model's whatever their case and composition" {
  printf 'Größe,kind,y\n1,café,Vrai\n1,thé,Fauché\n2,café,Vrai\n2,thé,Fauché\n' >train.csv
  printf 'GRÖßE,kind,y\n1,CAFE\xcc\x81,VRAI\n1,the\xcc\x81,fauche\xcc\x81\n2,CAFE\xcc\x81,VRAI\n' >new.csv
  for name in train new; do convoy shard $name.csv --label y --categorical kind -o $name; done
  convoy train --data train --class-weights vrai=2 "${FIT[@]}" -o out
  succeeds convoy eval out --data new --json
  holds '.accuracy == 1 and .loss < 0.05'
  succeeds convoy inspect train new --json
  holds '.classes == {Vrai: 4, "Fauché": 3}'
}

@test "names that one data set tells apart by case stay apart" {
  "$CONVOY_PYTHON" -c 'import numpy as np
for name, labels in ("lower", "ab"), ("both", "aA"):
    np.savez(name, x=np.eye(2), y=np.array(list(labels)))'
  for name in lower both; do convoy shard $name.npz --array x --label y -o $name; done
  succeeds convoy inspect lower both --json
  holds '.classes == {A: 1, a: 2, b: 1}'
}

@test "signs that no spreadsheet would run are written as they are" {
  printf 'id,x,y\n-,1,+\n+/-,2,-\n-A1,3,+\n' >signs.csv
  convoy shard signs.csv --id id --label y --no-shuffle -o signs
  succeeds convoy inspect signs --csv
  [[ $output == $'id,x,y\n-,1,+\n+/-,2,-\n\'-A1,3,+' ]]
  convoy train --data signs "${FIT[@]}" -o out
  succeeds convoy eval out --data signs --predictions -
  [[ $(cut -d, -f1,2 <<<"$output") == $'id,label\n-,+\n+/-,-\n\'-A1,+' && ${lines[1]} =~ ^-,\+,[+-], ]]
}

@test "an output whose name promises another format is refused" {
  refuses 2 'writes CSV, so out.npy would not be' convoy eval run --data val --predictions out.npy
  refuses 2 'writes CSV' convoy eval run --data val --predictions out.csv.GZ
  refuses 2 'writes NumPy' convoy inspect val --npy out.csv
  refuses 2 'writes PNG' convoy inspect images --png out.jpg
  refuses 2 'writes ONNX' convoy export-onnx run -o out.pt
  refuses 2 'writes safetensors' convoy merge-weights run --last 1 -o out.onnx
  for name in out.CSV out.txt out run.2; do succeeds convoy eval run --data val --predictions $name; done
}
