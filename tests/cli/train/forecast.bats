#!/usr/bin/env bats
# train --forecast
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

# 267,783 parameters, whose gradient is 1.07 MB.
ROWS=(convoy train --data rows --model "mlp:500,521" --threads 1)

# measures_link COMMAND...: in a busy moment the latency can hide the bandwidth, but not in ten tries.
measures_link() {
  for _ in {1..10}; do
    succeeds "$@"
    if [[ $(jq .bandwidth_gbytes_s <<<"$output") != null ]]; then break; fi
  done
  holds '.latency_us > 0 and .bandwidth_gbytes_s > 0'
}

@test "a forecast needs no folder, and its parts add up" {
  before=$(snapshot)
  succeeds "${ROWS[@]}" --forecast 512,1,2 --link 1mbit --keep 0 --json
  diff <(echo "$before") <(snapshot)
  holds '[.forecast[].ranks] == [1, 2, 512] and .forecast[0].sync_seconds == 0 and .recommended_ranks == 1'
  # shellcheck disable=SC2016  # jq expands it
  holds '.forecast[0].compute_seconds as $alone
    | all(.forecast[]; (.speedup * (.compute_seconds + .sync_seconds) / $alone - 1 | fabs) < 1e-9)'
  # So slow a link is nearly all of the step: two ranks each send the gradient once, and many twice.
  holds '(.forecast[1].sync_seconds / 9.02 - 1 | fabs) < 0.02 and (.forecast[2].sync_seconds / 18.0 - 1 | fabs) < 0.02'
  holds '.forecast[1].advice | (.options | startswith("--sync average")) and .speedup > 0'
}

@test "a forecast follows --compress and --sync" {
  succeeds "${ROWS[@]}" --forecast 2 --link 1mbit --compress bf16 --json
  holds '(.forecast[0].sync_seconds / 4.51 - 1 | fabs) < 0.02'
  succeeds "${ROWS[@]}" --forecast 2 --link 1mbit --sync average --sync-every 10 --sync-delay 0 --keep 0 --json
  holds '(.forecast[0].sync_seconds / 0.902 - 1 | fabs) < 0.02'
  # An epoch has two steps, and its file takes a whole mean.
  succeeds "${ROWS[@]}" --forecast 2 --link 1mbit --sync average --sync-every 1000000 --json
  holds '(.forecast[0].sync_seconds / 4.51 - 1 | fabs) < 0.02'
  succeeds "${ROWS[@]}" --forecast 8 --link 100gbit --sync async --staleness 0 --json
  holds '.forecast[0].speedup < 1'
}

@test "a forecast counts the exchanges of batch norm, where its groups span ranks" {
  echo 'layer { dense { outputs: 8 } } layer { batch_norm {} } layer { dense {} }' >norm.txtpb
  succeeds convoy train --data rows --model norm.txtpb --forecast 2,4 --link 100gbit:1000ms --json
  # Two ranks have a group each, and sum only the gradient, the running statistics and the loss. Four ranks need two hops
  # for each of those, and one for each pass of the norm, within a pair.
  holds '[.forecast[].sync_seconds | round] == [3, 8]'
}

@test "a forecast recommends fewer ranks, or an option" {
  succeeds "${ROWS[@]}" --forecast 2,128 --link 1mbit --keep 0
  [[ $output == 'A prediction for steps of 64 samples'*'--sync average'*'stay on one rank'*'raise --batch-size.' ]]
}

# bats test_tags=alone
@test "a forecast takes the link from allreduce-bench, or measures it" {
  measures_link mpi 2 convoy allreduce-bench -e 1M -f 8 -n 2 --json
  echo "$output" >link.json
  jq '.results[].time_us |= 1000 * .' link.json >slow.json
  succeeds "${ROWS[@]}" --forecast 2 --link - --json <slow.json
  says 'standard input was measured within one host'
  holds "(.bandwidth_gbytes_s * 1000 / $(jq .bandwidth_gbytes_s link.json) - 1 | fabs) < 1e-6"
  measures_link mpi 2 "${ROWS[@]}" --forecast 1 --json
  says 'the link was measured within one host'
}

@test "a forecast refuses what it cannot use" {
  refuses 2 '--forecast needs --link' "${ROWS[@]}" --forecast 2
  refuses 2 '--link is for --forecast' "${ROWS[@]}" --link 1gbit -o out
  refuses 2 'from 1 to 512' "${ROWS[@]}" --forecast 2,1024 --link 1gbit
  refuses 2 '"1gb" is neither a rate nor a file' mpi 2 "${ROWS[@]}" --forecast 2 --link 1gb
  refuses 2 'cannot go with --dry-run' "${ROWS[@]}" --forecast 2 --link 1gbit --dry-run
  refuses 2 'hogwild has only one' "${ROWS[@]}" --forecast 2 --link 1gbit --sync hogwild
  convoy allreduce-bench -e 1M -n 1 -q --json >alone.json
  refuses 1 'alone.json does not describe a link: it was measured on one rank' "${ROWS[@]}" --forecast 2 --link alone.json
}
