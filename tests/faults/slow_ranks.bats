#!/usr/bin/env bats
# Which ranks are called slow, and one that never ends. These need a machine that is otherwise idle.

load ../cli/helpers/fixtures
load ../cli/helpers/live_ranks

ENDLESS=(convoy train --data images --model every-layer.txtpb --device reference --steps 1000000000 --threads 1
  --timeout 5s -q -o out)

# allowed_core N: from 0.
allowed_core() {
  "$CONVOY_PYTHON" -c "import os; print(sorted(os.sched_getaffinity(0))[$1])"
}

# none_is_slow RANKS COMMAND...: in twice the time that a warning takes.
none_is_slow() {
  start_ranks "$@"
  soon test -e out/resume.safetensors
  sleep 12
  signal_ranks USR1 pid.0
  job_ends 75
  exits 1 grep 'steadily slow' log
}

@test "a rank whose core other programs use is named" {
  (($(nproc) > 1)) || skip "this needs two cores"
  cores=("$(allowed_core 0)" "$(allowed_core 1)")
  for _ in {1..7}; do
    timeout 40 taskset -c "${cores[1]}" sh -c 'until [ -e enough ]; do :; done' 3>&- &
  done
  # Its steps must outlast the system's time slices.
  echo 'layer { conv { channels: 16 kernel: 3 } } layer { conv { channels: 16 kernel: 3 } }
    layer { flatten {} } layer { dense {} }' >every-layer.txtpb
  # shellcheck disable=SC2016  # each rank's shell expands them
  start_ranks 2 bash -c 'exec taskset -c "${@:1 + OMPI_COMM_WORLD_RANK:1}" "${@:3}"' - "${cores[@]}" "${ENDLESS[@]}"
  soon grep -q 'steadily slow' log
  touch enough
  signal_ranks USR1 pid.0
  job_ends 75
  says '^train: warning: rank 1 on .* is steadily slow'
}

@test "a rank that has samples while the others have none is not slow" {
  none_is_slow 3 "${ENDLESS[@]}" --batch-size 1
}

@test "a rank with twice the others' samples is not slow" {
  none_is_slow 2 "${ENDLESS[@]}" --batch-size 3
}

@test "rank 0 is not slow for saving after every step" {
  none_is_slow 2 "${ENDLESS[@]}" --checkpoint-every 0.001s
}

@test "uneven shares of micro-batches make no rank slow" {
  none_is_slow 2 "${ENDLESS[@]}" --micro-batch 18
}

@test "ranks that share a core evenly are not slow" {
  none_is_slow 4 taskset -c "$(allowed_core 0)" "${ENDLESS[@]}"
}

@test "a job that hangs after its last save is ended, and its results are not lost" {
  train=(convoy train --data rows --model linear --resume --timeout 5s --json -q -o out)
  # The results go to a pipe that is full, and that nobody reads.
  mkfifo results
  exec 5<>results
  dd if=/dev/zero of=results oflag=nonblock status=none || true
  fails 1 'rank 0 on .* is still shutting down after 10.0s' mpi 2 sh -c 'exec "$@" >results' - "${train[@]}"
  succeeds "${train[@]}"
  holds '.finished and .ranks == 2'
}
