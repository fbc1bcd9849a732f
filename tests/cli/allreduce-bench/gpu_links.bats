#!/usr/bin/env bats
# Sums of arrays on GPUs, by NCCL and through the host, under mpirun. NVIDIA's libraries are the stand-in of tests/cuda.
# shellcheck disable=SC2154  # `run` sets stderr

load ../helpers/fixtures

setup() {
  local stand_in=$CONVOY_BIN/../stand-in
  [[ -e $stand_in/libconvoy-nccl.so ]] || skip "the stand-in for NVIDIA's libraries was not built"
  export CONVOY_MODULES=$stand_in LD_LIBRARY_PATH=$stand_in
  unset CUDA_VISIBLE_DEVICES
  cd "$BATS_TEST_TMPDIR" || return
}

BENCH=(convoy allreduce-bench -b 0 -e 64K -f 128 -n 2 -w 1 --json)

# sums_are_right LINK: the last benchmark ran on GPUs, over a link whose name matches.
sums_are_right() {
  holds "(.device | startswith(\"cuda\")) and (.link | test(\"$1\"))"
  holds '(.results | length > 0) and all(.results[]; .wrong == 0)'
}

# with_second_rank VARIABLE=VALUE OPTION...: two ranks, of which only the second has the variable.
with_second_rank() {
  mpi 1 "${BENCH[@]}" "${@:2}" : -np 1 env "$1" "${BENCH[@]}" "${@:2}"
}

# Makes the folder `cuda-only`, with the modules of a convoy that was built without NCCL.
leave_out_nccl() {
  mkdir cuda-only
  ln -s "$CONVOY_MODULES/libconvoy-cuda.so" cuda-only
}

# replace_in_nccl DEFINITION: makes replaced.so, to be preloaded, from this function in C.
replace_in_nccl() {
  command -v cc || skip "there is no C compiler"
  cc -shared -fPIC -x c -o replaced.so - <<<"$1"
}

@test "NCCL sums arrays on GPUs, on any number of ranks" {
  for ranks in 1 2 3; do
    CONVOY_STAND_IN_DEVICES=3 succeeds mpi "$ranks" "${BENCH[@]}" --algorithm nccl
    holds ".ranks == $ranks and [.results[].bytes] == [0, 4, 512, 65536]"
    sums_are_right '^NCCL 2'
  done
}

@test "ranks with a GPU each take NCCL unasked, and keep the columns of nccl-tests" {
  succeeds mpi 2 convoy allreduce-bench --device cuda -e 8 -n 1
  says 'the sums were made by NCCL 2'
  [[ $stderr != *warning* ]]
  [ "$(grep -c '^#  Rank .* device cuda' <<<"$output")" -eq 2 ]
  [ "$(awk '!/^#/ { print NF, $1, $9, $13 }' <<<"$output")" = '13 8 0 0' ]
}

@test "every sum that was asked for is made, even if none is checked" {
  CONVOY_STAND_IN_COUNTS=$PWD/counts succeeds mpi 2 convoy allreduce-bench --algorithm nccl -e 8 -n 7 -w 2 -c 0
  jq -e --slurp 'map(.sums_run) == [18, 18]' counts
}

@test "--algorithm mpi sums through the host, in pieces if the array is large" {
  for order in early late; do
    CONVOY_STAND_IN_ORDER=$order succeeds mpi 2 "${BENCH[@]}" --device cuda --algorithm mpi
    sums_are_right '^MPI, through the host'
    [[ $stderr != *warning* ]]
  done
  succeeds mpi 2 convoy allreduce-bench --device cuda --algorithm mpi -b 17M -e 17M -n 1 -w 0 --json
  sums_are_right '^MPI, through the host'
}

@test "ranks that share a GPU go through the host and say so once, unless NCCL was asked for" {
  succeeds mpi 3 "${BENCH[@]}" --device cuda
  says "warning: .*through the host's memory.*ranks 0 and 2 share a GPU of"
  sums_are_right '^MPI'
  fails 1 'ranks 0 and 2 share a GPU of .*, which NCCL does not allow' mpi 3 "${BENCH[@]}" --algorithm nccl
}

