#!/usr/bin/env bats
# Ranks that die, freeze, stall or lag, under a real mpirun.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures
load ../helpers/live_ranks

ENDLESS=(convoy train --data rows --model linear --steps 1000000000 --keep 0 --timeout 3s -o out)

start_training() {
  start_ranks "$1" "${ENDLESS[@]}"
  soon test -e out/resume.safetensors
  sleep 1 # for heartbeats from the training loop
}

@test "a frozen rank is named once, and the run can be resumed" {
  start_training 3
  signal_ranks STOP pid.2
  job_ends 1
  says 'silent|no progress|waited'
  says "^train: rank 2 on $(hostname) has been silent for 2.2s; it was last (training at|saving after) step [1-9]"
  exits 75 "${ENDLESS[@]}" --resume --time-limit 1s
}

@test "a frozen rank 0 is named once" {
  start_training 3
  signal_ranks STOP pid.0
  job_ends 1
  says 'silent|no progress|waited'
  says '^train: rank 0 on .* has been silent for 2.4s'
}

@test "mpirun names a rank that is killed, and its host" {
  start_training 3
  signal_ranks KILL pid.1
  job_ends 137
  says "rank 1 .* on node $(hostname -s).* exited on signal 9"
  exits 75 "${ENDLESS[@]}" --resume --time-limit 0.001s
}

# bats test_tags=alone
@test "a rank that is steadily slow is named once, and the job goes on" {
  echo 'layer { conv { channels: 32 kernel: 3 } } layer { conv { channels: 32 kernel: 3 } }
    layer { flatten {} } layer { dense {} }' >net.txtpb
  # The reference device is many times slower. At a rate of 0 its rounding does no harm.
  # shellcheck disable=SC2016  # each rank's shell expands them
  start_ranks 2 sh -c '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || set -- "$@" --device reference; exec "$@"' sh \
    convoy train --data images --model net.txtpb --lr 0 --epochs 1000000 --keep 0 --threads 1 --timeout 3s -q -o out
  soon grep -q 'steadily slow' log
  sleep 1
  signal_ranks USR1 pid.0
  job_ends 75
  says 'steadily'
  says "^train: warning: rank 1 on $(hostname) is steadily slow: its part of a step takes [0-9.]+ times as long"
}

@test "a rank that is stuck on a file is named" {
  mkfifo stuck.txtpb
  start_ranks 3 convoy train --data rows --model stuck.txtpb --timeout 3s -o out
  job_ends 1
  says 'silent|no progress|waited'
  says '^train: rank 0 on .* has made no progress for 2.2s, preparing to train'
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

@test "a start that hangs names the stage and the setting to check, at a config file's timeout" {
  echo 'timeout = "11s"' >options.toml
  # shellcheck disable=SC2016  # each rank's shell expands it
  start_ranks 2 sh -c '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exec sleep 100; exec "$@"' sh \
    convoy train --config options.toml --data rows --model linear -o out
  job_ends 1
  says '^train: rank 0 on .* is still starting MPI after 11.0s'
  says 'hint: .*btl_tcp_if_include'
}

@test "under UCX every message is received, so that stdout holds only the result" {
  export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=self,sm
  mpi 2 convoy eval run --data val >/dev/null 2>&1 || skip "this MPI cannot use UCX"
  # The ranks' watchdogs beat at their own times, so one's last heartbeat comes after the other's last look.
  for sync in allreduce average async; do
    exits 75 mpi 3 "${ENDLESS[@]}" --sync "$sync" --time-limit 1s --json --force
    holds '.steps > 0'
    [[ $stderr != *UCX* ]]
  done
}

@test "--timeout is checked, and not recorded" {
  refuses 2 '--timeout "soon" is not a duration' convoy train --data rows --model linear --timeout soon -o out
  refuses 2 'at least 1s' convoy train --data rows --model linear --timeout 0.1s -o out
  succeeds convoy train --data rows --model linear --epochs 1 --timeout 1m -o out
  exits 1 grep timeout out/config.toml
}
