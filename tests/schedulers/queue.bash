# shellcheck shell=bash
# What the tests here load. scripts/test-schedulers starts a scheduler and names it in SCHEDULER, or says why it cannot.

load ../cli/fixtures
load ../cli/batch

setup() {
  [[ -n ${SCHEDULER:-} ]] || skip "${NO_SCHEDULER:-scripts/test-schedulers starts the schedulers}"
  cp -r "$BATS_SUITE_TMPDIR/files" "$BATS_TEST_TMPDIR/work"
  cd "$BATS_TEST_TMPDIR/work" || return
}

teardown() {
  [[ -n ${SCHEDULER:-} ]] || return 0
  local each
  for each in $(queued_jobs); do cancel "$each"; done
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
