#!/usr/bin/env bats
# A size that a file claims is checked before anything is allocated for it, or done that many times.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

# cramped TOOL ARGUMENT...: with 250 MB of data, of which shard reserves 100, and five seconds of processor time.
cramped() (
  ulimit -d 250000 -t 5
  exec convoy "$@"
)

@test "shard refuses arrays, rows and images that claim absurd sizes" {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/absurd_files.py"
  for file in absurd-inputs/*; do
    fails 1 "$file" cramped shard "$file" --threads 1 -o out
    [[ $stderr != *"out of memory"* ]]
  done
}

@test "shards, models and ONNX files that claim absurd sizes are refused" {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/absurd_files.py"
  for file in absurd-models/*; do
    fails 1 "$file" cramped inspect "$file"
    [[ $stderr != *"out of memory"* ]]
  done
}
