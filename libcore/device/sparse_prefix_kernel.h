#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "device/kernel.h"
#include "graph/sparse_prefix.h"
#include "optim/optimizer.h"

namespace convoy {

/// The arguments of one call of a SparsePrefixKernel.
struct PrefixArgs {
  std::span<const Entries> samples;
  int64_t lane = 0;  ///< backward() uses what the last forward() with the same lane saved.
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

  /// For images only. Overwrites the prefix's gradients, which lie at their offsets less `first` in `gradient`.
  virtual void backward(const PrefixArgs& /*args*/, const float* /*output_gradient*/, float* /*gradient*/,
                        int64_t /*first*/) {}
};

/// A multiple of one sample's output gradient, for the row of one input column.
struct RowAddition {
  const float* gradient;
  float factor;
  uint32_t column;
};

/// What a device that takes sparse samples can do. Gradients of rows are in the host's memory.
class SparseOps {
 public:
  virtual ~SparseOps() = default;

  /// `trains` is whether backward passes will follow.
  virtual std::unique_ptr<SparsePrefixKernel> make_prefix(const SparsePrefix& prefix, bool trains) const = 0;

  /// Makes the kernel for the weight gradient of a prefix of rows. It takes tiles of any size, and any number of
  /// leaves.
  virtual std::unique_ptr<Kernel> make_row_gradient(const SparsePrefix& prefix) const = 0;

  /// Makes the additions in order, to a matrix of `rows` with `width` values each.
  virtual void add_to_rows(std::span<const RowAddition> additions, int64_t width, float* rows) const = 0;

  /// Updates one row of `width` values, and prefetches a row that will be updated soon.
  virtual void update_row(const UpdateRule& rule, const UpdateArrays& row, const UpdateArrays& ahead,
                          int64_t width) const = 0;
};

/// How many rows ahead a row update prefetches.
constexpr size_t kRowsAhead = 8;

}  // namespace convoy
