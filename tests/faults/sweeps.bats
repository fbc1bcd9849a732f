#!/usr/bin/env bats
# The quick suite's test of killed sweeps, with many more kills.

load ../cli/helpers/fixtures
load ../cli/helpers/batch
load ../cli/helpers/sweep_kills

@test "a Bayesian sweep with halving survives 100 kills" {
  sweep_survives_kills 100 --parallel 1 --halving 2
}

@test "a sweep of three trials at once survives 100 kills" {
  sweep_survives_kills 100 --parallel 3 --search random
}
