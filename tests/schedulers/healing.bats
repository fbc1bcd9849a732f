#!/usr/bin/env bats
# Jobs that are cancelled, requeued, preempted or killed, under a real scheduler.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; jobs expand what is in single quotes

load queue

TWO_RANKS=(--ranks-per-node 2 --setup 'export OMPI_MCA_mpi_yield_when_idle=1')
ENDLESS=(train "${TINY_RUN[@]}" --val val --steps 1000000000 --keep 0)
# For rig_train: a rank leaves its process id in pid.RANK.
LEAVE_PID='echo $$ >"pid.$OMPI_COMM_WORLD_RANK"'

# has_started TIMES
has_started() {
  [[ $(grep -sc ' started ' out/jobs/1/history) == "$1" ]]
}

# is_training TIMES: the run has started so many times, and has saved since.
is_training() {
  has_started "$1" && has_saved_beyond out "$(awk '$3 == "started" { step = $4 } END { print step }' out/jobs/1/history)"
}

@test "a run that is requeued once and has a rank killed twice finishes from one submit, with the unbroken run's hash" {
  recipe=(train --data images --model cnn --batch-size 24 --micro-batch 6 --steps 1000 --keep 0 --threads 1)
  convoy "${recipe[@]}" -o whole
  # Until the last job, rank 1 crawls, so that no machine finishes between two blows.
  rig_train "$LEAVE_PID"'
    if [[ $OMPI_COMM_WORLD_RANK == 1 && $(grep -c started out/jobs/1/history) != 4 ]]; then
      while kill -CONT $$ && sleep 0.01 && kill -STOP $$; do sleep 0.2; done 2>/dev/null &
    fi
    exec "$train" "$@"'
  succeeds rigged/submit "${TWO_RANKS[@]}" -- "${recipe[@]}" -o out
  eventually is_training 1
  requeue "$output"
  eventually is_training 2
  kill -KILL "$(<pid.1)"
  eventually is_training 3
  kill -KILL "$(<pid.0)"
  eventually queue_is_empty
  events_are out/jobs/1 \
    '1 preparing 1 started 1 requeued 1 preparing 1 started 1 died 2 preparing 2 started 2 died 3 preparing 3 started 3 finished'
  same_weights whole out
}

@test "a cancelled job of two ranks saves its progress, and leaves no job behind" {
  succeeds convoy submit "${TWO_RANKS[@]}" -- "${ENDLESS[@]}" -o out
  saves_on out cancel "$output"
  eventually queue_is_empty
  events_are out/jobs/1 '1 preparing 1 started 1 cancelled'
}

@test "a cancelled array saves its parts" {
  succeeds convoy submit "${TWO_RANKS[@]}" --parts 2 --rounds 1 -- "${ENDLESS[@]}" -o out
  saves_on out/round-0001/part-0001 cancel "$output"
  eventually queue_is_empty
}

@test "a chain outlives a job that is lost with its script" {
  rig_train "mkdir lost 2>/dev/null && $LOSE_NODE"'; exec "$train" "$@"'
  succeeds rigged/submit -- train "${TINY_RUN[@]}" --steps 2 -o out
  eventually queue_is_empty
  tail -n 1 out/jobs/1/history | grep finished
  has_started 2
}

@test "a chain outlives a node that Slurm sets down" {
  [[ $SCHEDULER == slurm ]] || skip "Grid Engine takes minutes to give up on a node"
  succeeds convoy submit "${TWO_RANKS[@]}" -- "${ENDLESS[@]}" -o out
  eventually is_training 1
  scontrol update NodeName=node1 State=DOWN Reason=test
  eventually grep -q requeued out/jobs/1/history
  scontrol update NodeName=node1 State=RESUME
  hasten "$output"
  eventually is_training 2
}

@test "a preempted job saves, and its chain goes on" {
  [[ $SCHEDULER == slurm ]] || skip "Grid Engine preempts by suspending a job"
  succeeds convoy submit "${TWO_RANKS[@]}" -- "${ENDLESS[@]}" -o out
  saves_on out sbatch --partition urgent --ntasks 4 --output /dev/null --wrap true
  eventually is_training 2
  events_are out/jobs/1 '1 preparing 1 started 1 preempted 2 preparing 2 started'
}

@test "a requeue keeps the jobs that were queued ahead, and cancelling the job while it waits ends the chain" {
  [[ $SCHEDULER == slurm ]] || skip "Grid Engine starts a requeued job again at once"
  succeeds convoy submit "${TWO_RANKS[@]}" --queue-ahead --max-jobs 3 -- "${ENDLESS[@]}" -o out
  saves_on out scontrol requeue "$output"
  eventually job_is "$output" PENDING
  [ "$(queued_jobs | sort -n)" = "$(<out/jobs/1/ids)" ]
  cancel "$output"
  eventually queue_is_empty
  events_are out/jobs/1 '1 preparing 1 started 1 requeued'
}

@test "Slurm's variables override no option, and hide no job from --wait" {
  [[ $SCHEDULER == slurm ]] || skip "these are Slurm's"
  rig_train "exec $ONE_STEP"
  succeeds env SBATCH_PARTITION=none SQUEUE_PARTITION=urgent SCANCEL_PARTITION=urgent \
    rigged/submit --queue main --setup 'export SBATCH_PARTITION=none' --wait -- train "${TINY_RUN[@]}" --steps 2 -o out
  events_are out/jobs/1 '1 preparing 1 started 1 stopped 2 preparing 2 started 2 finished'
  [[ $stderr != *'from here'* ]]
}

@test "a job of three cores gets the one GPU of its node" {
  [[ $SCHEDULER == sge ]] || skip "only Grid Engine counts GPUs by the slot"
  succeeds timeout 60 convoy submit --cpus 3 --gpus 1 --wait -- inspect rows
}
