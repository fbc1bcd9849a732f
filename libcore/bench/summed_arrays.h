#pragma once

#include <memory>
#include <span>
#include <string>

#include "comm/communicator.h"
#include "runtime/device_communicator_choice.h"

namespace convoy {

/// Where the benchmark's sums are made. It is shown arrays of the host, of which a GPU works on copies. `values` and
/// `sums` are the same array for a sum in place.
class SummedArrays {
 public:
  virtual ~SummedArrays() = default;

  virtual std::string device() const = 0;
  virtual std::string device_comm() const = 0;

  /// Collective. Readies sums of this size, and names their algorithm.
  virtual std::string prepare(int64_t bytes) = 0;

  /// The calls below are about these, as they are now, until the next load().
  virtual void load(std::span<const float> values, std::span<float> sums) = 0;

  /// Collective. It may return before the sum is made.
  virtual void sum() = 0;
  virtual void finish() = 0;

  /// After finish(), brings the host's sums up to date.
  virtual void fetch() = 0;
};

/// Collective.
std::unique_ptr<SummedArrays> make_host_arrays(Communicator& ranks, LinkChoice choice);

/// Collective, and fails on all ranks together.
std::unique_ptr<SummedArrays> open_gpu_arrays(Communicator& ranks, int local_rank, LinkChoice choice,
                                              int64_t most_bytes);

}  // namespace convoy
