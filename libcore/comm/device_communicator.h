#pragma once

#include <cstdint>
#include <string>

namespace convoy {

/// Sums arrays that lie in the ranks' accelerators. Every call is collective, and takes its place in the accelerator's
/// exchange queue: it may return before the sum is made. All ranks get the same bits.
class DeviceCommunicator {
 public:
  virtual ~DeviceCommunicator() = default;

  /// Such as "NCCL 2.28.9".
  virtual std::string describe() const = 0;

  /// Whether its calls may be part of a Recording.
  virtual bool can_be_recorded() const = 0;

  /// `values` and `sums` may be the same array.
  virtual void allreduce_sum(const float* values, float* sums, int64_t count) = 0;
  virtual void allreduce_sum(double* values, int64_t count) = 0;
};

}  // namespace convoy
