# shellcheck shell=bash
# What the tests here load. scripts/test-schedulers starts a scheduler and names it in SCHEDULER, or says why it cannot.

load ../cli/helpers/fixtures
load ../cli/helpers/batch

setup() {
  [[ -n ${SCHEDULER:-} ]] || skip "${NO_SCHEDULER:-scripts/test-schedulers starts the schedulers}"
  cp -r "$BATS_SUITE_TMPDIR/files" "$BATS_TEST_TMPDIR/work"
  cd "$BATS_TEST_TMPDIR/work" || return
}

teardown() {
  [[ -n ${SCHEDULER:-} ]] || return 0
  local each
  for each in $(queued_jobs); do cancel "$each" || true; done
  eventually queue_is_empty
}

queued_jobs() {
  if [[ $SCHEDULER == slurm ]]; then squeue --noheader --format=%i; else qstat | awk 'NR > 2 { print $1 }'; fi
}

queue_is_empty() {
  [[ -z $(queued_jobs) ]]
}

cancel() {
  if [[ $SCHEDULER == slurm ]]; then scancel "$1"; else qdel "$1"; fi
}

requeue() {
  if [[ $SCHEDULER == sge ]]; then
    qmod -rj "$1"
    return
  fi
  scontrol requeue "$1"
  hasten "$1"
}

# Slurm keeps a requeued job back for two minutes.
hasten() {
  eventually job_is "$1" PENDING
  scontrol update "JobId=$1" StartTime=now
}

job_is() {
  [[ $(squeue --noheader --states=all --jobs "$1" --format=%T) == "$2" ]]
}
