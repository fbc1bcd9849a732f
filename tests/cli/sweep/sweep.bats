#!/usr/bin/env bats
# Sweeps, here and behind a mock PBS. tests/schedulers has the real Grid Engine and Slurm.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # `run` sets status and output; trials expand what is in single quotes

load ../helpers/fixtures
load ../helpers/batch
load ../helpers/sweep_kills

TRAIN=(-- train --data rows --val val --model linear --batch-size 20 --epochs 3 --threads 1)
RATES=(--param lr=0.001..0.1:log:3)

teardown() {
  end_mock_jobs
}

@test "a grid trains every combination, ranks by the best score, and prints what repeats the best" {
  succeeds convoy sweep -o out "${RATES[@]}" --param optimizer=sgd --param optimizer=adam --json "${TRAIN[@]}" --monitor accuracy
  holds '[.trials[].params | [.lr, .optimizer]] == [(0.001, 0.01, 0.1) as $lr | ("sgd", "adam") | [$lr, .]]'
  holds '.finished and .status == 0 and .best.value == ([.trials[].value] | max) and .trials[5].run == "out/trial-0006"'
  best=$(jq -r .best.run <<<"$output") value=$(jq .best.value <<<"$output")
  describes out ".kind == \"sweep\" and .trials == $(jq .trials <<<"$output")"
  succeeds convoy eval "$best" --data val --json
  holds ".accuracy == $value"

  succeeds convoy inspect out
  [[ ${lines[2]} == *" $((10#${best#*-})) "* ]]
  eval "${lines[-1]}"
  same_weights "$best" best
  convoy train "${TRAIN[@]:2}" --lr 0.01 --optimizer sgd -o alone
  same_weights out/trial-0003 alone
}

@test "a param replaces train's own value, for lists, flags and rivals too" {
  succeeds convoy sweep -o out --param data=val --param steps=2 --param no_shuffle=true --param batch-size=7..7.5e1:2 --json "${TRAIN[@]}"
  holds '[.trials[].params] == [(7, 75) | {data: "val", steps: 2, "no-shuffle": true, "batch-size": .}]'
  grep -x "data = \[\"$PWD/val\"\]" out/trial-0002/config.toml
  grep -x 'no-shuffle = true' out/trial-0002/config.toml
  logged out/trial-0001 '.[-1].step == 2'
}

@test "random and bayes follow their seed, stay in range, and repeat no point" {
  for search in random bayes; do
    space=(--search "$search" --param lr=1e-3..1:log --param seed=1..3 --trials 12 --parallel 1 --json)
    succeeds convoy sweep -o "$search" "${space[@]}" "${TRAIN[@]}"
    holds '[.trials[].params] | (unique | length == 12) and all(.lr >= 0.001 and .lr <= 1 and (.seed | IN(1, 2, 3)))'
    holds '.best.value == ([.trials[].value] | min)'
    convoy sweep -o again --force "${space[@]}" "${TRAIN[@]}"
    same_sweeps "$search" again
  done
  convoy sweep -o again --force --seed 1 "${space[@]}" "${TRAIN[@]}"
  exits 1 same_sweeps bayes again
  succeeds convoy sweep -o few --param seed=1..3 --trials 9 --json "${TRAIN[@]}"
  says 'make only 3 different trials'
  holds '.search == "bayes" and ([.trials[].params.seed] | sort) == [1, 2, 3]'
}

@test "the default search and score suit the params" {
  succeeds convoy sweep -o few "${RATES[@]}" --param seed=1..4:4 --trials 3 --json "${TRAIN[@]}"
  holds '.search == "bayes" and ([.trials[].params.lr] | unique | length > 1)'
  scalings=(--param normalize=auto --param normalize=none --json -- train --model linear --epochs 1)
  for _ in 1 2; do
    succeeds convoy sweep -o scaled --resume "${scalings[@]}" --data numbers --val numbers
    holds '.monitor == "rmse"'
  done
  succeeds convoy sweep -o classes -q "${scalings[@]}" --data rows --val val
  holds '.monitor == "loss"'
  says_nothing
}

