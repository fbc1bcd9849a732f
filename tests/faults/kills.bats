#!/usr/bin/env bats
# CONVOY_KILL_SEED picks other ranks, victims and delays, and CONVOY_KILLS another number of kills.
# shellcheck disable=SC2154  # survive_kills sets in_saves

load ../cli/helpers/fixtures
load ../cli/helpers/live_ranks
load ../cli/helpers/kills

@test "a run survives many SIGKILLs, each resumed on other ranks, with the unbroken run's hash" {
  survive_kills "${CONVOY_KILLS:-200}" "${CONVOY_KILL_SEED:-1}"
  ((in_saves > 0))
}
