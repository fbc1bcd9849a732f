#!/usr/bin/env bats
# Sweeps and runs in parts under a real scheduler.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; jobs expand what is in single quotes

load queue

RECIPE=(--data rows --val val --model linear --batch-size 20 --epochs 6 --threads 1)

@test "a sweep of 12 trials finishes from one command, in jobs that run side by side" {
  rig_tasks 'until (($(wc -l <calls) >= 3)); do sleep 0.1; done'
  succeeds rigged/sweep -o out --scheduler auto --param lr=1e-3..1:log --trials 12 --wait --json -- train "${RECIPE[@]}"
  holds ".scheduler == \"$SCHEDULER\" and .status == 0 and (.jobs | length == 1) and .best.value > 0"
  holds '[.trials[] | select(.state == "finished").params.lr] | unique | length == 12'
  [ "$(sort calls | xargs)" = "$(echo trial-00{01..12})" ]
  for task in 1 2 3; do events_are "out/jobs/1/task-$task" '1 started 1 finished'; done
  queue_is_empty
}

@test "3 rounds of 2 parts finish from one command that does not wait, with the weights that they have here" {
  convoy submit --scheduler local --parts 2 --rounds 3 -- train "${RECIPE[@]}" -o whole
  succeeds convoy submit --parts 2 --rounds 3 -- train "${RECIPE[@]}" -o "$ODD_NAME"
  [[ $output =~ ^[0-9]+$ ]]
  eventually queue_is_empty
  same_weights whole "$ODD_NAME"
}

@test "the part of a job that is killed is retried alone, by the other" {
  convoy submit --scheduler local --parts 2 --rounds 3 -- train "${RECIPE[@]}" -o whole
  rig_tasks '[[ $task == *2/part-0002 ]] && mkdir killed && kill -KILL $PPID $$'
  succeeds rigged/submit --parts 2 --rounds 3 --wait -- train "${RECIPE[@]}" -o out
  [ "$(sort calls | uniq -d)" = round-0002/part-0002 ]
  same_weights whole out
}

@test "trials that outlast the walltime go on in successors, on two ranks each" {
  search=(--param lr=0.01 --param lr=0.1 -- train "${RECIPE[@]}")
  convoy sweep -o whole "${search[@]}"
  rig_tasks '[[ $(convoy inspect "out/$task" --json 2>&1) == *step* ]] || exec "$train" "$@" --time-limit 0.001s'
  succeeds rigged/sweep -o out --scheduler auto --ranks-per-node 2 --wait --json "${search[@]}"
  holds '.jobs | length >= 2'
  grep '2 ranks of 1 thread' out/trial-0002/train.log
  same_sweeps whole out
}

@test "a sweep whose array is cancelled resumes with no trial lost" {
  search=(--param lr=0.01..0.1:4 -- train "${RECIPE[@]}")
  convoy sweep -o whole "${search[@]}"
  rig_tasks '[[ $task > trial-0002 && ! -e mended ]] && exec sleep 100'
  succeeds rigged/sweep -o out --scheduler auto --parallel 2 "${search[@]}"
  eventually grep -qs trial-0004 calls
  cancel "$output"
  eventually queue_is_empty
  touch mended
  succeeds rigged/sweep -o out --resume --scheduler auto --wait
  [ "$(sort calls | uniq -d | xargs)" = 'trial-0003 trial-0004' ]
  same_sweeps whole out
}
