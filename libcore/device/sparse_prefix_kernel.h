#pragma once

#include <cstddef>
#include <span>

#include "base/entries.h"

namespace convoy {

/// The arguments of one call of a SparsePrefixKernel.
struct PrefixArgs {
  std::span<const Entries> samples;
  int64_t lane = 0;  ///< See WorkSplit. backward() uses what the last forward() with the same lane saved.
  const float* weights = nullptr;
  const std::byte* packed = nullptr;
};

/// Runs a SparsePrefix on the host. Like a Kernel, it belongs to one worker. Unlike a Kernel, it allocates memory as it
/// runs, in proportion to the densest samples that it meets.
class SparsePrefixKernel {
 public:
  virtual ~SparsePrefixKernel() = default;

  /// Weight packing, with the same contract as in Kernel.
  virtual int64_t packed_bytes() const { return 0; }
  virtual int64_t packed_parts() const { return 1; }
  virtual void pack(const float* /*weights*/, int64_t /*part*/, std::byte* /*packed*/) {}

  virtual void forward(const PrefixArgs& args, float* output) = 0;
  virtual void backward(const PrefixArgs& args, const float* output_gradient, float* gradient, bool accumulate) = 0;
};

}  // namespace convoy
