# shellcheck shell=bash
# What the tests of `convoy submit` share, under mock and real schedulers.

# shellcheck disable=SC2034
TINY_RUN=(--data rows --model linear --batch-size 20 --lr 0.05)

# All that a shell or a scheduler might give a meaning. Grid Engine takes a line that starts with #$ for a directive.
# shellcheck disable=SC2016
export ODD_NAME=$'a b\'"\n#$ -q none\n''$HOME $(touch ran) `touch ran` %j,:\*é'

# mock_pbs pbspro|torque: puts its qsub, qstat and qdel first on PATH.
mock_pbs() {
  local program
  spool=$BATS_TEST_TMPDIR/$1
  mkdir -p "$spool/bin"
  for program in qsub qstat qdel; do
    printf '#!/bin/bash\nexec %q -I -S %q %q %q %q "$@"\n' "$CONVOY_PYTHON" "$REPO/tests/cli/mock_pbs.py" "$1" "$spool" \
      "$program" >"$spool/bin/$program"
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

# For rig_train. A limit that has passed already lets a job take one step.
# shellcheck disable=SC2016
export ONE_STEP='"$train" "$@" --time-limit 0.001s'

# eventually COMMAND...
eventually() {
  local deadline=$((SECONDS + 120))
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
