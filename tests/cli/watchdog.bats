#!/usr/bin/env bats
# Ranks that freeze or stall, under a real mpirun.

load fixtures

ENDLESS=(convoy train --data rows --model linear --steps 1000000000 --keep 0 --timeout 3s -o out)

teardown() {
  if [[ -n ${job:-} ]]; then
    signal_ranks KILL pid.* || true
    stop_job TERM
  fi
}

# start_ranks RANKS COMMAND...: in the background. Each rank leaves its process id in pid.RANK.
start_ranks() {
  # shellcheck disable=SC2016  # each rank's shell expands them
  mpi "$1" sh -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK"; exec "$@"' sh "${@:2}" >/dev/null 2>log 3>&- &
  job=$!
}

# soon COMMAND...: waits until it succeeds.
soon() {
  for _ in {1..600}; do
    if "$@"; then return; fi
    sleep 0.05
  done
  return 1
}

start_training() {
  start_ranks "$1" "${ENDLESS[@]}"
  soon test -e out/resume.safetensors
  sleep 1 # for heartbeats from the training loop
}

# signal_ranks SIGNAL PID_FILE...
signal_ranks() {
  cat "${@:2}" | xargs kill -s "$1"
}

ranks_are_gone() {
  ! ps -o stat= -p "$(cat pid.* | paste -sd,)" | grep -qv Z
}

# job_ends STATUS: and leaves no rank behind. Its messages are in $stderr.
job_ends() {
  local ended=0
  wait "$job" || ended=$?
  stderr=$(grep -v 'epoch [0-9]' log)
  echo "status $ended: $stderr"
  soon ranks_are_gone
  job=
  [[ $ended -eq $1 ]]
}

@test "a frozen rank is named once, and the run can be resumed" {
  start_training 3
  signal_ranks STOP pid.2
  job_ends 1
  says 'silent|no progress|waited'
  says "^train: rank 2 on $(hostname) has been silent for 3.0s; it was last (training at|saving after) step [1-9]"
  exits 75 "${ENDLESS[@]}" --resume --time-limit 1s
}

@test "a frozen rank 0 is named once" {
  start_training 3
  signal_ranks STOP pid.0
  job_ends 1
  says 'silent|no progress|waited'
  says '^train: rank 0 on .* has been silent for 3.0s'
}

@test "a rank that is stuck on a file is named" {
  mkfifo stuck.txtpb
  start_ranks 3 convoy train --data rows --model stuck.txtpb --timeout 3s -o out
  job_ends 1
  says 'silent|no progress|waited'
  says '^train: rank 0 on .* has made no progress for 3.0s, preparing to train'
}

@test "a rank that keeps the others waiting while it makes progress is left alone" {
  mkfifo slow.txtpb
  start_ranks 2 convoy train --data images --model slow.txtpb --steps 2 --timeout 3s -o out
  # shellcheck disable=SC2016  # the inner shell expands it
  timeout 60 sh -c '{ for _ in $(seq 25); do echo "#"; sleep 0.2; done; cat every-layer.txtpb; } >slow.txtpb'
  job_ends 0
}

@test "a job that was suspended for longer than the timeout goes on" {
  start_training 2
  signal_ranks STOP pid.*
  sleep 5
  signal_ranks CONT pid.*
  sleep 1
  signal_ranks USR1 pid.0
  job_ends 75
}

@test "a start that hangs names the stage and the setting to check" {
  # shellcheck disable=SC2016  # each rank's shell expands it
  start_ranks 2 sh -c '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exec sleep 100; exec "$@"' sh "${ENDLESS[@]}"
  job_ends 1
  says '^train: rank 0 on .* is still starting MPI after 10.0s'
  says 'hint: .*btl_tcp_if_include'
}

@test "--timeout is checked, and not recorded" {
  refuses 2 '--timeout "soon" is not a duration' convoy train --data rows --model linear --timeout soon -o out
  refuses 2 'at least 1s' convoy train --data rows --model linear --timeout 0.1s -o out
  succeeds convoy train --data rows --model linear --epochs 1 --timeout 1m -o out
  exits 1 grep timeout out/config.toml
}