@test "a mistake is refused before anything is written or queued" {
  mock_pbs pbspro
  sweep=(convoy sweep -o out --scheduler auto)
  refuses 2 'unknown option --learning-rat' "${sweep[@]}" --param learning-rat=1..2 "${TRAIN[@]}"
  refuses 2 'unknown option --momentun' "${sweep[@]}" --param momentun=0..1 "${TRAIN[@]}"
  says 'did you mean --momentum'
  refuses 2 'with optimizer=adm: .*is not one of' "${sweep[@]}" --param optimizer=sgd --param optimizer=adm "${TRAIN[@]}"
  refuses 2 'with momentum=1: .*below 1' "${sweep[@]}" --param momentum=0..1 "${TRAIN[@]}"
  refuses 2 'does not rise' "${sweep[@]}" --param lr=1..0.1 "${TRAIN[@]}"
  refuses 2 'a grid needs a list' "${sweep[@]}" --search grid --param lr=0.1..1 "${TRAIN[@]}"
  refuses 2 'the grid has 10000 points' "${sweep[@]}" --param lr=0.1..1:100 --param seed=1..100:100 "${TRAIN[@]}"
  refuses 2 'would vary nothing' "${sweep[@]}" --param output=a "${TRAIN[@]}"
  refuses 2 'monitors auc, and other trials loss' "${sweep[@]}" --param monitor=loss --param monitor=auc "${TRAIN[@]}"
  refuses 1 'with model=absent.txtpb: .*absent' "${sweep[@]}" --param model=linear --param model=absent.txtpb "${TRAIN[@]}"
  refuses 2 'cannot be compared' "${sweep[@]}" --param loss=mse --param loss=mae -- train --data numbers --val numbers --model linear --monitor loss
  refuses 2 'judge trials at unlike times' "${sweep[@]}" --halving 2 --param val-every=1steps --param val-every=2steps "${TRAIN[@]}"
  refuses 1 'run holds a run of train' convoy sweep -o run "${RATES[@]}" "${TRAIN[@]}"
  refuses 2 'nothing to vary' "${sweep[@]}" "${TRAIN[@]}"
  refuses 2 'train has no --val' "${sweep[@]}" "${RATES[@]}" -- train --data rows --model linear
  refuses 2 'runs train, and not eval' "${sweep[@]}" "${RATES[@]}" -- eval run
  refuses 2 "train's -o cannot" "${sweep[@]}" "${RATES[@]}" "${TRAIN[@]}" -o other
  refuses 2 "train's --time-limit cannot" "${sweep[@]}" "${RATES[@]}" "${TRAIN[@]}" --time-limit 1h
  refuses 2 'needs --halving' "${sweep[@]}" "${RATES[@]}" --halving-start 2 "${TRAIN[@]}"
  refuses 1 'refused the job' "${sweep[@]}" --queue none "${RATES[@]}" "${TRAIN[@]}"
  refuses 2 '--queue is for a batch queue' convoy sweep -o out --queue long "${RATES[@]}" "${TRAIN[@]}"
  refuses 1 'out holds no sweep' convoy sweep -o out --resume
  cp -r rows $'\xff'
  refuses 2 'is not UTF-8' convoy sweep -o out "${RATES[@]}" -- train --data $'\xff' --val val --model linear
  lists "$spool" bin
}

@test "a trial that diverges or is killed again and again is recorded as failed, and the rest go on" {
  rig_tasks '[[ $task == *3 && ! -e mended ]] && kill -KILL $$'
  succeeds rigged/sweep -o out --param lr=1e30 --param lr=0.01 --param lr=0.02 --json -q -- train --data numbers --val numbers \
    --model mlp:8 --optimizer sgd
  holds '[.trials[] | [.state, .value == null]] == [["failed", true], ["finished", false], ["failed", true]] and .best.trial == 2'
  says 'warning: trial 1 failed: train: the .* not finite'
  says 'warning: trial 3 failed: 3 tries in a row ended without progress.*train was killed by signal 9'
  touch mended
  succeeds rigged/sweep -o out --resume
  [ "$(wc -l <calls)" -eq 5 ]
  succeeds rigged/sweep -o out --resume --retry-failed --json
  holds '[.trials[].state] == ["failed", "finished", "finished"]'

  exits 1 convoy sweep -o bad --param lr=1e30 --json -- train --data numbers --val numbers --model mlp:8 --optimizer sgd
  holds '.best == null and .finished'
  says 'every trial failed'
}

