#!/usr/bin/env bats
# Sums between the ranks of one host.
# shellcheck disable=SC2016  # inner shells expand them

load ../helpers/fixtures
load ../helpers/live_ranks

BENCH=(convoy allreduce-bench -b 4 -e 4M -f 31 -n 2 -w 0 --json)
# Leaves each rank's calls in calls.PID, and passes further options to strace.
TRACED=(strace -ff -o calls -y -e 'trace=memfd_create,fallocate')

sums_are_right() {
  holds '(.results | length) == 5 and all(.results[]; .wrong == 0)'
}

# ranks_with_memory COUNT
ranks_with_memory() {
  [[ $(grep -l 'fallocate(.*memfd:convoy.* = 0$' calls.* | wc -l) -eq $1 ]]
}

@test "the ranks of one host share memory, unless told not to" {
  need_strace
  CONVOY_SHARED_MEMORY=0 succeeds mpi 3 "${TRACED[@]}" "${BENCH[@]}"
  sums_are_right
  holds '.link == "MPI"'
  ranks_with_memory 0
  succeeds mpi 3 "${BENCH[@]}" --algorithm mpi
  sums_are_right
  holds '.link == "MPI"'
  succeeds mpi 3 "${TRACED[@]}" "${BENCH[@]}"
  sums_are_right
  holds '.link == "shared memory"'
  ranks_with_memory 3
}

@test "if any one rank cannot have the memory, all sum through MPI" {
  need_strace
  for call in memfd_create fallocate; do
    rm -f calls.*
    succeeds mpi 1 "${TRACED[@]}" -e "inject=$call:error=ENOMEM" "${BENCH[@]}" : -np 2 "${BENCH[@]}"
    sums_are_right
    grep INJECTED calls.*
  done
  rm calls.*
  succeeds mpi 2 "${BENCH[@]}" : -np 1 "${TRACED[@]}" -e inject=fallocate:error=ENOSPC "${BENCH[@]}"
  sums_are_right
  grep INJECTED calls.*
  succeeds mpi 2 "${BENCH[@]}" : -np 1 env CONVOY_SHARED_MEMORY=0 "${BENCH[@]}"
  sums_are_right
}

@test "sums need no room in /dev/shm" {
  need_namespaces
  export -f mpi
  # Open MPI's own shared memory moves out of the way.
  OMPI_MCA_btl_vader_backing_directory=$PWD succeeds unshare --mount bash -c \
    'mount -t tmpfs -o size=4k,ro none /dev/shm && mpi 3 "$@"' bash "${BENCH[@]}"
  sums_are_right
}

@test "hosts that run on one kernel are still different hosts" {
  need_strace
  need_namespaces
  succeeds on_hosts 2 none mpirun -np 2 "${TRACED[@]}" "${BENCH[@]}"
  sums_are_right
  ranks_with_memory 0
}

@test "the memory has no file that a killed job could leave behind" {
  start_ranks 2 convoy train --data rows --model linear --steps 1000000000 --keep 0 -o out
  soon test -e out/resume.safetensors
  for file in pid.*; do
    grep -E ' rw-s .*[/:]convoy[^/]*$' "/proc/$(<"$file")/maps" >shared
    grep -q '/memfd:convoy (deleted)$' shared
    [[ $(grep -vc '/memfd:convoy (deleted)$' shared) -eq 0 ]]
  done
}
