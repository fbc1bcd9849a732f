#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/outcome.h"
#include "comm/communicator.h"
#include "comm/link.h"
#include "runtime/device_communicator_choice.h"

namespace convoy {

enum class BenchDevice : uint8_t { Cpu, Cuda };
constexpr EnumNames<BenchDevice, 2> kBenchDeviceNames{{"cpu", "cuda"}};

struct AllreduceBenchOptions {
  int64_t min_bytes = 8;
  std::optional<int64_t> max_bytes;
  std::optional<int64_t> step_bytes;
  std::optional<int64_t> step_factor;
  int64_t iterations = 20;
  int64_t warmup_iterations = 5;
  int64_t checks = 1;
  std::optional<BenchDevice> device;
  AllreduceChoice algorithm = AllreduceChoice::Auto;
  bool pairs = false;

  /// Sizes double unless a step is given. A factor of 1 means steps of step() bytes.
  int64_t factor() const { return step_factor.value_or(step_bytes ? 1 : 2); }
  int64_t step() const { return step_bytes.value_or(1 << 20); }

  /// Throws a usage Error if the algorithm cannot run on the device that was named.
  BenchDevice chosen_device() const;
};

/// The sizes to time, in bytes, each a whole number of floats. Throws a usage Error if there are none, or too many.
std::vector<int64_t> sweep_sizes(const AllreduceBenchOptions& options);

/// The result for one size, either in place or out of place.
struct AllreduceTiming {
  double seconds = 0;            ///< for one call, averaged over calls and ranks
  std::optional<int64_t> wrong;  ///< wrong values over all ranks; empty if the sums were not checked
};

struct AllreduceRow {
  int64_t bytes = 0;
  std::string algorithm;
  AllreduceTiming out_of_place;
  AllreduceTiming in_place;
};

struct AllreduceSweep {
  std::string device;  ///< the name of this rank's device
  std::string link;
  int hosts = 1;
  std::vector<AllreduceRow> rows;
};

/// Collective. Times and checks every size.
AllreduceSweep time_allreduce(const AllreduceBenchOptions& options, Communicator& ranks);

/// Estimates the link from the timings of the sums in place. `ranks` must be at least two.
Link link_of(const AllreduceSweep& sweep, int ranks);

/// The number of ranks that send messages in a sum: one for each host if hosts first sum in shared memory, and
/// otherwise all. `link` is the result of Allreduce::link().
int sending_ranks(const std::string& link, int ranks, int hosts);

/// Runs the tool `allreduce-bench`. Collective. A wrong sum sets the outcome's failure.
Outcome bench_allreduce(const AllreduceBenchOptions& options, Communicator& ranks);

}  // namespace convoy
