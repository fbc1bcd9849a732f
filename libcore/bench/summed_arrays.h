#pragma once

#include <memory>
#include <span>
#include <string>

#include "comm/communicator.h"
#include "runtime/device_communicator_choice.h"

namespace convoy {

/// Runs the benchmark's sums, on the host or on a GPU. It is given host arrays, and a GPU works on copies of them. For
/// a sum in place, `values` and `sums` are the same array.
class SummedArrays {
 public:
  virtual ~SummedArrays() = default;

  virtual std::string device() const = 0;
  virtual std::string link() const = 0;

  /// Collective. Prepares for sums of `bytes`, and returns the name of their algorithm.
  virtual std::string prepare(int64_t bytes) = 0;

  /// Sets the arrays, with their current values, that sum() and fetch() use until the next load().
  virtual void load(std::span<const float> values, std::span<float> sums) = 0;

  /// Collective. It may return before the sum is done; finish() waits for the sum.
  virtual void sum() = 0;
  virtual void finish() = 0;

  /// After finish(), brings the host's sums up to date.
  virtual void fetch() = 0;
};

/// Collective.
std::unique_ptr<SummedArrays> make_host_arrays(Communicator& ranks, AllreduceChoice choice);

/// Collective, and fails on all ranks together.
std::unique_ptr<SummedArrays> open_gpu_arrays(Communicator& ranks, int local_rank, AllreduceChoice choice,
                                              int64_t most_bytes);

}  // namespace convoy