@test "a trial whose train is killed goes on from its checkpoint, for as long as it makes progress" {
  rig_tasks '(($(wc -l <calls) < 6)) && { '"$ONE_STEP"'; kill -KILL $$; }'
  succeeds rigged/sweep -o out --param lr=0.01 --json "${TRAIN[@]}"
  holds '[.trials[] | [.state, .error]] == [["finished", null]]'
  [ "$(grep -c 'resuming the run' out/trial-0001/train.log)" -eq 5 ]
  convoy train "${TRAIN[@]:2}" --lr 0.01 -o alone
  same_weights out/trial-0001 alone
}

@test "a host that cannot train leaves the trials to others" {
  exits 75 convoy sweep -o out --parallel 1 --time-limit 0.001s "${RATES[@]}" "${TRAIN[@]}"
  mv rows unmounted
  fails 1 'cannot train, so it leaves the work to others: train: .*rows' convoy work out
  mv unmounted rows
  succeeds convoy work out --json
  holds '[.trials[].state] == ["finished", "finished", "finished"]'
}

@test "a trial that takes three jobs down is failed" {
  rig_tasks '[[ $task == *2 ]] && kill -KILL $PPID $$'
  exits 137 rigged/sweep -o out --parallel 1 "${RATES[@]}" "${TRAIN[@]}"
  exits 137 rigged/work out
  exits 137 rigged/work out
  succeeds rigged/work out --json
  holds '[.trials[].state] == ["finished", "failed", "finished"] and (.trials[1].error | test("its job was killed"))'
}

@test "--resume adds trials and trains no other, and --force deletes only a sweep's files" {
  rig_tasks ''
  rigged/sweep -o out --search random --param lr=0.001..0.1 --trials 2 "${TRAIN[@]}"
  refuses 1 'already holds a sweep' convoy sweep -o out "${RATES[@]}" "${TRAIN[@]}"
  refuses 2 'cannot go on .*--param differs' convoy sweep -o out --resume --param lr=0.01..0.1 "${TRAIN[@]}"
  refuses 2 'cannot go on .*train had .*--epochs 3' convoy sweep -o out --resume "${TRAIN[@]}" --epochs 4
  refuses 2 'can only grow' convoy sweep -o out --resume --trials 1
  refuses 1 'out holds a sweep' convoy train "${TINY_RUN[@]}" -o out
  mock_pbs pbspro
  refuses 1 'refused the job' convoy sweep -o out --force --scheduler auto --queue none "${RATES[@]}" "${TRAIN[@]}"
  refuses 1 'refused the job' convoy sweep -o out --resume --trials 9 --scheduler auto --queue none
  succeeds convoy sweep -o out --resume --scheduler auto
  says 'no job is queued'
  (cd val && ../rigged/sweep -o ../out --resume --trials 3 && ../rigged/sweep -o ../out --resume --trials 4 "${TRAIN[@]}")
  [ "$(sort calls | paste -sd ' ')" = "$(echo trial-000{1..4})" ]

  touch out/trial-0004/notes.txt
  succeeds convoy sweep -o out --force --param lr=0.1 "${TRAIN[@]}"
  lists out .convoy-claim sweep.json trial-0001 trial-0004
  lists out/trial-0004 notes.txt
  rm out/sweep.json
  refuses 1 'trial-0001 is in the way' convoy sweep -o out --force --param lr=0.1 "${TRAIN[@]}"
}

