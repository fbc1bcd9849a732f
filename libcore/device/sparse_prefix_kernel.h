#pragma once

#include <cstddef>
#include <span>

#include "base/entries.h"

namespace convoy {

struct PrefixArgs {
  std::span<const Entries> samples;
  int64_t lane = 0;  ///< the backward pass is of the last forward pass in the same lane
  const float* weights = nullptr;
  const std::byte* packed = nullptr;
};

/// Runs a SparsePrefix on the host. Like a Kernel it belongs to one worker, but its memory grows with its fullest
/// samples.
class SparsePrefixKernel {
 public:
  virtual ~SparsePrefixKernel() = default;

  /// As a Kernel's.
  virtual int64_t packed_bytes() const { return 0; }
  virtual int64_t packed_parts() const { return 1; }
  virtual void pack(const float* /*weights*/, int64_t /*part*/, std::byte* /*packed*/) {}

  virtual void forward(const PrefixArgs& args, float* output) = 0;
  virtual void backward(const PrefixArgs& args, const float* output_gradient, float* gradient, bool accumulate) = 0;
};

}  // namespace convoy
