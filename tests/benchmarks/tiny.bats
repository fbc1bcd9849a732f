#!/usr/bin/env bats
# One tiny turn of each benchmark of scripts/bench. A turn must end well and print its results; no figure is judged.
# shellcheck disable=SC2154  # `run` sets output

load ../cli/helpers/fixtures
load ../cli/helpers/bf16

# prints BENCHMARK REGEX [SCRIPT]: a line of the benchmark's output matches.
prints() {
  CONVOY_BENCH_TINY=1 succeeds timeout 300 "${CONVOY_PYTORCH_PYTHON:-$REPO/.tools/pytorch/bin/python}" \
    "$REPO/scripts/benchmark/${3:-$1}.py"
  grep -E -- "$2" <<<"$output"
}

# Two hardware threads of one core do not count.
need_two_cores() {
  (($(cat /sys/devices/system/cpu/cpu*/topology/thread_siblings_list | sort -u | wc -l) > 1 && $(nproc) > 1)) ||
    skip "needs two cores"
}

@test "every benchmark that scripts/bench lists has a test here" {
  diff <(grep -oP '^#   \K[a-z_]+(?= )' "$REPO/scripts/bench" | sort) \
    <(grep -oP '^  prints \K\S+' "$BATS_TEST_FILENAME" | sort)
}

@test "training runs" {
  prints training '^[|] mlp [|] [0-9]'
}

@test "unets runs" {
  prints unets '^A volume of .* MiB'
}

@test "masks runs" {
  prints masks '^[|] 0 [|] 0[.][0-9]'
}

@test "hugging_face runs" {
  prints hugging_face '^[|] distilbert-sentences [|] [0-9]'
}

@test "fine_tuning runs" {
  prints fine_tuning '^[|] distilgpt2 [|] 12 [|] [0-9]'
}

@test "networks runs" {
  prints networks '^[|] batch_normed_mlp [|] 256x101 [|] [0-9]'
}

@test "precision runs" {
  need_bf16
  prints precision '^[|] cnn [|] [0-9]'
}

@test "fashion runs" {
  prints fashion '^[|] 1 [|] [0-9.]+ s'
}

@test "inference runs" {
  prints inference '^[|] batch_normed_mlp [|] [0-9]'
}

@test "ranks runs" {
  need_two_cores
  prints ranks '^[|] mlp [|] [0-9]'
}

@test "sums runs" {
  need_namespaces
  need_two_cores
  prints sums '^[|] shared memory [|] [0-9]'
}

@test "interconnect runs" {
  need_namespaces
  need_two_cores
  prints interconnect '^[|] .async.* [|] [0-9.]+ to '
}

@test "strategies runs" {
  need_namespaces
  need_two_cores
  prints strategies '--sync hogwild: .*[0-9]'
}

@test "forecasts runs" {
  need_namespaces
  need_two_cores
  prints forecasts '^[|] mlp [|] unshaped [|] [0-9]'
}

@test "large_model runs" {
  need_namespaces
  need_two_cores
  prints large_model '^[|] .--sync average.* [|] [0-9]'
}

@test "search runs" {
  prints search '^[|] training [|] 5 [|] [0-9]'
}

@test "parts runs" {
  prints parts '^[|] 2 [|] 2 [|] 2 [|] [0-9]'
}

@test "sparse_images runs" {
  prints sparse_images '^Counting tracks: [0-9]'
}

@test "sparse_rows runs" {
  prints sparse_rows '^[|] 10,000 [|] [0-9]'
}

@test "categories runs" {
  prints categories '^[|] 2,000 [|] [0-9]'
}

@test "soups runs" {
  prints soups '^[|] mlp [|] 9 [|] [0-9]'
}

@test "jpeg runs" {
  prints jpeg 'kB a JPEG.* [|] [0-9]'
}

@test "startup runs" {
  prints startup '^[|] mlp [|] [0-9]'
}

@test "bookkeeping runs" {
  prints bookkeeping '^[|] 10 [|] 5 [|] [0-9]'
}

@test "validation runs" {
  prints validation '^[|] cnn [|] 2 x [0-9]+ [|] [0-9]'
}

@test "tables runs" {
  need_readers parquet
  export CONVOY_ARROW_PYTHON=${CONVOY_ARROW_PYTHON:-$REPO/.tools/arrow/bin/python}
  prints tables '^[|] unrounded: CSV.s memory .* [|] [0-9]'
}

@test "dates runs" {
  prints dates '^[|] 91 [|] mlp [|] [0-9]'
}

@test "arrays runs" {
  prints arrays '^[|] fortran.npy [|] [0-9]'
}

@test "photos runs" {
  prints photos 'with draft: [0-9]'
}

@test "tokenizers runs" {
  prints tokenizers '^[|] tiny [|] [0-9]' tokenizing
}

@test "merging runs" {
  prints merging '^PyTorch, not synced +[0-9]'
}

@test "cores runs" {
  prints cores '^[|] mlp [|] 1 [|] [0-9]'
}

@test "counts runs" {
  prints counts '^[|] 2 [|] [0-9.]+ [|] [1-9][0-9]* [|] [1-9]'
}

@test "builds runs" {
  prints builds '^[|] mlp [|] 2 x [0-9]+ [|] [0-9]'
}

@test "scaling runs" {
  prints scaling '^[|] train [|] [0-9]'
}