@test "--force does not replace what the new trials read" {
  convoy sweep -o out --param lr=0.1 "${TRAIN[@]}"
  again=(convoy sweep -o out --force --param lr=0.2)
  refuses 2 'would replace .*out/trial-0001/.*an input' "${again[@]}" -- train --data rows --val val --model out/trial-0001
  refuses 2 'would replace .*config.toml' "${again[@]}" -- train --config=out/trial-0001/config.toml
  refuses 2 'would replace .*best.safetensors' "${again[@]}" --param init=run --param init=out/trial-0001/best.safetensors "${TRAIN[@]}"
  echo 'init = "out/trial-0001/model.safetensors"' >start.toml
  refuses 2 'would replace .*model.safetensors' "${again[@]}" "${TRAIN[@]}" --config start.toml
  mv out linear
  succeeds convoy sweep -o linear --force --param lr=0.2 "${TRAIN[@]}"
}

@test "--force keeps the earlier sweep until the new one has finished with a score" {
  numbers=(-- train --data numbers --val numbers --model mlp:8 --optimizer sgd --epochs 3)
  convoy sweep -o out "${RATES[@]}" "${numbers[@]}"
  cp -r out earlier
  exits 1 convoy sweep -o out --force --param lr=1e30 "${numbers[@]}"
  says 'every trial failed'
  diff -r --exclude 'replacement-*' earlier out
  exits 75 convoy sweep -o out --force --param lr=0.02 --param lr=0.03 --parallel 1 --time-limit 0.001s "${numbers[@]}"
  diff -r --exclude 'replacement-*' earlier out
  describes out '.finished and .planned == 3 and .replacement == "out/replacement-0002"'

  succeeds convoy sweep -o out --resume --json
  holds '[.trials[] | [.params.lr, .run]] == [[0.02, "out/trial-0001"], [0.03, "out/trial-0002"]] and .replacement == null'
  lists out .convoy-claim sweep.json trial-0001 trial-0002

  exits 1 convoy sweep -o out --force --param lr=1e30 "${numbers[@]}"
  succeeds convoy sweep -o out --resume --json
  says 'that sweep is now out/failed-sweep-1'
  holds '[.trials[].params.lr] == [0.02, 0.03] and .replacement == null'
}

@test "a kill while the new sweep takes the old one's place loses no trial" {
  need_strace
  convoy sweep -o begun --param lr=0.1 --param lr=0.2 "${TRAIN[@]}" --keep 0
  convoy sweep -o new --param lr=0.01 --param lr=0.02 "${TRAIN[@]}" --keep 0
  cp -r new begun/replacement-0001
  for call in rename:{1..4} unlink:{1,9}; do
    rm -rf out && cp -r begun out
    exits 137 strace -o /dev/null -e "inject=/^${call%:*}:signal=KILL:when=${call#*:}" convoy work out
    succeeds convoy work out
    diff -r new out
  done
}

@test "a sweep does not go on once its data, its config or its first weights have changed" {
  echo 'momentum = 0.5' >options.toml
  cp run/model.safetensors start.safetensors
  exits 75 convoy sweep -o out --parallel 1 --time-limit 0.001s "${RATES[@]}" "${TRAIN[@]}" --config options.toml --init start.safetensors
  for change in 'convoy shard x.npy --label-file classes.npy --force -o rows' \
    'convoy shard x-val.npy --label-file classes-val.npy --seed 1 --force -o val' \
    'echo "momentum = 0.6" >options.toml' 'cp run/epoch-0001.safetensors start.safetensors'; do
    tar cf inputs.tar rows val options.toml start.safetensors
    eval "$change"
    refuses 2 "cannot go on: --[a-z]+ ${change##*[ >]} had the fingerprint" convoy sweep -o out --resume
    refuses 2 'had the fingerprint' convoy work out
    tar xf inputs.tar
  done
  echo 'keep = 1  # shapes no score' >>options.toml
  succeeds convoy sweep -o out --resume
}

