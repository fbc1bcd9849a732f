#pragma once

#include <cstdint>
#include <string>

namespace convoy {

/// Sums arrays in the memory of the ranks' accelerators. Every call is collective and is queued on the accelerator's
/// exchange queue, so it may return before the sum is done. All ranks get the same bits.
class DeviceCommunicator {
 public:
  virtual ~DeviceCommunicator() = default;

  /// A name for messages, such as "NCCL 2.28.9".
  virtual std::string describe() const = 0;

  /// Whether allreduce_sum() may be captured in a CapturedGraph.
  virtual bool can_be_recorded() const = 0;

  /// `values` and `sums` may be the same array.
  virtual void allreduce_sum(const float* values, float* sums, int64_t count) = 0;
  virtual void allreduce_sum(double* values, int64_t count) = 0;
};

}  // namespace convoy
