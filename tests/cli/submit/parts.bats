#!/usr/bin/env bats
# Training in parts: train's --part and --round, and submit --parts, here and behind a mock PBS.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; parts expand what is in single quotes

load ../helpers/fixtures
load ../helpers/batch

RECIPE=("${TINY_RUN[@]}" --val val --epochs 6 --threads 1)
HERE=(--scheduler local --parts 2 --rounds 3)

teardown() {
  end_mock_jobs
}

@test "parts share out the samples, and have the whole data set's preprocessing" {
  for part in 1 2 3; do
    succeeds convoy train "${TINY_RUN[@]}" --epochs 2 --part "$part/3" --json -o "part$part"
    holds ".samples == 2 * $((part < 3 ? 34 : 33))"
  done
  describes part3/model.safetensors \
    "(.preprocessing | del(.ranges)) == $(convoy inspect run/model.safetensors --json | jq '.preprocessing | del(.ranges)')"
  succeeds convoy merge-weights part?/model.safetensors -q -o mean.safetensors
  says_nothing
}

@test "a round has the whole run's rates, resumes on other ranks, and only as itself" {
  convoy train "${RECIPE[@]}" --part 2/2 -o whole
  round=("${RECIPE[@]}" --part 2/2 --round 2/3 --init run)
  succeeds convoy train "${round[@]}" --json -o unbroken
  holds '.steps == 12 and .samples == 100'
  logged unbroken "map([.step, .epoch, .lr]) == $(jq -s '.[2:4] | map([.step, .epoch, .lr])' whole/metrics.jsonl)"
  exits 75 convoy train "${round[@]}" --time-limit 0.001s -o out
  refuses 2 '--part was 2/2 and is 1/2' convoy train "${round[@]}" --part 1/2 --resume -o out
  refuses 2 '--round was 2/3 of 18 steps and is 2/3 of 21' convoy train "${round[@]}" --epochs 7 --resume -o out
  refuses 2 '--part was not given and is 1/2' convoy train --config run/config.toml --part 1/2 --resume -o run
  succeeds mpi 3 convoy train "${round[@]}" --resume -o out
  same_weights unbroken out
}

@test "a part trains with each --sync, and on a GPU, as it does alone" {
  part=(convoy train "${TINY_RUN[@]}" --part 2/3 --optimizer sgd --momentum 0 --epochs 3 --threads 1)
  "${part[@]}" -o alone
  mpi 2 "${part[@]}" --sync async --staleness 0 -o async
  check close alone/model.safetensors async/model.safetensors
  "${part[@]}" --sync hogwild -o hogwild
  check close alone/model.safetensors hogwild/model.safetensors
  succeeds mpi 2 "${part[@]}" --sync average --json -o average
  holds '.samples == 3 * 34'
  "${part[@]}" --round 2/2 --init run -o second
  use_stand_in
  "${part[@]}" --round 2/2 --init run --device cuda -o gpu
  check close second/model.safetensors gpu/model.safetensors
}

@test "--pause-after stops at a validation, and not at the last" {
  exits 75 convoy train "${RECIPE[@]}" --val-every 2epochs --pause-after 2 -o out
  describes out '.step == 24'
  succeeds convoy train "${RECIPE[@]}" --val-every 2epochs --pause-after 3 --resume -o out
  refuses 2 '--pause-after needs --val' convoy train "${TINY_RUN[@]}" --pause-after 1 -o other
}

@test "parts and rounds that cannot be are refused" {
  for part in 0/2 3/2 2 a/b 1/2/3 1/99999; do
    refuses 2 '--part .* is not I/N' convoy train "${RECIPE[@]}" --part "$part" -o out
  done
  refuses 2 'has no weights' convoy train "${RECIPE[@]}" --round 2/3 -o out
  submit=(convoy submit --scheduler local --parts)
  refuses 2 'only 101 samples, too few for 102 parts' "${submit[@]}" 102 -- train "${RECIPE[@]}" -o out
  refuses 2 'only 18 steps, too few for 19 rounds' "${submit[@]}" 2 --rounds 19 -- train "${RECIPE[@]}" -o out
  refuses 2 '--patience cannot go with rounds' "${submit[@]}" 2 -- train "${RECIPE[@]}" --patience 2 -o out
  refuses 2 '--sync hogwild cannot go with rounds' "${submit[@]}" 2 -- train "${RECIPE[@]}" --sync hogwild -o out
  refuses 2 "train's --part cannot" "${submit[@]}" 2 -- train "${RECIPE[@]}" --part 1/2 -o out
  refuses 2 'needs -o RUN' "${submit[@]}" 2 -- train "${RECIPE[@]}"
  refuses 1 'run holds a run of train' "${submit[@]}" 2 -- train "${RECIPE[@]}" -o run
  refuses 2 '--rounds needs --parts' convoy submit --rounds 2 -- train "${RECIPE[@]}" -o out
  refuses 2 'local is for --parts' convoy submit --scheduler local -- train "${RECIPE[@]}" -o out
}

