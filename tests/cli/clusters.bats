#!/usr/bin/env bats
# Jobs that were started wrongly: by another MPI's launcher, on too few or too many cores, or on too few nodes.
# shellcheck disable=SC2154  # `run` sets stderr

load fixtures

TRAIN=(convoy train --data rows --model linear --steps 1 -q -o out --force)

# Sets $cpus to two processors that this test may use, such as "0,1", and keeps the test to them.
use_two_cores() {
  cpus=$("$CONVOY_PYTHON" -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
  [[ $cpus == *,* ]] || skip 'needs two cores'
  if grep -qs '^[0-9]' /sys/fs/cgroup/{cpu.max,cpu/cpu.cfs_quota_us}; then skip 'the processor time has a quota'; fi
  taskset -pc "$cpus" "$BASHPID" >/dev/null
}

# As above, where mpirun binds a lone rank to one of them.
use_binding_mpirun() {
  use_two_cores
  [[ $(mpi 1 nproc) -eq 1 ]] || skip 'mpirun does not bind a rank to one processor here'
}

# launch_three COUNT_VARIABLE RANK_VARIABLE COMMAND...: as another launcher would. All three must exit with 1.
launch_three() {
  local rank process processes=()
  for rank in 0 1 2; do
    timeout 60 env "$1=3" "$2=$rank" "${@:3}" &
    processes+=($!)
  done
  for process in "${processes[@]}"; do
    wait "$process"
    [[ $? -eq 1 ]] || return 99
  done
  return 1
}

@test "the processes of another MPI's launcher all fail, and one says why" {
  refuses 1 "MPICH's or Intel MPI's, started 3 ranks \(PMI_SIZE\), but MPI sees 1" \
    launch_three PMI_SIZE PMI_RANK "${TRAIN[@]}"
  says 'hint: use the mpirun of Open MPI'
}

@test "srun without PMIx is refused before MPI starts" {
  export SLURM_JOBID=7 SLURM_STEP_ID=0 SLURM_STEPID=0 SLURM_NODELIST=localhost
  refuses 1 'srun started 3 ranks \(SLURM_STEP_NUM_TASKS\)' \
    launch_three SLURM_STEP_NUM_TASKS SLURM_PROCID convoy eval run --data val
  says 'srun --mpi=pmix'
  [[ $(wc -l <<<"$stderr") -eq 2 ]]
}

@test "one process in a batch shell on one node draws no warning" {
  succeeds env SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_JOB_NUM_NODES=1 "${TRAIN[@]}"
  says_nothing
}

@test "a rank that mpirun pins draws a warning, and the flag in it frees the cores" {
  use_binding_mpirun
  succeeds mpi 1 "${TRAIN[@]}"
  says "^train: warning: cores are idle on .*1 rank to 1 of the job's 2 cores; .*--bind-to none"
  succeeds mpi 1 bash -c '"$@"; exit' wrapper convoy eval run --data val
  says '^eval: warning: cores are idle'
  succeeds mpi 1 --bind-to none "${TRAIN[@]}"
  says_nothing
}

@test "cores that are left idle on purpose draw no warning" {
  use_binding_mpirun
  succeeds mpi 1 "${TRAIN[@]}" --threads 1
  says_nothing
  succeeds taskset -c "${cpus#*,}" "${TRAIN[@]}"
  says_nothing
  succeeds taskset -c "${cpus%,*}" timeout 60 mpirun -np 1 "${TRAIN[@]}"
  says_nothing
  succeeds mpi 1 taskset -c "${cpus#*,}" "${TRAIN[@]}"
  says_nothing
  succeeds mpi 1 --map-by slot:PE=1 "${TRAIN[@]}"
  says_nothing
  hostname >nodes
  PBS_NODEFILE=nodes succeeds mpi 1 "${TRAIN[@]}"
  says_nothing
}

@test "oversubscribed cores draw one warning, with the numbers and the cure" {
  use_two_cores
  succeeds mpi 2 --bind-to none "${TRAIN[@]}"
  says_nothing
  succeeds mpi 3 --bind-to none "${TRAIN[@]}"
  says 'warning: cores are oversubscribed on .*3 threads in 3 ranks take turns on 2 cores.*at most 2 ranks'
  succeeds "${TRAIN[@]}" --threads 5
  says '5 threads in 1 rank take turns on 2 cores.*--threads 2'
}

@test "threads that crowd on a pinned rank's core draw the flag that frees them" {
  use_binding_mpirun
  succeeds mpi 1 "${TRAIN[@]}" --threads 2
  says '2 threads in 1 rank take turns on 1 core.*--bind-to none'
}

@test "each scheduler's unused nodes draw one warning, with the launcher line" {
  printf '%s\n' a a b b c c >'pbs nodes'
  PBS_NODEFILE='pbs nodes' succeeds "${TRAIN[@]}"
  says 'warning: nodes are unused: PBS gave the job 3 nodes .*one process.*mpirun --hostfile "[$]PBS_NODEFILE" --map-by'
  printf '%s 4 all.q UNDEFINED\n' a b >hosts
  PE_HOSTFILE=hosts succeeds convoy eval run --data val
  says 'Grid Engine gave the job 2 nodes .*mpirun --map-by ppr:1:node --bind-to none convoy eval'
  succeeds mpi 2 env SLURM_JOB_NUM_NODES=2 "${TRAIN[@]}"
  says 'Slurm gave the job 2 nodes .*its ranks are on 1'
}

@test "a node file that cannot be read stops nothing" {
  mkfifo pipe
  for file in absent pipe rows; do
    PBS_NODEFILE=$file succeeds timeout 60 "${TRAIN[@]}"
    says_nothing
  done
}
