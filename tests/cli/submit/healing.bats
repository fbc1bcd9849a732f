#!/usr/bin/env bats
# Jobs that are cancelled, requeued or killed, behind a mock PBS. tests/schedulers has the real Grid Engine and Slurm.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; jobs expand what is in single quotes

load ../helpers/fixtures
load ../helpers/batch

ENDLESS=(-- train "${TINY_RUN[@]}" --steps 1000000000 --keep 0 -o out)
# For rig_train and rig_tasks: tells a rank from the others, and counts the times that train has started.
COUNT='rank=${OMPI_COMM_WORLD_RANK:-0}; echo >>starts.$rank; starts=$(wc -l <starts.$rank)'

teardown() {
  end_mock_jobs
}

patient_pbs() {
  mock_pbs "$1"
  echo 60 >"$spool/kill-delay"
}

@test "a cancelled job of two ranks saves, and ends its chain" {
  patient_pbs pbspro
  succeeds convoy submit --ranks-per-node 2 "${ENDLESS[@]}"
  saves_on out qdel 1.server
  eventually test -e "$spool/1.server/ended" -a -e "$spool/2.server/ended"
  events_are out/jobs/1 '1 started 1 cancelled'
}

@test "a cancelled job of two ranks saves its part, and its trial" {
  patient_pbs torque
  endless=(train "${TINY_RUN[@]}" --val val --steps 1000000000 --keep 0)
  succeeds convoy submit --parts 1 --rounds 1 --ranks-per-node 2 -- "${endless[@]}" -o out
  saves_on out/round-0001/part-0001 qdel "$output"
  succeeds convoy sweep --scheduler auto --ranks-per-node 2 --param seed=1 -o search -- "${endless[@]}"
  saves_on search/trial-0001 qdel "$output"
}

@test "work's ranks save when its whole process group gets SIGTERM" {
  rig_tasks 'exit 1'
  exits 1 rigged/submit --scheduler local --parts 1 --rounds 1 -- train "${TINY_RUN[@]}" --steps 1000000000 -o out
  rm -r out/round-0001
  start_job out/round-0001 setsid convoy work out --threads 1 --launcher={mpirun,--oversubscribe,-np,2}
  saves_on out/round-0001/part-0001 kill -TERM -- "-$job"
}

@test "the example scripts for PBS save when they are cancelled" {
  for flavour in pbspro torque; do
    patient_pbs "$flavour"
    [[ $flavour == torque ]] && nodes=nodes=1:ppn=1 || nodes=select=1:ncpus=1:mpiprocs=1:ompthreads=1
    succeeds qsub -l "$nodes" -v "DATA=rows,MODEL=linear,RUN=$flavour,EPOCHS=100000000" "$REPO/scripts/jobs/$flavour.sh"
    saves_on "$flavour" qdel 1.server
  done
}

@test "a chain goes on after a killed rank and a lost node, to the unbroken run's weights" {
  mock_pbs pbspro
  recipe=(train "${TINY_RUN[@]}" --steps 3)
  convoy "${recipe[@]}" -o whole
  rig_train "$COUNT"'
    ((starts != 2 || rank != 1)) || kill -KILL $$
    ((starts != 3 || rank != 1)) || '"$LOSE_NODE"'
    ((starts != 1)) || exec '"$ONE_STEP"'
    exec "$train" "$@"'
  succeeds rigged/submit --ranks-per-node 2 -- "${recipe[@]}" -o out
  eventually grep -qs finished out/jobs/1/history
  events_are out/jobs/1 '1 started 1 stopped 2 started 2 died 3 started 4 started 4 finished'
  same_weights whole out
}

@test "a silent rank is a death and divergence is a failure, though both give status 1" {
  mock_pbs torque
  rig_train "$COUNT"'
    ((starts != 1 || rank != 1)) || { until [[ -e out/resume.safetensors ]]; do sleep 0.05; done; kill -STOP $$; } &
    exec "$train" "$@" $( ((starts == 1)) && echo --timeout 2s || echo --optimizer sgd --lr 1e38 -o "diverges")'
  exits 1 rigged/submit --ranks-per-node 2 --wait "${ENDLESS[@]}"
  events_are out/jobs/1 '1 started 1 died 2 started 2 failed'
  grep -x '1 1.server died 1' out/jobs/1/history
  grep 'not finite' out/jobs/1/2.server.log
}

@test "--retries bounds the deaths in a row without progress, and progress begins the count anew" {
  mock_pbs pbspro
  rig_train 'kill -KILL $$'
  exits 1 rigged/submit --wait "${ENDLESS[@]}"
  says '4 jobs in a row died without progress'

  rig_train "$COUNT; ((starts != 2)) || $ONE_STEP; $LOSE_NODE"
  exits 1 rigged/submit --retries 1 --wait "${ENDLESS[@]}"
  events_are out/jobs/2 '1 started 2 started 3 started 4 started 5 exhausted'
}

