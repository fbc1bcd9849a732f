#!/usr/bin/env bats
# convoy train --profile. Nothing here depends on how long something takes.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

NORMS=(convoy train --data images --model norms.txtpb --optimizer sgd --steps 6 --batch-size 23 --clip-norm 0.5)
ROWS=(convoy train --data rows --model mlp:16 --batch-size 20)

make_network() {
  cat >norms.txtpb <<'END'
layer { name: "conv" conv { channels: 8 kernel: 3 padding: 1 } }  layer { batch_norm {} }  layer { relu {} }
layer { global_avg_pool {} }  layer { flatten {} }  layer { name: "fc" dense {} }
END
}

adds_up() {
  holds '.profile | (([.ops[], .overheads[] | .seconds] | add) / .seconds - 1 | fabs) < 1e-9'
  holds '.profile | all(.ops[]; .seconds > 0) and all(.overheads[]; .seconds >= 0)'
}

@test "the rows add up, the costliest first, and have the FLOPs of --dry-run for all steps but the first" {
  succeeds "${ROWS[@]}" --dry-run --json
  flops=$(jq .training_flops <<<"$output")
  # Validation and the ends of epochs fall between the steps.
  succeeds "${ROWS[@]}" --epochs 2 --val val --threads 2 --profile -o out --json
  adds_up
  holds '.profile.steps == .steps - 1 and .profile.samples == .samples - 20'
  holds '.profile.seconds < .samples / .samples_per_second'
  holds ".profile | .flops == $flops * .samples and .flops == ([.ops[].flops] | add)"
  holds '.profile | [.ops[].seconds] | . == (sort | reverse)'
  holds '.profile | .peak_flops_per_second > 0 and (.flops / .seconds / .peak_flops_per_second / .share_of_peak - 1 | fabs) < 1e-9'
  holds '[.profile.ops[] | select(.layer == "2") | .pass] | sort == ["backward data", "backward weights", "forward"]'
  holds '.profile.overheads.pooling_statistics.seconds == 0'
}

@test "the table follows the results, and says what its FLOPs are" {
  make_network
  succeeds "${NORMS[@]}" --profile -o out
  [[ ${lines[0]} == trained* ]]
  for row in '^layer +op +input +pass +ms +share +GFLOP/s +of peak$' '^conv +conv 3x3.* forward .*%$' \
    ' waiting for data .*%$' ' whole step .* 100\.0% .*%$' '^The mean of 5 steps' 'Winograd.* may pass 100%'; do
    grep -E "$row" <<<"$output"
  done
}

@test "a profile changes none of the run's files, on threads or ranks" {
  make_network
  for mode in --no-shuffle --micro-batch=3; do
    for ranks in 1 2; do
      succeeds mpi "$ranks" "${NORMS[@]}" "$mode" --threads 2 --force -o plain
      succeeds mpi "$ranks" "${NORMS[@]}" "$mode" --threads 2 --force -o profiled --profile --json
      same_runs plain profiled
      adds_up
      holds '.profile.overheads | all(.pooling_statistics, .summing_gradients, .updating, .waiting_for_data; .seconds > 0)'
    done
    holds '.profile.overheads.waiting_for_ranks.seconds > 0 and .profile.samples < .samples - 23'
  done
}

@test "a resumed job profiles its own steps, and a finished run repeats its results without" {
  succeeds "${ROWS[@]}" --steps 3 --profile -o out --json
  results=$(jq -c 'del(.profile)' <<<"$output")
  succeeds "${ROWS[@]}" --steps 3 --profile -o out --json --resume
  holds ". == $results"
  succeeds "${ROWS[@]}" --steps 8 --profile -o out --json --resume
  holds '.steps == 8 and .profile.steps == 4'
}

@test "one step is too few to profile" {
  succeeds "${ROWS[@]}" --steps 1 --profile -o out --json
  says 'leaves out the first step'
  holds '.finished and has("profile") and .profile == null'
}

@test "a dry run has no profile" {
  refuses 2 'cannot go together' "${ROWS[@]}" --profile --dry-run
}

@test "a GPU's profile is refused, with the cure" {
  use_stand_in
  refuses 2 'cannot time the ops of a GPU' "${ROWS[@]}" --profile --device cuda -o out
  says 'hint: .*--device cpu.*Nsight'
  succeeds "${ROWS[@]}" --steps 2 --profile --device cpu -o out
}