@test "if one rank lacks NCCL, all go through the host, or all fail" {
  leave_out_nccl
  succeeds with_second_rank CONVOY_MODULES=cuda-only --device cuda
  says "warning: .*through the host's memory.*rank 1 on .*built without nccl"
  sums_are_right '^MPI'
  fails 1 'rank 1 on .*built without nccl' with_second_rank CONVOY_MODULES=cuda-only --algorithm nccl
}

@test "a rank that has no GPU, or too small a one, ends the job before NCCL starts" {
  fails 1 'rank 1 on .*has no GPU' with_second_rank CUDA_VISIBLE_DEVICES= --algorithm nccl
  CONVOY_STAND_IN_MEMORY_MB=8 fails 1 'two messages of 8.4 MB do not fit' \
    mpi 2 convoy allreduce-bench --algorithm nccl -e 8M
}

@test "ranks with different versions of NCCL are refused" {
  replace_in_nccl 'int ncclGetVersion(int* version) { *version = 21803; return 0; }'
  fails 1 'the versions of NCCL differ: .*rank 1 on .* has NCCL 2.18.3' \
    with_second_rank "LD_PRELOAD=$PWD/replaced.so" --algorithm nccl
}

@test "NCCL that starts on no rank is reported once" {
  replace_in_nccl 'int ncclCommInitRank(void) { return 2; }'
  fails 1 'NCCL failed to connect the ranks: unhandled system error' \
    mpi 2 env "LD_PRELOAD=$PWD/replaced.so" "${BENCH[@]}" --device cuda
  says 'hint: .*NCCL_SOCKET_IFNAME'
}

@test "a rank on which NCCL does not start leaves no other waiting for it" {
  replace_in_nccl 'int ncclCommInitRank(void) { return 2; }'
  fails 1 'rank 1 on .*: NCCL failed to connect the ranks' \
    with_second_rank "LD_PRELOAD=$PWD/replaced.so" --algorithm nccl
}

@test "an error in a queued sum ends the job, with the rank and NCCL's reason" {
  fails 1 'rank 1 on .*: NCCL failed to sum over the ranks: unhandled system error: the failure that' \
    with_second_rank CONVOY_STAND_IN_NCCL_ERROR_AT=3 --algorithm nccl
}

@test "an error in a queued sum on every rank is reported once" {
  CONVOY_STAND_IN_NCCL_ERROR_AT=3 fails 1 'NCCL failed to sum over the ranks' mpi 2 "${BENCH[@]}" --algorithm nccl
}

@test "an error in a queued sum ends training too, long before its timeout" {
  local train=(convoy train --data "$BATS_SUITE_TMPDIR/files/rows" --model mlp:8 --batch-size 20 --device cuda -q -o run)
  fails 1 'rank 1 on .*: NCCL failed to sum over the ranks: unhandled system error' \
    mpi 1 "${train[@]}" : -np 1 env CONVOY_STAND_IN_NCCL_ERROR_AT=4 "${train[@]}"
}

@test "a rank that fails ends the job, even if NCCL will not let go of it" {
  replace_in_nccl '#include <unistd.h>
    int ncclAllReduce(void) { return 3; }
    int ncclCommDestroy(void) { for (;;) pause(); }
    int ncclCommAbort(void) { for (;;) pause(); }'
  fails 1 'rank 1 on .*: NCCL failed to sum over the ranks: internal error' \
    with_second_rank "LD_PRELOAD=$PWD/replaced.so" --algorithm nccl
}

@test "wrong sums on a GPU are caught" {
  replace_in_nccl 'int ncclAllReduce(void) { return 0; }'
  exits 1 mpi 2 env "LD_PRELOAD=$PWD/replaced.so" convoy allreduce-bench --algorithm nccl -b 1K -e 1K --json
  says 'the sums had .* wrong values'
  holds '.results[0] | .wrong == 1024 and .out_of_place.wrong == 512'
}
