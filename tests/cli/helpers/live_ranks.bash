# shellcheck shell=bash
# Ranks in the background, to which a test does things. Load it after fixtures.

teardown() {
  if [[ -n ${job:-} ]]; then
    signal_ranks KILL pid.* || true
    stop_job TERM
  fi
}

# start_ranks RANKS COMMAND...: in the background. Each rank leaves its process id in pid.RANK.
start_ranks() {
  rm -f pid.*
  # shellcheck disable=SC2016  # each rank's shell expands them
  mpi "$1" sh -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK"; exec "$@"' sh "${@:2}" >/dev/null 2>log 3>&- &
  job=$!
}

# soon COMMAND...: waits until it succeeds.
soon() {
  for _ in {1..600}; do
    if "$@"; then return; fi
    sleep 0.05
  done
  return 1
}

# signal_ranks SIGNAL PID_FILE...
signal_ranks() {
  cat "${@:2}" | xargs kill -s "$1"
}

ranks_are_gone() {
  ! ps -o stat= -p "$(cat pid.* | paste -sd,)" | grep -qv Z
}

# The log without train's progress. Open MPI 5 ends some messages with a NUL, and wraps that of a killed rank.
job_messages() {
  tr -d '\0' <log | sed -zE 's/[ \n]+exited[ \n]+on[ \n]+signal[ \n]+/ exited on signal /g' | sed '/epoch [0-9]/d'
}

# job_ends STATUS: and leaves no rank behind. Its messages are in $stderr.
job_ends() {
  local ended=0
  wait "$job" || ended=$?
  stderr=$(job_messages)
  echo "status $ended: $stderr"
  soon ranks_are_gone
  job=
  [[ $ended -eq $1 ]]
}