@test "a sweep with no stored fingerprints goes by its trials' files, and keeps its ten epochs" {
  convoy sweep -o out --search random --param lr=0.001..0.1 --trials 1 -- train --data rows --val val --model linear --epochs 10
  jq 'del(.fingerprints, .epochs) | .arguments |= .[:-2]' out/sweep.json >plan.json
  mv plan.json out/sweep.json
  mv val kept
  convoy shard x-val.npy --label-file classes-val.npy --seed 1 -o val
  refuses 2 '--val val had the fingerprint' convoy sweep -o out --resume --trials 2
  rm -r val && mv kept val
  succeeds convoy sweep -o out --resume --trials 2
  logged out/trial-0002 '.[-1].epoch == 10'
}

@test "a damaged or newer record is named" {
  convoy sweep -o out "${RATES[@]}" "${TRAIN[@]}"
  echo '{"format_version": 1}' >out/trial-0002/trial.json
  refuses 1 'trial-0002/trial.json is damaged' convoy inspect out
  rm -r out/trial-0002
  succeeds convoy sweep -o out --resume --json
  holds '[.trials[].params.lr] == [0.001, 0.01, 0.1]'
  sed -i 's/"format_version": 1/"format_version": 2/' out/sweep.json
  refuses 1 'sweep.json is not in format 1' convoy work out
}

@test "--halving drops hopeless trials, and leaves the others as if unbroken" {
  succeeds convoy sweep -o out --param lr=0.03 --param lr=0.0001 --param lr=0.0002 --param lr=0.05 --halving 2 --halving-start 2 \
    --parallel 1 --json "${TRAIN[@]}" --epochs 8
  holds '[.trials[].state] == ["finished", "dropped", "dropped", "finished"] and all(.trials[]; .value > 0)'
  logged out/trial-0002 'length == 2'
  convoy train "${TRAIN[@]:2}" --lr 0.05 --epochs 8 -o alone
  same_weights out/trial-0004 alone
  [ "$(jq '.rungs | length' out/trial-0004/trial.json)" -eq 2 ]
}

@test "cores are shared out" {
  succeeds convoy sweep -o out --threads 6 "${RATES[@]}" -- train --data rows --val val --model linear --epochs 1
  says 'running 3 at a time, with 2 threads each'
  grep '1 rank of 2 threads' out/trial-0003/train.log
  succeeds convoy sweep -o out --force --threads 6 --cpus 3 "${RATES[@]}" -- train --data rows --val val --model linear --epochs 1
  says 'running 2 at a time, with 3 threads each'
}

@test "many jobs at once never take one trial" {
  rig_tasks 'until [[ -e go ]]; do sleep 0.02; done'
  start_job calls rigged/sweep -o out --param seed=1..24 --trials 24 --parallel 1 "${TRAIN[@]}"
  helpers=()
  for _ in {1..5}; do
    rigged/work out --parallel 2 >/dev/null 2>&1 3>&- &
    helpers+=($!)
  done
  eventually test -e out/trial-0011/trial.json
  touch go
  for each in "${helpers[@]}" "$job"; do wait "$each"; done
  job=
  [ "$(sort calls | paste -sd ' ')" = "$(echo trial-00{01..24})" ]
  describes out '.finished and ([.trials[].params.seed] | sort) == [range(1; 25)]'
}

# bats test_tags=alone
@test "a signal or the time limit stops a sweep with 75, and its trial goes on from its checkpoint" {
  # Under nohup, the sweep would rightly go on ignoring the hangup.
  start_job out/trial-0001/resume.safetensors env --default-signal=HUP \
    convoy sweep -o out --parallel 1 "${RATES[@]}" "${TRAIN[@]}" --epochs 100000000 --keep 0
  fails 1 'a job is still training out/trial-0001' convoy sweep -o out --force "${RATES[@]}" "${TRAIN[@]}"
  kill -HUP "$job"
  wait "$job" || status=$?
  job=
  [ "$status" -eq 75 ]
  step=$(convoy inspect out/trial-0001 --json | jq .step)
  exits 75 convoy sweep -o out --resume --parallel 1 --time-limit 0.5s --json
  holds '[.trials[].state] == ["unfinished"] and (.finished | not) and .best == null'
  describes out/trial-0001 ".step > $step"
  [ "$(grep -c 'resuming the run' out/trial-0001/train.log)" -eq 1 ]
}

