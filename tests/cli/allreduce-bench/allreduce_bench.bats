#!/usr/bin/env bats
# convoy allreduce-bench

load ../helpers/fixtures

# sweeps SIZES OPTION...: the options give this JSON list of sizes.
sweeps() {
  succeeds convoy allreduce-bench -n 1 -w 0 --json "${@:2}"
  holds "[.results[].bytes] == $1"
}

@test "allreduce-bench has the columns of nccl-tests" {
  succeeds mpi 2 convoy allreduce-bench -b 8 -e 1K -f 4 -n 3 -w 2 -c 2 -g 1 -t 1
  [[ ${lines[0]} == *'warmup iters: 2 iters: 3 validation: 2' ]]
  [[ $(tr -s ' ' <<<"$output") == *'# size count type redop root time algbw busbw #wrong time algbw busbw #wrong'* ]]
  [[ $output == *'# Out of bounds values : 0 OK'*'# Avg bus bandwidth'* ]]
  [ "$(grep -c '^#  Rank' <<<"$output")" -eq 2 ]
  diff <(awk '!/^#/ { print NF, $1, $2, $3, $4, $5, $9, $13 }' <<<"$output") \
    <(printf '13 %s float sum -1 0 0\n' '8 2' '32 8' '128 32' '512 128')
}

@test "allreduce-bench --json has right sums, and bandwidths that follow from the times" {
  succeeds mpi 3 convoy allreduce-bench --minbytes 4 --maxbytes 256K --stepfactor 256 --iters 2 --warmup_iters 1 --json
  holds '.ranks == 3 and .device == "cpu" and [.results[].bytes] == [4, 1024, 262144]'
  holds 'all(.results[] | ., .out_of_place; .wrong == 0
    and (.algbw_gbytes_s * .time_us * 1e3 / .bytes - 1 | fabs) < 1e-9
    and (.busbw_gbytes_s / .algbw_gbytes_s - 4 / 3 | fabs) < 1e-9)'
}

@test "the ring and halving are right for 1 to 9 ranks and awkward counts" {
  for ranks in {1..9}; do
    for algorithm in ring halving; do
      succeeds mpi "$ranks" convoy allreduce-bench -b 4 -e 4M -f 31 -n 1 -w 0 --algorithm "$algorithm" --json
      holds "(.results | length) == 5 and all(.results[]; .wrong == 0 and ($ranks == 1 or .algorithm == \"$algorithm\"))"
    done
  done
}

@test "the closing line gives latency and bandwidth in words, and --pairs keeps to comments" {
  succeeds mpi 3 convoy allreduce-bench -e 256K -f 32 -n 2 --pairs
  [[ ${lines[-1]} == '# These 3 ranks are joined with a latency of '*'seconds and a bandwidth of '*'bit/s).' ]]
  [ "$(grep -vc '^#' <<<"$output")" -eq 4 ]
  succeeds mpi 3 convoy allreduce-bench -e 8 --pairs --json
  holds '[.pairs[].ranks] == [[0, 1], [0, 2], [1, 2]] and all(.pairs[]; .latency_us > 0 and .bandwidth_gbytes_s > 0)'
  holds '.latency_us > 0 and .bandwidth_gbytes_s == null'
}

@test "sizes double, or grow by a step, in whole floats" {
  sweeps '[8, 16, 32]' -e 63
  sweeps '[1024, 2048, 3072]' -b 1K -e 3K -i 1K
  sweeps '[8, 20]' -b 10 -e 20 --stepbytes 10
  sweeps '[0, 4, 8]' -b 0 -e 8
}

@test "unchecked sums are not reported as right" {
  succeeds convoy allreduce-bench -e 8 --check 0 --json
  holds '.results[0].wrong == null'
  succeeds convoy allreduce-bench -e 8 -c 0
  [[ $output == *N/A*N/A* ]]
}

@test "one rank is told that nothing crosses a link" {
  succeeds convoy allreduce-bench -e 8 --json
  says 'under mpirun'
  holds '.ranks == 1 and .results[0].busbw_gbytes_s == 0'
}

@test "allreduce-bench refuses a sweep that it cannot run" {
  refuses 2 '-b is 2048 bytes, which is more than -e' mpi 2 convoy allreduce-bench -b 2K -e 1K
  refuses 2 'is not a size' convoy allreduce-bench -e lots
  refuses 2 '--ngpus .*the most is 1' convoy allreduce-bench --ngpus 2
  refuses 2 '--nthreads .*the most is 1' convoy allreduce-bench --nthreads 2
  refuses 2 'nccl sums arrays on GPUs, and --device is cpu' convoy allreduce-bench --algorithm nccl --device cpu
  refuses 1 'do not fit' convoy allreduce-bench -b 100000G
}

@test "nccl-tests' --op and --datatype take only a sum of floats" {
  succeeds convoy allreduce-bench -e 8 --op sum --datatype float
  fails 2 'is not one of: sum' convoy allreduce-bench --op max
  fails 2 'is not one of: float' convoy allreduce-bench --datatype half
}
