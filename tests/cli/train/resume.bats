#!/usr/bin/env bats
# Stopping a run, killing it, and going on with it.
# shellcheck disable=SC2154  # `run` sets status and output

load ../helpers/fixtures

# With everything that has state: Adam, batch norm, dropout, augmentation, a frozen tensor, a plateau and a best model.
RECIPE=(--data images --val images --model net.txtpb --batch-size 23 --augment "hflip,crop:1" --freeze fc.bias
  --schedule plateau --val-every 2steps --monitor accuracy --threads 1)

make_network() {
  cat >net.txtpb <<'END'
layer { conv { channels: 4 kernel: 3 bias: false } } layer { batch_norm {} } layer { tanh {} }
layer { flatten {} } layer { dropout {} } layer { name: "fc" dense {} }
END
}

ends_with() {
  local ended=0
  wait "$job" || ended=$?
  job=
  [[ $ended -eq $1 ]]
}

# same_but_extended WHOLE EXTENDED: but for the first final model, and the log's record of the new length.
same_but_extended() {
  rm "$2"/finished-*.safetensors
  logged "$2" '[.[].changed // empty | .[].option] == ["--steps"]'
  jq -c 'del(.changed)' "$2/metrics.jsonl" >log && mv log "$2/metrics.jsonl"
  same_runs "$1" "$2"
}

@test "a run that is stopped after every step ends as the unbroken one" {
  make_network
  succeeds convoy train "${RECIPE[@]}" --lr 0.05 --steps 70 -o whole
  logged whole '.[-1].lr < 0.05'
  for step in {1..69}; do
    one_step convoy train "${RECIPE[@]}" --lr 0.05 --steps 70 -o broken
    holds ".steps == $step and .finished == false"
  done
  describes broken '.step == 69 and .finished == false'
  succeeds convoy train "${RECIPE[@]}" --lr 0.05 --steps 70 --resume --time-limit 0.001s -o broken
  same_runs whole broken
}

@test "a run resumes on any number of ranks" {
  make_network
  succeeds convoy train "${RECIPE[@]}" --optimizer sgd --steps 9 -o whole
  for ranks in 3 1 2; do
    one_step mpi "$ranks" convoy train "${RECIPE[@]}" --optimizer sgd --steps 9 -o broken
  done
  succeeds mpi 5 convoy train --config broken/config.toml --resume -o broken
  says 'resuming the run in broken after step 3'
  check close broken/model.safetensors whole/model.safetensors
}

@test "SIGKILL at random moments, saves included, loses nothing" {
  make_network
  train=(convoy train "${RECIPE[@]}" --steps 600 --checkpoint-every 0.001s --resume -q)
  succeeds "${train[@]}" -o whole
  RANDOM=1
  for _ in {1..25}; do
    run timeout --signal KILL "0.$(printf %03d $((20 + RANDOM % 130)))" "${train[@]}" -o broken
    [[ $status -eq 137 || $status -eq 0 ]]
  done
  succeeds "${train[@]}" -o broken
  same_runs whole broken
}

@test "a signal stops a run with a checkpoint and status 75, through mpirun too" {
  train=(convoy train --data rows --model linear --batch-size 2 --epochs 1000000 --threads 1)
  for signal in USR1 USR2 TERM INT HUP XCPU; do
    start_job "$signal/resume.safetensors" "${train[@]}" -o "$signal"
    kill -s "$signal" "$job"
    ends_with 75
    describes "$signal" '.finished == false'
  done
  start_job ranks/resume.safetensors mpirun --oversubscribe -np 2 "${train[@]}" -o ranks
  kill -s USR1 "$job"
  ends_with 75
  one_step "${train[@]}" -o ranks
}

@test "a limit on processor time stops a run with a checkpoint" {
  exits 75 bash -c 'ulimit -t 2 && exec convoy train --data rows --model linear --epochs 10000000 -q -o out'
  describes out '.step > 2 and .finished == false'
}

@test "a finished run prints its results again, and more steps extend it" {
  train=(convoy train --data rows --model linear --schedule constant --resume --json)
  succeeds "${train[@]}" --epochs 2 -o out
  results=$output
  before=$(snapshot)
  succeeds mpi 2 "${train[@]}" --epochs 2 -o out
  [[ $output == "$results" && $(snapshot) == "$before" ]]
  succeeds "${train[@]}" --epochs 4 -o out
  says 'extended from 4 to 8 steps'
  succeeds "${train[@]}" --epochs 4 -o whole
  same_but_extended whole out
}

@test "resuming a finished run removes the epoch files that a kill left beyond --keep" {
  train=(convoy train --data rows --model linear --epochs 4 --keep 2 --resume -o out)
  succeeds "${train[@]}"
  before=$(snapshot)
  cp out/epoch-000{3,2}.safetensors
  succeeds "${train[@]}"
  [[ $(snapshot) == "$before" ]]
}

@test "other data or options are named, and the run is left alone" {
  train=(convoy train --config run/config.toml --resume -o run)
  refuses 2 '--momentum was 0.9 and is 0.1' "${train[@]}" --momentum 0.1
  refuses 2 '--part was not given and is 1/2' "${train[@]}" --part 1/2
  refuses 2 '--data was [0-9]+ samples with the fingerprint' "${train[@]}" --data val
  refuses 2 '--model differs' "${train[@]}" --model mlp:4
  refuses 2 'scaling or size of the inputs differs' "${train[@]}" --normalize none
  refuses 2 'it has taken 18 steps' "${train[@]}" --epochs 2
  refuses 2 '--force' "${train[@]}" --force
  refuses 2 '"5" is not a duration' "${train[@]}" --time-limit 5
  mv rows moved
  succeeds "${train[@]}" --data moved --threads 1 --keep 1 --time-limit 01:00:00
}

