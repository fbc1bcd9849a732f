#include "bench/allreduce_bench.h"

#include "cli/run_collective_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  AllreduceBenchOptions options;
  int only_one = 1;
  size_t only_choice = 0;
  Command command("allreduce-bench",
                  "Time and check sums of arrays over all ranks. The flags and columns follow nccl-tests.",
                  "  mpirun -np 2 convoy allreduce-bench -b 8 -e 128M -f 2\n"
                  "  mpirun -np 8 convoy allreduce-bench --algorithm nccl -e 1G\n"
                  "  mpirun --hostfile hosts convoy allreduce-bench -b 8M -e 8M --json");
  command.option("-b,--minbytes", options.min_bytes, byte_count(0), "The first size, in bytes");
  command.option("-e,--maxbytes", options.max_bytes, byte_count(0), "The largest size, in bytes (default: 32M)");
  command.option("-f,--stepfactor", options.step_factor, whole_number(1, 1024),
                 "Multiply each size by N to get the next (default: 2, or 1 if -i is given)");
  command.option("-i,--stepbytes", options.step_bytes, byte_count(1),
                 "If the factor is 1, add SIZE to each size instead");
  command.option("-n,--iters", options.iterations, whole_number(1), "Timed calls for each size");
  command.option("-w,--warmup_iters", options.warmup_iterations, whole_number(0),
                 "Untimed warm-up calls for each size");
  command.option("-c,--check", options.checks, whole_number(0), "Untimed calls whose sums are checked");
  command.option("--device", options.device, choice(kBenchDeviceNames),
                 "Where the arrays are stored (default: cpu, or cuda with --algorithm nccl)");
  command.option("--algorithm", options.algorithm, choice(kAllreduceChoiceNames),
                 "How to sum the arrays. auto chooses as train does");
  command.flag("--pairs", options.pairs, "Also time every pair of ranks, and name the slow links");
  command.option("-g,--ngpus", only_one, small_number(1, 1), "Accepted for nccl-tests scripts. Must be 1");
  command.option("-t,--nthreads", only_one, small_number(1, 1), "Accepted for nccl-tests scripts. Must be 1");
  command.option("-o,--op", only_choice, word_index({"sum"}), "Accepted for nccl-tests scripts. Must be sum");
  command.option("-d,--datatype", only_choice, word_index({"float"}), "Accepted for nccl-tests scripts. Must be float");
  return run_collective_tool(command, argc, argv, [&](Communicator& ranks) { return bench_allreduce(options, ranks); });
}
