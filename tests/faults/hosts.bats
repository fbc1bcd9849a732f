#!/usr/bin/env bats
# One rank on each of three hosts, which are network namespaces.
# shellcheck disable=SC2016  # the shells inside the rig expand them
# shellcheck disable=SC2154  # start_ranks sets job

load ../cli/helpers/fixtures
load ../cli/helpers/live_ranks

ENDLESS=(convoy train --data rows --model linear --batch-size 3 --steps 1000000000 --threads 1 --keep 0 -q -o out)
VERDICT='silent|no progress|waited|no other host'

# Runs inside the rig. Exits with the job's status, or with 99 if a rank outlives it.
train_and_suffer() {
  start_ranks 3 "${@:2}" --timeout 5s
  soon test -e out/resume.safetensors
  sleep 1 # for heartbeats from the training loop
  eval "$1"
  local ended=0
  wait "$job" || ended=$?
  cat log >&2
  soon ranks_are_gone || return 99
  return "$ended"
}

# ends_after STATUS FAULT: the commands in FAULT end the job with that status, and its run can be resumed.
ends_after() {
  need_namespaces
  export -f train_and_suffer mpi start_ranks soon signal_ranks ranks_are_gone
  exits "$1" on_hosts 3 none bash -c 'train_and_suffer "$@"' - "$2" "${ENDLESS[@]}"
  local resumed=0
  "${ENDLESS[@]}" --resume --time-limit 0.001s --json >resumed.json || resumed=$?
  ((resumed == 75))
  jq -e '.steps > 34' resumed.json
}

@test "a frozen rank is named with its host" {
  ends_after 1 'signal_ranks STOP pid.2'
  says "$VERDICT"
  says '^train: rank 2 on host3 has been silent for 3.7s; it was last (training at|saving after) step [1-9]'
}

@test "a frozen rank 0 is named by another host" {
  ends_after 1 'signal_ranks STOP pid.0'
  says "$VERDICT"
  says '^train: rank 0 on host1 has been silent for 4.0s'
}

@test "a frozen rank 0 is named even if its first deputy has frozen too" {
  ends_after 1 'signal_ranks STOP pid.0 pid.1'
  says '^train: rank 0 on host1 has been silent for 4.3s'
}

@test "a killed rank is named with its host" {
  ends_after 137 'signal_ranks KILL pid.1'
  says 'rank 1 .* on node host2 exited on signal 9'
}

@test "a pulled cable is named, and neither mpirun nor the rank beyond it stays behind" {
  ends_after 137 'ip -n host3 link set eth0 down'
  says "$VERDICT"
  says '^train: rank 2 on host3 has been silent'
}

@test "a pulled cable on rank 0's host is not blamed on the others" {
  ends_after 137 'ip -n host1 link set eth0 down'
  says "$VERDICT"
  says '^train: rank 0 on host1 has heard from no other host'
}

@test "a cable that is soon back costs nothing" {
  ends_after 75 'ip -n host3 link set eth0 down; sleep 1; ip -n host3 link set eth0 up; sleep 6; signal_ranks USR1 pid.0'
}

@test "time for which all hosts' ranks are suspended does not count" {
  ends_after 75 'signal_ranks STOP pid.*; sleep 8; signal_ranks CONT pid.*; sleep 2; signal_ranks USR1 pid.0'
}

@test "a start on a dead interface names the stage and the setting to check, and writes nothing" {
  need_namespaces
  # Each host gets a second interface, whose cable leads nowhere.
  refuses 1 'rank 0 on host1 is still in its first exchange with the other ranks after 10.0s' on_hosts 3 none bash -ec '
    for i in 1 2 3; do
      ip -n "host$i" link add eth1 type veth peer name nowhere
      ip -n "host$i" address add "10.78.0.$i/24" dev eth1
      ip -n "host$i" link set eth1 up
      ip -n "host$i" link set nowhere up
      for j in 1 2 3; do ip -n "host$i" neighbour add "10.78.0.$j" lladdr "02:00:00:00:00:0$j" dev eth1; done
    done
    timeout --kill-after 5 60 mpirun -np 3 --mca oob_tcp_if_include eth0 --mca btl_tcp_if_include eth1 "$@"
  ' - "${ENDLESS[@]}" --timeout 5s
  says 'hint: .*btl_tcp_if_include'
}