@test "a job that is lost in its setup has a successor, as often as --retries allows" {
  mock_pbs pbspro
  succeeds convoy submit --setup "! mkdir lost 2>/dev/null || $LOSE_NODE" -- train "${TINY_RUN[@]}" --steps 2 -o once
  eventually grep -qs finished once/jobs/1/history
  events_are once/jobs/1 '1 preparing 2 preparing 2 started 2 finished'
  exits 1 convoy submit --retries 1 --setup "$LOSE_NODE" --wait "${ENDLESS[@]}"
  events_are out/jobs/1 '1 preparing 2 preparing 3 exhausted'
}

@test "a job of a sweep whose launcher has lost a node has a successor" {
  mock_pbs pbspro
  mkdir launcher
  # As Open MPI's does without one of its hosts, this fails in the first job, and train says nothing.
  printf '#!/bin/bash\n[[ $PBS_JOBID != 1.* ]] || exit 1\nexec %q "$@"\n' "$(command -v mpirun)" >launcher/mpirun
  chmod +x launcher/mpirun
  PATH=$PWD/launcher:$PATH succeeds convoy sweep --scheduler auto --ranks-per-node 2 --param seed=1 -o out -- \
    train "${TINY_RUN[@]}" --val val --epochs 1
  eventually grep -qs 'finished\|failed' out/jobs/1/task-1/history
  events_are out/jobs/1/task-1 '1 started 1 died 2 started 2 finished'
}

@test "under Slurm, a signal that squeue cannot explain leaves the decision to the successor" {
  convoy submit --scheduler slurm --print "${ENDLESS[@]}" | sed -n '/^restarts=/,/^queue_successor/p' | sed '$d' >functions
  mkdir bin
  printf '#!/bin/sh\nexit 1\n' >bin/squeue
  printf '#!/bin/sh\necho " CANCELLED+ "\n' >bin/sacct
  chmod +x bin/*
  PATH=$PWD/bin:$PATH job_id=7 succeeds bash -c 'source functions; meaning_of TERM; meaning_of USR2; was_cancelled 7'
  [[ $output == $'died\ncancelled' ]]
}

@test "where compute nodes cannot submit, --wait replaces a job that is lost" {
  mock_pbs torque
  touch "$spool/login-only"
  rig_train "$COUNT; ((starts > 1)) || $LOSE_NODE"'; exec "$train" "$@"'
  succeeds rigged/submit --wait -- train "${TINY_RUN[@]}" --steps 2 -o out
  events_are out/jobs/1 '1 started 2 started 2 finished'
}

@test "after a requeue, a chain that was queued ahead still gets its successors" {
  patient_pbs pbspro
  rig_train "$COUNT; ((starts > 1)) || exec sleep 600; exec $ONE_STEP"
  succeeds rigged/submit --queue-ahead --max-jobs 3 -- train "${TINY_RUN[@]}" --steps 2 -o out
  eventually test -e starts.0
  qrerun 1.server
  eventually grep -qs finished out/jobs/1/history
  events_are out/jobs/1 '1 started 1 cancelled 1 started 1 stopped 2 started 2 finished'
  [ "$(xargs <out/jobs/1/ids)" = '1.server 4.server' ]
}

@test "a part that is killed again and again goes on while it makes progress" {
  recipe=(--scheduler local --parts 1 --rounds 1 -- train "${TINY_RUN[@]}" --steps 6)
  convoy submit "${recipe[@]}" -o whole
  rig_tasks "$ONE_STEP && exit; kill -KILL \$\$"
  succeeds rigged/submit "${recipe[@]}" -o out
  [ "$(wc -l <calls)" = 6 ]
  same_weights whole out
}

@test "a job of a sweep whose work is killed has a successor" {
  mock_pbs pbspro
  rig_tasks 'mkdir killed 2>/dev/null && kill -KILL $PPID $$'
  succeeds rigged/sweep --scheduler auto --param seed=1 -o out -- train "${TINY_RUN[@]}" --val val --epochs 1
  eventually grep -qs finished out/jobs/1/task-1/history
  events_are out/jobs/1/task-1 '1 started 1 died 2 started 2 finished'
}

@test "signals that arrive during wide matrix products do no harm" {
  recipe=(train --data rows --model 'mlp:2000,2000' --threads 1 --steps 1000 --keep 0 -o out)
  MALLOC_PERTURB_=165 start_job out convoy "${recipe[@]}"
  while kill -USR1 "$job" 2>/dev/null; do nap 2; done
  wait "$job" || ended=$?
  [ "$ended" = 75 ]
}
