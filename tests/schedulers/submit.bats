#!/usr/bin/env bats
# `convoy submit` under a real scheduler.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; jobs expand what is in single quotes

load queue

ENDLESS=(-- train "${TINY_RUN[@]}" --steps 1000000000 -o out)

@test "a run of three walltimes finishes from one submit, with the unbroken run's hash" {
  walltime=8
  recipe=(--data images --model resnet20 --batch-size 48 --bn-group 24 --augment hflip --keep 0)
  # Two ranks need at least half of the processor time, however busy the machine is.
  TIMEFORMAT=%U
  seconds=$({ time convoy train "${recipe[@]}" --steps 100 --threads 1 -q -o probe >/dev/null; } 2>&1)
  steps=$(jq -n "100 * 2 * 3 * $walltime / $seconds | ceil")
  export OMPI_MCA_mpi_yield_when_idle=1
  succeeds mpirun -np 2 --oversubscribe --bind-to none convoy train "${recipe[@]}" --steps "$steps" --threads 1 -o whole

  succeeds convoy submit --ranks-per-node 2 --walltime "${walltime}s" --wait --json \
    --setup 'export OMPI_MCA_mpi_yield_when_idle=1' -- train "${recipe[@]}" --steps "$steps" -o out
  cat out/jobs/1/history
  holds ".scheduler == \"$SCHEDULER\" and .status == 0 and (.jobs | length >= 3)"
  echo "# $steps steps in $(wc -l <out/jobs/1/ids) jobs, weights $(hash_of out)" >&3
  same_weights whole out
  queue_is_empty
}

@test "a rank gets its cores" {
  # The rigs turn mpirun's binding off, which a site does not.
  succeeds convoy submit --ranks-per-node 2 --cpus 2 --memory 64M --setup 'unset OMPI_MCA_hwloc_base_binding_policy' \
    --wait -- train "${TINY_RUN[@]}" --steps 2 -o out
  cat "out/jobs/1/$output.log"
  grep '2 ranks of 2 threads each' "out/jobs/1/$output.log"
}

@test "other tools run, and --wait has their status" {
  succeeds convoy submit --ranks-per-node 3 --wait -- allreduce-bench -b 8 -e 8 -n 1 -w 0 --json
  jq -e '.ranks == 3' "convoy-jobs/1/$output.log"
  exits 1 convoy submit --wait -- inspect absent
  says 'failed with status 1'
}

@test "a job that the scheduler refuses leaves nothing" {
  refuses 1 'refused the job' convoy submit --queue none "${ENDLESS[@]}"
}

@test "no job follows a failure, and those queued ahead are dropped" {
  rig_train "$ONE_STEP; until [[ \$(wc -l <out/jobs/1/ids) == 3 ]]; do sleep 0.1; done; exit 1"
  exits 1 rigged/submit --queue-ahead --max-jobs 3 --wait "${ENDLESS[@]}"
  events_are out/jobs/1 '1 started 1 failed'
  lists out/jobs/1 job.sh ids history "$output.log"
}

@test "cancelling the job ends the chain" {
  { eventually test -e out/resume.safetensors && cancel "$(<out/jobs/1/ids)"; } 3>&- &
  exits 1 convoy submit --wait "${ENDLESS[@]}"
  says 'was cancelled or killed'
  queue_is_empty
  [ "$(wc -l <out/jobs/1/ids)" = 1 ]
}

@test "a job that is killed at its walltime has a successor, and one that saved nothing ends the chain" {
  # Slurm rounds the walltime up to a minute, and looks at it twice a minute, so this job is ended sooner by hand.
  rig_train "[[ -e out/resume.safetensors ]] || $ONE_STEP
    if [[ -n \${SLURM_JOB_ID:-} ]]; then sleep 6; scancel \$SLURM_JOB_ID; fi
    exec sleep 600"
  exits 1 rigged/submit --walltime 6s --wait "${ENDLESS[@]}"
  says 'saved no progress'
  events_are out/jobs/1 '1 started 1 overran 2 started 2 overran 3 stuck'
}

@test "odd paths reach every job of a chain unchanged" {
  rig_train "exec $ONE_STEP"
  submit=$PWD/rigged/submit
  mkdir "$ODD_NAME"
  mv rows "$ODD_NAME/in $ODD_NAME"
  cd "$ODD_NAME"
  succeeds "$submit" --ranks-per-node 2 --wait -- train --data "in $ODD_NAME" --model linear --steps 2 -o "$ODD_NAME"
  events_are "$ODD_NAME/jobs/1" '1 started 1 stopped 2 started 2 finished'
  [ -z "$(find "$BATS_TEST_TMPDIR" -name ran)" ]
}

@test "--wait does not wait for a job that Grid Engine holds in its error state" {
  [[ $SCHEDULER == sge ]] || skip "only Grid Engine has that state"
  fails 1 'cannot start job' timeout 120 convoy submit -q --directive='-wd /absent' --wait -- inspect rows
}
