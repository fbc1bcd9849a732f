#!/usr/bin/env bats
# shellcheck disable=SC2154  # `run` sets status and output

load ../helpers/fixtures

MARKUP=$'</text><script>alert("&amp;")</script>]]>é'

# draws ARGUMENT...: leaves what svg.py finds for `holds`.
draws() {
  convoy plot "$@" --force -o plot.svg
  succeeds "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/svg.py" plot.svg
  holds '.tags - ["svg", "title", "rect", "polyline", "polygon", "circle", "text", "tspan"] == []'
}

# shows TEXT...
shows() {
  holds "$(jq -n '$ARGS.positional' --args "$@") - .texts == []"
}

# losses NAME LOSS...: a run's folder, with an epoch for each.
losses() {
  mkdir "$1"
  jq -nc '$ARGS.positional | to_entries[] | {step: (10 * .key + 10), epoch: (.key + 1), seconds: .key, lr: 0.1, loss: .value}' \
    --jsonargs "${@:2}" >"$1/metrics.jsonl"
}

@test "runs get labelled axes, a legend and a colour each" {
  convoy train --config run/config.toml --lr 0.01 --monitor auc -o other
  draws run other/ --title 'Two rates'
  shows run other epoch loss 'validation accuracy' training validation 'Two rates'
  holds '[.lines[] | select(.y | length == 3).colour] | group_by(.) | map([.[0], length]) == [["#0072b2", 3], ["#d55e00", 3]]'
  draws other
  shows 'validation auc' 'other, training' 'other, validation'
  draws run/metrics.jsonl - --label A --label B --x seconds --y macro_f1 --y lr <other/metrics.jsonl
  shows A B 'time (s)' 'validation macro_f1' 'learning rate'
}

@test "the scale is log where values span a decade, unless --scale says otherwise" {
  losses steep 1 0.1 0.01
  bend='.lines[0].y | (.[1] - .[0]) / (.[2] - .[0])'
  draws steep
  holds "$bend - 0.5 | fabs < 0.01"
  shows 0.01 0.1 1 'training loss'
  draws steep --scale linear
  holds "$bend - 0.9 / 0.99 | fabs < 0.01"
}

@test "one point, a flat line, zeros, huge values and a long run are all drawn" {
  losses one 2 && losses flat 0 0 0 && losses huge 1e300 1e-300 1e38 1
  mkdir long
  jq -nc 'range(1; 30001) | {step: ., epoch: ., seconds: ., lr: 0, loss: (if . == 777 then 9 else 1 + 1 / . end)}' >long/metrics.jsonl
  printf '{"step": 30001, "ep' >>long/metrics.jsonl
  for each in one flat huge; do
    draws "$each"
    draws "$each" --scale log
  done
  draws long
  holds '.lines[0].y | length < 3000 and min < 30'
}

@test "allreduce-bench's results come through a pipe, and the plot can go through one" {
  mpi 2 convoy allreduce-bench -b 8 -e 1M -f 8 -n 2 -w 0 --json >link.json
  draws link.json
  shows link 'message size' 'bus bandwidth (GB/s)' '1 KiB'
  succeeds convoy plot - --label link -o - --json <link.json
  [ "$output" = "$(cat plot.svg)" ]
  says '"kind":"bandwidth"'
}

@test "a sweep shows each param, its failures and its best, and several show their progress" {
  train=(-- train --data numbers --val numbers --model mlp:8 --optimizer sgd --epochs 3)
  convoy sweep -o search --param lr=1e-3..1e9:log --param schedule=linear --param schedule=cosine --trials 10 --json "${train[@]}" >search.json
  draws search
  shows trial lr schedule linear cosine 'validation loss' finished failed best 'best so far' '10^0'
  mv plot.svg folder.svg
  draws search.json
  cmp plot.svg folder.svg
  convoy sweep -o other --param lr=0.01..0.1:3 "${train[@]}"
  draws search other
  shows search other 'best validation loss so far'
}

@test "names of runs and classes stay text" {
  name=${MARKUP//\//|}
  cp -r run "$name"
  draws "$name" run --title "$MARKUP"
  shows "$name" "$MARKUP"
  draws run --label $'a\x01\xff\xef\xbf\xbf\n' --y lr
  shows 'a\x01\xff\uffff\x0a'
  convoy eval run --data val --json | jq --arg name "$MARKUP" '.classes[0] = $name' >score.json
  draws score.json
  shows "$MARKUP" 'true class' 'predicted class' "$(jq '.confusion[1][1]' score.json)"
}

@test "what cannot be drawn is named, and an earlier plot is kept" {
  convoy plot run -o plot.svg
  refuses 1 'plot.svg already exists' convoy plot run -o plot.svg
  plot=(convoy plot --force -o plot.svg)
  echo '{"results": [{"bytes": 8, "time_us": "1"}]}' >bad.json
  echo '{"results": [{"bytes": 8, "time_us": 1, "busbw_gbytes_s": 1}]}' >link.json
  echo '{"classes": ["a", "b"], "confusion": [[1, 2], [3]]}' >score.json
  losses torn 1 2 && echo oops >>torn/metrics.jsonl
  refuses 1 'bad.json cannot be drawn: result 1 lacks the number "time_us"' "${plot[@]}" bad.json
  refuses 1 'score.json cannot be drawn: .*a count for each pair' "${plot[@]}" score.json
  refuses 1 'torn/metrics.jsonl: line 3 is not a record' "${plot[@]}" torn
  refuses 1 'every-layer.txtpb cannot be drawn' "${plot[@]}" every-layer.txtpb
  refuses 1 'rows holds neither a run nor a sweep' "${plot[@]}" rows
  refuses 1 'absent' "${plot[@]}" absent
  refuses 2 'run is a run, and link.json is a result of allreduce-bench' "${plot[@]}" run link.json
  refuses 2 '--x and --y are for runs' "${plot[@]}" link.json --x step
  refuses 2 'no run has logged --y "rmse"' "${plot[@]}" run --y rmse
  refuses 2 '2 inputs and 1 label' "${plot[@]}" run run --label A
  refuses 2 'this writes SVG' convoy plot run -o plot.png
}
