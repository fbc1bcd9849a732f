#!/usr/bin/env bats
# The cores that a job takes, and jobs that were started wrongly: by another MPI's launcher, or on too few cores or nodes.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures

TRAIN=(convoy train --data rows --model linear --steps 1 -q -o out --force)
LOUD=(convoy train --data rows --model linear --steps 1 -o out --force)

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

# has_threads COUNT LAUNCHER...: train, started by that, runs so many threads in each rank and gives no warning.
has_threads() {
  succeeds "${@:2}" "${LOUD[@]}"
  says " of $1 threads? each"
  [[ $stderr != *warning* ]]
}

# cpus_of_threads LAUNCHER...: the distinct affinity masks of a training process's threads, a line each.
cpus_of_threads() {
  rm -rf out
  # shellcheck disable=SC2016  # the inner shell expands them
  start_job out/resume.safetensors "$@" sh -c 'echo $$ >pid; exec "$@"' sh \
    convoy train --data rows --model linear --steps 1000000000 --keep 0 -o out
  sed -n 's/^Cpus_allowed_list:\s*//p' /proc/"$(<pid)"/task/*/status | sort -u
  kill -s USR1 "$(<pid)"
  wait "$job" || true
  job=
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

@test "Hydra's -pmi-port, which sets no PMI_SIZE, is known for another MPI's launcher" {
  refuses 1 "Hydra, with -pmi-port, started the ranks \(PMI_PORT\)" launch_three PMI_PORT PMI_ID "${TRAIN[@]}"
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

@test "a rank that mpirun binds unasked takes all the cores" {
  use_binding_mpirun
  has_threads 2 mpi 1
  has_threads 2 mpi 1 --map-by ppr:1:node bash -c '"$@"; exit' wrapper
  has_threads 1 mpi 2
  succeeds mpi 1 convoy eval run --data val --threads 2
  [[ $stderr != *warning* ]]
}

@test "a rank stays within taskset around mpirun, though mpirun binds it elsewhere" {
  use_binding_mpirun
  cpus_of_threads taskset -c "${cpus#*,}" timeout 60 mpirun -np 1 >masks
  [[ $(<masks) == "${cpus#*,}" ]]
}

@test "a binding that someone asked for holds" {
  use_binding_mpirun
  has_threads 1 mpi 1 --bind-to core
  has_threads 1 mpi 1 --map-by slot:PE=1
  has_threads 1 mpi 1 --cpu-set 0
  has_threads 1 mpi 1 taskset -c "${cpus%,*}"
  printf '%s\n' '#!/bin/sh' "exec taskset -c ${cpus%,*} \"\$@\"" >wrapper
  chmod +x wrapper
  has_threads 1 mpi 1 ./wrapper
  mkdir bin && mv wrapper bin/on-path
  PATH=$PWD/bin:$PATH has_threads 1 mpi 1 on-path
  printf '%s\n' '#!/bin/sh' 'taskset -p $$ >/dev/null' 'exec "$@" # with no taskset here' >looker
  chmod +x looker
  has_threads 2 mpi 1 ./looker
  OMPI_MCA_hwloc_base_binding_policy=core has_threads 1 mpi 1
  PRTE_MCA_hwloc_default_binding_policy=core has_threads 1 mpi 1
  mkdir .openmpi
  echo 'hwloc_base_binding_policy = core' >.openmpi/mca-params.conf
  HOME=$PWD has_threads 1 mpi 1
}

@test "a job takes no more cores than its scheduler gave it" {
  use_two_cores
  hostname >nodes
  PBS_NODEFILE=nodes has_threads 1 mpi 1
  has_threads 2 env PBS_NODEFILE=nodes NCPUS=2
  has_threads 1 env SLURM_JOB_NUM_NODES=1 SLURM_CPUS_ON_NODE=1
  echo "$(hostname) 1 all.q UNDEFINED" >hosts
  has_threads 1 env PE_HOSTFILE=hosts
}

@test "OpenMP's binding variables leave a job all its cores" {
  use_two_cores
  for setting in OMP_PROC_BIND=true OMP_PLACES=cores "GOMP_CPU_AFFINITY=$cpus"; do has_threads 2 env "$setting"; done
  has_threads 1 mpi 2 --bind-to none env OMP_PROC_BIND=true
  cpus_of_threads env OMP_PROC_BIND=true >masks
  grep -qw "${cpus#*,}" masks
}

@test "oversubscribed cores draw one warning, with the numbers and the cure" {
  use_two_cores
  succeeds mpi 2 "${TRAIN[@]}"
  says_nothing
  succeeds mpi 3 "${TRAIN[@]}"
  says 'warning: cores are oversubscribed on .*3 threads in 3 ranks take turns on 2 cores.*at most 2 ranks'
  succeeds "${TRAIN[@]}" --threads 5
  says '5 threads in 1 rank take turns on 2 cores.*--threads 2'
}

@test "each scheduler's unused nodes draw one warning, with the launcher line" {
  printf '%s\n' a a b b c c >'pbs nodes'
  PBS_NODEFILE='pbs nodes' succeeds "${TRAIN[@]}"
  says 'warning: nodes are unused: PBS gave the job 3 nodes .*one process.*mpirun --hostfile "[$]PBS_NODEFILE" --map-by'
  printf '%s 4 all.q UNDEFINED\n' a b >hosts
  PE_HOSTFILE=hosts succeeds convoy eval run --data val
  says 'Grid Engine gave the job 2 nodes .*mpirun --map-by ppr:1:node convoy eval'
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
