#!/usr/bin/env bats
# CONVOY_KILL_SEED picks another history.
# shellcheck disable=SC2154  # `run` sets output

load ../cli/helpers/fixtures
load ../cli/helpers/histories

@test "1,000 random moves on one run folder lose no work" {
  survive_history 1000 "${CONVOY_KILL_SEED:-2}"
  holds '.["better models"] > 0'
  echo "# $output" >&3
}
