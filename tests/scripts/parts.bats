#!/usr/bin/env bats
# The parts of scripts/test and .ci/run: a failure in any one fails the script, and is named at the end.
# shellcheck disable=SC2154  # `run` sets output and lines

bats_require_minimum_version 1.8.0

# with_parts BACKGROUND FOREGROUND: two shell commands.
with_parts() {
  # shellcheck disable=SC2016  # the inner shell expands them
  CONVOY_BUILD=$BATS_TEST_TMPDIR bash -euo pipefail -c 'source "$0"
    start_part behind sh -c "$1"; run_part ahead sh -c "$2"; wait_for_parts; run_part last echo third; finish_parts' \
    "$BATS_TEST_DIRNAME/../../scripts/common.bash" "$@"
}

@test "parts that pass show their output, and keep it in logs" {
  run -0 with_parts 'echo first' 'echo second'
  [[ $output == *second*first*third* && $output != *FAILED* ]]
  [[ $(cat "$BATS_TEST_TMPDIR"/logs/{behind,ahead}.log) == $'first\nsecond' ]]
}

@test "a part that fails is named last with its failed tests, and the other parts still run" {
  failing='echo ok 1 good; echo not ok 2 bad; exit 1'
  run -1 with_parts "$failing" true
  [[ $output == *third* && ${lines[-2]} == '== FAILED: behind; see '* && ${lines[-1]} == 'not ok 2 bad' ]]
  run -1 with_parts true "$failing"
  [[ $output == *third* && ${lines[-2]} == '== FAILED: ahead; see '* && ${lines[-1]} == 'not ok 2 bad' ]]
}