@test "a save that fails leaves the last checkpoint whole" {
  train=(convoy train --data rows --model mlp:64 --steps 9 --batch-size 5 -q -o out)
  one_step "${train[@]}"
  cp out/resume.safetensors before
  fails 1 'cannot write.*resume.safetensors' bash -c 'ulimit -f 4 && "$@" --resume --time-limit 0.001s' - "${train[@]}"
  cmp before out/resume.safetensors
  succeeds "${train[@]}" --resume
}

@test "another spelling of an option is no change" {
  train=(convoy train --data images --model linear --batch-size 23 --steps 9 -o out)
  one_step "${train[@]}" --schedule step:2,1 --augment hflip,crop:1 --warmup 1
  one_step "${train[@]}" --schedule step:1,2:0.10 --augment crop:1,hflip --warmup 1epochs
  refuses 2 ': --augment was hflip,crop:1 and is hflip$' \
    "${train[@]}" --schedule step:1,2 --augment hflip --warmup 1 --resume
}

@test "another model of the same run is another start" {
  for flags in "--model linear --init" --model; do
    read -ra train <<<"convoy train --data rows --steps 9 -o out $flags"
    one_step "${train[@]}" run/epoch-0001.safetensors
    refuses 2 'gives as weights differs' "${train[@]}" run/epoch-0002.safetensors --resume
    one_step "${train[@]}" run/epoch-0001.safetensors
    rm -r out
  done
}

@test "an extended run's plateau has counted the score at its former end" {
  train=(convoy train --data rows --val val --model linear --schedule plateau --monitor accuracy --lr 1e-6 --resume)
  succeeds "${train[@]}" --epochs 20 -o whole
  logged whole '.[-1].lr < 1e-6'
  succeeds "${train[@]}" --epochs 5 -o out
  succeeds "${train[@]}" --epochs 20 -o out
  same_but_extended whole out
}

@test "epoch files that a killed job left do not displace those of the job that resumes" {
  train=(convoy train --data rows --model linear --batch-size 1000 --epochs 3 --keep 1 -o out)
  one_step "${train[@]}"
  cp out/epoch-000{1,9}.safetensors
  one_step "${train[@]}"
  [[ -e out/epoch-0002.safetensors ]]
  succeeds "${train[@]}" --resume
  lists out config.toml metrics.jsonl {resume,resume-previous,model,epoch-0003,abandoned-epoch-0009}.safetensors
}

# killed_at CALL NUMBER COMMAND...: kills the command as it begins that system call of its kind. Fails if it ends first.
killed_at() {
  exits 137 strace -o /dev/null -e "inject=/^$1:signal=KILL:when=$2" "${@:3}"
}

@test "a kill while --force replaces a run leaves the earlier run whole, and one of the two to resume" {
  need_strace
  train=(convoy train --data rows --model linear --steps 9 --keep 0 -q)
  succeeds "${train[@]}" -o whole
  for ((number = 1; ; ++number)); do
    rm -rf out && cp -r run out
    killed_at rename "$number" "${train[@]}" --time-limit 0.001s --force -o out || break
    succeeds convoy eval out --data val
    run convoy train --resume --time-limit 0.001s -o out
    if ((status == 0)); then
      diff --exclude '.*.unfinished-*' run out
    else
      diff run out/replaced-run-1
      succeeds convoy train --resume -o out
      same_runs whole out
    fi
  done
  ((number > 10))
}

@test "a kill while a run is extended leaves its finished model, and a run that goes on" {
  need_strace
  for ((number = 1; ; ++number)); do
    rm -rf out && cp -r run out
    killed_at rename "$number" convoy train --resume --epochs 4 -o out || break
    cmp run/model.safetensors out/finished-18.safetensors || cmp {run,out}/model.safetensors
    describes out '.step == 18 or .step == 24'
    if holds '.step == 18'; then
      succeeds convoy train --resume --epochs 3 -o out
      cmp {run,out}/model.safetensors
    fi
    succeeds convoy train --resume --epochs 4 -o out
    describes out '.step == 24 and .finished'
    cmp run/model.safetensors out/finished-18.safetensors
  done
  ((number > 3))
}

@test "a kill at any point of the first saves is resumed with other threads and paths, and leaves no litter" {
  need_strace
  cp -r rows moved
  train=(convoy train --val val --model linear --resume -q -o out)
  for epochs in 1 2; do
    for ((number = 1; ; ++number)); do
      rm -rf out
      killed_at fsync "$number" "${train[@]}" --epochs "$epochs" --data rows --threads 1 || break
      succeeds "${train[@]}" --epochs "$epochs" --data moved --threads 2 --keep 1 --checkpoint-every 1h
      logged out "map(.epoch) == [range(1; $epochs + 1)]"
      [[ -e out/model.safetensors && -z $(find out -name '.*') ]]
    done
    ((number > 8))
  done
}

@test "a first model without a checkpoint is not given up for another run" {
  one_step convoy train --data rows --model linear --batch-size 1000 -o out
  rm out/resume.safetensors
  refuses 1 'other options, and no resume.safetensors' \
    convoy train --data val --model linear --batch-size 1000 --resume -o out
}

@test "jobs that are all killed in their first save do not pile up files" {
  need_strace
  train=(convoy train --data rows --model linear --resume -q -o out)
  killed_at fsync 3 "${train[@]}"
  for _ in {1..3}; do killed_at fsync 1 "${train[@]}"; done
  lists_each_unfinished_file_once out
}
