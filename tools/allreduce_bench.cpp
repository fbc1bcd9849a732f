#include "bench/allreduce_bench.h"

#include "cli/run_collective_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  AllreduceBenchOptions options;
  int only_one = 1;
  size_t only_choice = 0;
  Command command("allreduce-bench",
                  "Time and check the sum of an array over all ranks, with the flags and columns of nccl-tests.",
                  "  mpirun -np 2 convoy allreduce-bench -b 8 -e 128M -f 2\n"
                  "  mpirun -np 8 convoy allreduce-bench --algorithm nccl -e 1G\n"
                  "  mpirun --hostfile hosts convoy allreduce-bench -b 8M -e 8M --json");
  command.option("-b,--minbytes", options.min_bytes, byte_count(0), "First size");
  command.option("-e,--maxbytes", options.max_bytes, byte_count(0), "Last size (default: 32M)");
  command.option("-f,--stepfactor", options.step_factor, whole_number(1, 1024),
                 "Multiply the size by this (default: 2, unless -i is given)");
  command.option("-i,--stepbytes", options.step_bytes, byte_count(1), "Add this to the size instead");
  command.option("-n,--iters", options.iterations, whole_number(1), "Timed calls for each size");
  command.option("-w,--warmup_iters", options.warmup_iterations, whole_number(0), "Untimed calls before those");
  command.option("-c,--check", options.checks, whole_number(0), "Calls whose sums are checked");
  command.option("--device", options.device, choice(kBenchDeviceNames),
                 "Where the arrays lie (default: cpu, or cuda for nccl)");
  command.option("--algorithm", options.algorithm, choice(kAllreduceChoiceNames),
                 "What sums them; auto is what train uses");
  command.flag("--pairs", options.pairs, "Also time every pair of ranks, and name slow links");
  command.option("-g,--ngpus", only_one, small_number(1, 1), "Devices of each rank; only 1");
  command.option("-t,--nthreads", only_one, small_number(1, 1), "Threads of each rank; only 1");
  command.option("-o,--op", only_choice, word_index({"sum"}), "What is done to the values");
  command.option("-d,--datatype", only_choice, word_index({"float"}), "Their type");
  return run_collective_tool(command, argc, argv, [&](Communicator& ranks) { return bench_allreduce(options, ranks); });
}
