#!/usr/bin/env bats
# The job scripts in scripts/jobs, cut down to the one node that there is.

load queue

# example OPTIONS_OF_SLURM OPTIONS_OF_SGE ARGUMENT...: waits for the job.
# shellcheck disable=SC2086  # the options are several words
example() {
  if [[ $SCHEDULER == slurm ]]; then
    succeeds sbatch --nodes 1 --cpus-per-task 2 --output log $1 "$REPO/scripts/jobs/slurm.sh" "${@:3}"
  else
    succeeds qsub -pe mpi 2 -o log $2 "$REPO/scripts/jobs/gridengine.sh" "${@:3}"
  fi
  eventually queue_is_empty
  cat log
}

@test "the example takes arguments and variables" {
  example --export=ALL,EPOCHS=2 '-v EPOCHS=2' rows linear 'my run'
  grep '1 rank of 2 threads' log
  describes 'my run/model.safetensors' '.provenance | .seed == 0 and .epoch == 2'
}

@test "the example runs as an array" {
  variables=DATA=rows,MODEL=linear,RUN=runs
  example "--array=1-2 --export=ALL,$variables" "-t 1-2 -v $variables"
  lists runs seed-1 seed-2
  describes runs/seed-1/model.safetensors '.provenance.seed == 1'
  describes runs/seed-2/model.safetensors '.provenance.seed == 2'
}

@test "the example saves when it is cancelled" {
  if [[ $SCHEDULER == slurm ]]; then
    succeeds env EPOCHS=100000000 sbatch --parsable --nodes 1 --cpus-per-task 1 "$REPO/scripts/jobs/slurm.sh" rows linear out
  else
    succeeds qsub -terse -pe mpi 1 -v EPOCHS=100000000 "$REPO/scripts/jobs/gridengine.sh" rows linear out
  fi
  # shellcheck disable=SC2154  # `run` sets it
  saves_on out cancel "$output"
}