@test "submit --parts gives what the commands give by hand, in a folder that other tools take" {
  start=()
  for round in 1 2 3; do
    for part in 1 2; do convoy train "${RECIPE[@]}" --part "$part/2" --round "$round/3" "${start[@]}" --force -o "part$part"; done
    mkdir -p "mean$round"
    convoy merge-weights part[12]/model.safetensors -o "mean$round/model.safetensors"
    start=(--init "mean$round")
  done
  succeeds convoy submit "${HERE[@]}" --json -- train "${RECIPE[@]}" --keep 2 -o out
  holds ".finished and .rounds_done == 3 and .model == \"out/model.safetensors\"
    and (.val.loss - $(convoy eval mean3 --data val --json | jq .loss) | fabs) < 1e-6"
  same_weights mean3 out
  logged out 'map([.step, .epoch]) == [[6, 2], [12, 4], [18, 6]] and .[2].val.loss < .[0].val.loss'
  [ "$(cd out && find . -name '*.safetensors' | sort | xargs)" = "$(echo ./{best,model,round-000{2,3}/model}.safetensors)" ]
  describes out '.kind == "run" and .finished and .step == 18'
  succeeds convoy eval out --data val
  succeeds convoy plot out -o out.svg

  before=$(find out -name '*.safetensors' -printf '%p %T@\n')
  succeeds convoy submit "${HERE[@]}" -- train "${RECIPE[@]}" -o out
  [ "$before" = "$(find out -name '*.safetensors' -printf '%p %T@\n')" ]
  refuses 2 'out holds another run: --parts 2 --rounds 3' convoy submit "${HERE[@]}" -- train "${RECIPE[@]}" --seed 1 -o out
}

@test "there is a round for each epoch, and batch norm, a config file and other weights go through them" {
  convoy train --data images --model every-layer.txtpb --steps 1 -o start
  printf 'data = "images"\nval = "images"\nmonitor = "accuracy"\nepochs = 2\ninit = "start"\n' >recipe.toml
  succeeds convoy submit --scheduler local --parts 3 --json -- train --config recipe.toml --model every-layer.txtpb --output=out
  holds '.rounds == 2 and .finished and .val.accuracy >= 0'
  says 'round 2/2 is averaged: .*validation accuracy'
}

@test "a failed part is retried alone, and after three attempts the same command goes on" {
  convoy submit "${HERE[@]}" -- train "${RECIPE[@]}" -o whole
  rig_tasks '[[ $task == *1/part-0002 ]] && mkdir killed 2>/dev/null && kill -KILL $$
    [[ $task == *3/part-0002 && ! -e mended ]] && echo "train: no luck" && exit 1'
  fails 1 'part 2 of round 3 failed 3 times: train: no luck' rigged/submit "${HERE[@]}" --parallel 1 -- train "${RECIPE[@]}" -o out
  says 'part 2 of round 1 failed, and will be tried again: train was killed by signal 9'
  describes out '.step == 12 and .rounds_done == 2 and (.finished | not) and (.error | endswith("no luck"))'
  refuses 1 'out holds a run in parts' convoy train "${RECIPE[@]}" -o out
  touch mended
  (cd val && ../rigged/submit "${HERE[@]}" -- train "${RECIPE[@]}" -o ../out)
  [ "$(sort calls | uniq -c | awk '{ print $1 }' | xargs)" = '1 2 1 1 1 4' ]
  same_weights whole out
}

@test "another job takes over the part of one that dies" {
  convoy submit "${HERE[@]}" -- train "${RECIPE[@]}" -o whole
  rig_tasks '[[ $task == *2/part-0001 ]] && mkdir held 2>/dev/null && exec sleep 100'
  start_job held rigged/submit "${HERE[@]}" --parallel 1 -- train "${RECIPE[@]}" -o out
  rigged/work out 3>&- &
  helper=$!
  eventually grep -qs '"done": true' out/round-0002/part-0002/part.json
  [ ! -e out/round-0003 ]
  stop_job KILL
  wait "$helper"
  same_weights whole out
}

@test "in a queue, one job array does all the rounds, even if its tasks run in turn" {
  convoy submit "${HERE[@]}" -- train "${RECIPE[@]}" -o whole
  mock_pbs pbspro
  succeeds convoy submit --parts 2 --rounds 3 --wait --json -- train "${RECIPE[@]}" -o "$ODD_NAME"
  holds '.jobs == ["1.server"] and .status == 0 and .finished'
  same_weights whole "$ODD_NAME"

  rig_tasks 'echo "train: no luck"; exit 1'
  exits 1 rigged/submit --parts 2 --wait -- train "${RECIPE[@]}" -o out
  says 'part 1 of round 1 failed 3 times: train: no luck'
}

@test "the average of a round is validated with the parts' --any-scale" {
  "$CONVOY_PYTHON" -c 'import numpy as np; np.save("far.npy", np.load("x-val.npy") * 1e6)'
  convoy shard far.npy --label-file classes-val.npy -q -o far
  succeeds convoy submit "${HERE[@]}" -- train "${TINY_RUN[@]}" --val far --any-scale --epochs 3 --threads 1 -o out
  logged out 'length == 3 and all(.val.loss > 0)'
}