@test "killing a sweep at any moment loses no finished trial and repeats none" {
  sweep_survives_kills 8 --parallel 1 --halving 2
}

@test "as a job array, in a folder of any name, a sweep has the trials that it has here" {
  convoy sweep -o here "${RATES[@]}" "${TRAIN[@]}"
  for flavour in pbspro torque; do
    mock_pbs "$flavour"
    succeeds convoy sweep -o "$flavour$ODD_NAME" --scheduler auto --wait --json "${RATES[@]}" "${TRAIN[@]}"
    holds ".scheduler == \"$flavour\" and (.jobs | map(sub(\"[][]+\"; \"\"))) == [\"1.server\"] and .status == 0 and .finished"
    same_sweeps here "$flavour$ODD_NAME"
    events_are "$flavour$ODD_NAME/jobs/1/task-3" '1 started 1 finished'
  done
  [ ! -e ran ]
}

@test "with --gpus, the trials are judged for the nodes that they will run on" {
  succeeds convoy sweep -o out --scheduler slurm --print --gpus 1 --param precision=f16 --param precision=bf16 -- \
    train "${TINY_RUN[@]}" --val val --device cuda
}

@test "--print writes nothing, and a trial can have several ranks" {
  mock_pbs pbspro
  succeeds convoy sweep -o out --scheduler slurm --print "${RATES[@]}" "${TRAIN[@]}"
  bash -n <<<"$output"
  [[ $output == *'--array=1-3'* && ! -e out ]]
  succeeds convoy sweep -o out --scheduler auto --ranks-per-node 2 --parallel 1 --wait "${RATES[@]}" "${TRAIN[@]}"
  grep '2 ranks of 1 thread' out/trial-0003/train.log
}

@test "a job that runs out of time has a successor, which --wait queues if the job cannot" {
  rig_tasks '(($(grep -c $task calls) == 1)) && exec "$train" "$@" --time-limit 0.001s'
  convoy sweep -o here "${RATES[@]}" "${TRAIN[@]}"
  mock_pbs pbspro
  succeeds rigged/sweep -o out --scheduler auto --parallel 2 --wait "${RATES[@]}" "${TRAIN[@]}"
  same_sweeps here out
  grep '^2 .* started' out/jobs/1/task-[12]/history

  rm calls
  touch "$spool/login-only"
  exits 75 rigged/sweep -o out --force --scheduler auto --parallel 1 --max-jobs 2 --wait "${RATES[@]}" "${TRAIN[@]}"
  says 'could not queue its successor'
  says 'not finished in the 2 jobs'
  succeeds rigged/sweep -o out --resume --scheduler auto --wait
  same_sweeps here out
}

@test "without --wait it prints the job's id, and a second submission is refused" {
  rig_tasks 'sleep 100'
  mock_pbs torque
  succeeds rigged/sweep -o out --scheduler auto "${RATES[@]}" "${TRAIN[@]}"
  [ "$output" = '1[].server' ]
  fails 1 'job 1\[\].server is already queued for out' convoy sweep -o out --resume --scheduler auto
}

@test "work names a folder that has nothing to do" {
  refuses 1 'run holds neither a sweep nor a run in parts' convoy work run
}

@test "work --launcher starts each trial under it" {
  exits 75 convoy sweep -o search --trials 2 --param lr=1e-3..1e-1 --time-limit 0.001s -- train "${TINY_RUN[@]}" --val val
  succeeds timeout 60 convoy work search --threads 1 --launcher=mpirun --launcher=--oversubscribe --launcher=-np --launcher=2
  describes search .finished
  grep '2 ranks' search/trial-0002/train.log
}
