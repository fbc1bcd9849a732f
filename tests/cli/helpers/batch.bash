# shellcheck shell=bash
# What the tests of `convoy submit` share, under mock and real schedulers.

# shellcheck disable=SC2034
TINY_RUN=(--data rows --model linear --batch-size 20 --lr 0.05)

# All that a shell or a scheduler might give a meaning. Grid Engine takes a line that starts with #$ for a directive.
# shellcheck disable=SC2016
export ODD_NAME=$'a b\'"\n#$ -q none\n''$HOME $(touch ran) `touch ran` %j,:\*é'

# mock_pbs pbspro|torque: puts its commands first on PATH.
mock_pbs() {
  local program
  spool=$BATS_TEST_TMPDIR/$1
  mkdir -p "$spool/bin"
  for program in qsub qstat qdel qrerun; do
    printf '#!/bin/bash\nexec %q -I -S %q %q %q %q "$@"\n' "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/mock_pbs.py" \
      "$1" "$spool" "$program" >"$spool/bin/$program"
    chmod +x "$spool/bin/$program"
  done
  PATH=$spool/bin:$PATH
}

# rig_train COMMANDS: rigged/submit becomes a submit whose jobs run COMMANDS for train. They have the arguments, and the
# real one in $train.
rig_train() {
  mkdir -p rigged
  cp "$CONVOY_BIN/submit" rigged
  ln -sf "$CONVOY_BIN/inspect" rigged
  # shellcheck disable=SC2016
  printf '#!/bin/bash\ntrain=%q\n[[ " $* " != *" --time-limit "* ]] && exec "$train" "$@"\n%s\n' "$CONVOY_BIN/train" "$1" \
    >rigged/train
  chmod +x rigged/train
}

# rig_tasks COMMANDS: rigged/ has tools whose trials and parts run COMMANDS before the real train, which is in $train.
# They have their folder's path, below the sweep or the run, in $task, and are listed in ./calls.
rig_tasks() {
  mkdir -p rigged
  cp "$CONVOY_BIN"/{submit,sweep,work} rigged
  ln -sf "$CONVOY_BIN"/{eval,merge-weights} rigged
  # shellcheck disable=SC2016
  printf '#!/bin/bash\ntrain=%q\n[[ $* =~ /(trial-[0-9]+|round-[0-9]+/part-[0-9]+)\\ --resume ]] || exec "$train" "$@"
task=${BASH_REMATCH[1]}\necho "$task" >>%q/calls\n%s\nexec "$train" "$@"\n' "$CONVOY_BIN/train" "$PWD" "$1" >rigged/train
  chmod +x rigged/train
}

# A teardown.
end_mock_jobs() {
  local each
  for each in "$BATS_TEST_TMPDIR"/*/*.server; do
    [[ -d $each ]] || continue
    touch "$each/deleted"
    eventually test -e "$each/ended"
  done
  # shellcheck disable=SC2154  # start_job sets it
  if [[ -n ${job:-} ]]; then stop_job KILL; fi
}

# same_sweeps DIR DIR: the same trials, with the same scores.
same_sweeps() {
  local first second
  first=$(convoy inspect "$1" --json) && second=$(convoy inspect "$2" --json) &&
    diff <(jq '.trials | map(del(.run))' <<<"$first") <(jq '.trials | map(del(.run))' <<<"$second")
}

# For rig_train and rig_tasks. A limit that has passed already lets a job take one step.
# shellcheck disable=SC2016
export ONE_STEP='"$train" "$@" --time-limit 0.001s'

# For rig_train and rig_tasks: kills all the job's processes, its script included, as the loss of its node does.
# shellcheck disable=SC2016
export LOSE_NODE='kill -KILL $(ps -o pid=,comm= --sid $(ps -o sid= -p $$) | awk "!/slurmstepd/ { print \$1 }")'

# step_of RUN: that of its checkpoint.
step_of() {
  convoy inspect "$1" --json | jq -er .step
}

# saves_on RUN COMMAND...: once the run trains, the command ends its job, and the run's checkpoint advances. The run
# must save for no other reason.
saves_on() {
  local before
  eventually test -e "$1/resume.safetensors"
  before=$(step_of "$1")
  eventually has_logged_beyond "$1" "$before"
  "${@:2}"
  eventually has_saved_beyond "$1" "$before"
}

has_logged_beyond() {
  (($(tail -n 2 "$1/metrics.jsonl" | head -n 1 | jq .step) > $2))
}

has_saved_beyond() {
  [[ -e $1/resume.safetensors ]] && (($(step_of "$1") > $2))
}

# eventually COMMAND...
eventually() {
  local deadline=$((SECONDS + ${PATIENCE:-120}))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# events_are FOLDER EVENTS: the history, as in "1 started 1 finished".
events_are() {
  tail -n +1 "$1"/history "$1"/*.log
  [[ $(cut -d ' ' -f 1,3 "$1/history" | paste -sd ' ') == "$2" ]]
}

hash_of() {
  convoy inspect "$1/model.safetensors" --json | jq -er .weights_hash
}

same_weights() {
  local first second
  first=$(hash_of "$1") && second=$(hash_of "$2") && [[ $first == "$second" ]]
}
