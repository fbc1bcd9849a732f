#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/io/progress.h"
#include "base/os/machine.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "bench/allreduce_bench.h"
#include "bench/summed_arrays.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "job/placement/placement.h"

namespace convoy {
namespace {

constexpr int64_t kDefaultMaxBytes = int64_t{32} << 20;
constexpr size_t kMostSizes = 100'000;

/// Rank r's value is a[i] + (r % 16) * b[i], from small whole numbers, so that every sum is exact and is known without
/// asking the other ranks. Returns element `i` of the sum over `ranks` ranks whose r % 16 add up to `weight`.
float test_value(RandomKey key, size_t i, int64_t ranks, int64_t weight) {
  const uint32_t bits = key.bits32(static_cast<uint32_t>(i));
  return static_cast<float>(ranks * (1 + bits % 61) + weight * (bits >> 29));
}

int64_t count_wrong(Communicator& ranks, SummedArrays& arrays, std::span<float> values, std::span<float> sums,
                    RandomKey key) {
  int64_t total_weight = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) total_weight += rank % 16;
  std::ranges::fill(sums, 0.0F);
  for (size_t i = 0; i < values.size(); ++i) values[i] = test_value(key, i, 1, ranks.rank() % 16);
  arrays.load(values, sums);
  arrays.sum();
  arrays.finish();
  arrays.fetch();
  int64_t wrong = 0;
  for (size_t i = 0; i < sums.size(); ++i) wrong += sums[i] != test_value(key, i, ranks.size(), total_weight) ? 1 : 0;
  return wrong;
}

template <typename Value>
Value sum_over_ranks(Communicator& ranks, Value value) {
  const std::vector<Value> values = all_values(ranks, value);
  return std::reduce(values.begin(), values.end());
}

AllreduceTiming time_one(const AllreduceBenchOptions& options, Communicator& ranks, SummedArrays& arrays,
                         std::span<float> values, std::span<float> sums) {
  std::ranges::fill(values, 0.0F);  // anything else would overflow, summed in place again and again
  arrays.load(values, sums);
  for (int64_t i = 0; i < options.warmup_iterations; ++i) arrays.sum();
  arrays.finish();
  ranks.barrier();
  const Stopwatch stopwatch;
  for (int64_t i = 0; i < options.iterations; ++i) arrays.sum();
  arrays.finish();
  AllreduceTiming timing{sum_over_ranks(ranks, stopwatch.seconds() / static_cast<double>(options.iterations)) /
                         ranks.size()};

  int64_t wrong = 0;
  for (int64_t check = 0; check < options.checks; ++check)
    wrong += count_wrong(ranks, arrays, values, sums, RandomKey(values.size()).with(check));
  if (options.checks > 0) timing.wrong = sum_over_ranks(ranks, wrong);
  return timing;
}

}  // namespace

BenchDevice AllreduceBenchOptions::chosen_device() const {
  if (algorithm != AllreduceChoice::Nccl) return device.value_or(BenchDevice::Cpu);
  if (device == BenchDevice::Cpu)
    throw usage_error("--algorithm nccl sums arrays on GPUs, and --device is cpu", "leave out one of the two");
  return BenchDevice::Cuda;
}

std::vector<int64_t> sweep_sizes(const AllreduceBenchOptions& options) {
  const int64_t max_bytes = options.max_bytes.value_or(std::max(kDefaultMaxBytes, options.min_bytes));
  if (options.min_bytes > max_bytes)
    throw usage_error(fmt::format("-b is {} bytes, which is more than -e, {}", options.min_bytes, max_bytes));
  const int64_t factor = options.factor();
  std::vector<int64_t> sizes;
  for (int64_t bytes = options.min_bytes; bytes <= max_bytes;
       bytes = factor > 1 ? std::max<int64_t>(bytes * factor, 4) : bytes + options.step()) {
    sizes.push_back(bytes / 4 * 4);
    if (sizes.size() > kMostSizes) throw usage_error("the sweep has over 100,000 sizes", "raise -i, or use -f 2");
  }
  return sizes;
}

AllreduceSweep time_allreduce(const AllreduceBenchOptions& options, Communicator& ranks) {
  const Placement placement = find_placement(ranks, 1);
  std::vector<int64_t> sizes;
  std::vector<float> values;
  std::vector<float> sums;
  bool is_on_gpu = false;
  together(ranks, [&] {
    is_on_gpu = options.chosen_device() == BenchDevice::Cuda;
    sizes = sweep_sizes(options);
    // Two buffers of ours, and one that MPI may make.
    if (3 * sizes.back() > memory_limit() / placement.ranks_on_host) {
      throw Error(fmt::format("messages of {} do not fit in the {} that {} has for {}", bytes_text(sizes.back()),
                              bytes_text(memory_limit()), host_name(), count_text(placement.ranks_on_host, "rank")),
                  "lower -e");
    }
    values.resize(sizes.back() / 4);
    sums.resize(values.size());
  });

  const std::unique_ptr<SummedArrays> arrays =
      is_on_gpu ? open_gpu_arrays(ranks, placement.local_rank, options.algorithm, sizes.back())
                : make_host_arrays(ranks, options.algorithm);

  AllreduceSweep sweep{arrays->device(), arrays->link(), static_cast<int>(placement.hosts.size())};
  Progress progress("timing", std::reduce(sizes.begin(), sizes.end()), Progress::Unit::Work);
  for (const int64_t bytes : sizes) {
    const std::span<float> source = std::span(values).first(bytes / 4);
    sweep.rows.push_back({bytes, arrays->prepare(bytes),
                          time_one(options, ranks, *arrays, source, std::span(sums).first(source.size())),
                          time_one(options, ranks, *arrays, source, source)});
    progress.advance(bytes);
  }
  return sweep;
}

}  // namespace convoy
