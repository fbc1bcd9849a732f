#!/usr/bin/env bats
# convoy eval --predictions, and the scores of each class or target.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures

# column N FILE: without its heading.
column() {
  tail -n +2 "$2" | cut -d, -f "$1"
}

@test "predictions are in source order, and agree with the scores" {
  succeeds convoy eval run --data val --predictions out.csv --json
  [ "$(head -n 1 out.csv)" = id,label,prediction,p_0,p_1,p_2,p_3,p_4,p_5,p_6 ]
  diff <(column 1 out.csv) <(seq 150)
  diff <(column 2 out.csv) <("$CONVOY_PYTHON" -c 'import numpy; print(*numpy.load("classes-val.npy"), sep="\n")')
  holds ".accuracy * 150 - $(awk -F, '$2 == $3' out.csv | wc -l) | fabs < 1e-9"
  holds ".loss - $(awk -F, 'NR > 1 { sum -= log($($2 + 4)) } END { printf "%.9f", sum / 150 }' out.csv) | fabs < 1e-6"
}

@test "predictions have the same bytes on any number of ranks and threads" {
  convoy train --data rows --model mlp:300,77 --steps 3 -o wide
  for micro_batch in 13 256; do
    eval=(convoy eval wide --data val --micro-batch "$micro_batch" --force --predictions)
    "${eval[@]}" one.csv --threads 1
    "${eval[@]}" threads.csv --threads 3
    mpi 4 "${eval[@]}" ranks.csv
    cmp one.csv threads.csv
    cmp one.csv ranks.csv
  done
}

@test "predictions of numbers are in the targets' units, and named when there are several" {
  convoy train --data numbers --model linear --lr 0.1 -o two
  succeeds convoy eval two --data numbers --predictions two.csv --json
  [ "$(head -n 1 two.csv)" = "$(jq -r '[.per_target[].target] | ["id", "target_" + .[], "prediction_" + .[]]
    | join(",")' <<<"$output")" ]
  holds ".per_target[1].mse - $(awk -F, 'NR > 1 { sum += ($3 - $5) ^ 2 } END { printf "%.9f", sum / 101 }' two.csv)
    | fabs < 1e-3"
  succeeds convoy eval two --data numbers
  [[ $output =~ target\ +mse\ +rmse\ +mae\ +r2 ]]

  convoy shard x.npy --regress-file y-same.npy -o single
  convoy train --data single --model linear --steps 1 -o one
  convoy eval one --data single --predictions one.csv
  [ "$(head -n 1 one.csv)" = id,target,prediction ]
}

@test "data without labels gives predictions and null scores" {
  convoy eval run --data rows --predictions labelled.csv
  succeeds convoy eval run --data unlabelled --predictions new.csv --json
  holds '.samples == 101 and .loss == null and has("accuracy") and .accuracy == null and .per_class == null'
  diff <(cut -d, -f 1,3 labelled.csv) <(cut -d, -f 1,2 new.csv)
  refuses 1 'no labels' convoy eval run --data unlabelled
  says 'hint: add --predictions'
  refuses 1 'cannot serve as --val' convoy train --data rows --val unlabelled --model linear -o out
}

@test "predictions to stdout send the results to stderr, and a closed pipe ends quietly" {
  succeeds convoy eval run --data val --predictions - --json -q
  [ "${#lines[@]}" -eq 151 ]
  jq -e '.samples == 150' <<<"$stderr"
  "$CONVOY_PYTHON" -c 'import numpy; numpy.save("many.npy", numpy.ones((5000, 6), "float32"))'
  convoy shard many.npy -o many
  succeeds bash -c 'convoy eval run --data many --predictions - -q | head -n 1'
  says_nothing
}

@test "a predictions file is replaced only with --force, and only by a whole one" {
  echo earlier >out.csv
  refuses 1 'already exists' convoy eval run --data val --predictions out.csv
  refuses 2 'is an input' convoy eval run/model.safetensors --data val --predictions run/model.safetensors --force
  refuses 1 'too large' bash -c 'ulimit -f 4; convoy eval run --data val --predictions out.csv --force -q'
  convoy eval run --data val --predictions out.csv --force
  [ "$(wc -l <out.csv)" -eq 151 ]
}

@test "a class that a spreadsheet would run stays text" {
  "$CONVOY_PYTHON" -c 'import numpy; numpy.save("odd.npy", numpy.array(["=1+1", "a,b", "-1"])[numpy.arange(101) % 3])'
  convoy shard x.npy --label-file odd.npy -o odd
  convoy train --data odd --model linear --steps 1 --class-weights '=1+1=2,a,b=3' -o out
  succeeds convoy eval out --data odd --predictions -
  [[ ${lines[1]} == 1,*=1+1* && ${lines[2]} == '2,"a,b",'* && ${lines[3]} == 3,-1,* ]]
  [[ $output != *,=* && $output != *',"='* ]]
}

@test "each class has its scores, and those of an absent one are undefined" {
  convoy shard x-without-0.npy --label-file classes-without-0.npy -o fewer
  succeeds convoy eval run --data fewer --json
  holds '[.per_class[].class] == .classes and [.per_class[].support] == [.confusion[] | add]'
  holds '.per_class[0] | .support == 0 and .recall == null and .auc == null'
  holds '.per_class[3].recall == .confusion[3][3] / .per_class[3].support'
  succeeds convoy eval run --data fewer
  [[ $output =~ class\ +support\ +precision\ +recall\ +f1\ +auc ]]
}
