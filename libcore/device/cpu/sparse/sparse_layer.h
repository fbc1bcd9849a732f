#pragma once

#include <memory>
#include <vector>

#include "base/matrix.h"
#include "graph/footprint.h"

// The layers of a SparsePrefix on images. Each layer works on one sample's sparse feature map at a time.
//
// A map has one row of channels for the background, and then one for each active pixel (see PixelSet). In a map of
// gradients, the background's row is the sum over all background pixels.

namespace convoy::cpu {

constexpr int64_t kOctet = 8;
// A vector of eight floats that needs no alignment. Clang keeps the reduced alignment only in this spelling, and only
// through a pointer.
using Float8 [[gnu::vector_size(4 * kOctet), gnu::aligned(4), gnu::may_alias]] = float;

/// The floats from one row of a map to the next. The padding after the channels is unspecified in activations, and zero
/// in gradients.
constexpr int64_t map_stride(int64_t channels) { return round_up(channels, kOctet); }

inline Float8* octet_at(float* values) { return reinterpret_cast<Float8*>(values); }
inline const Float8* octet_at(const float* values) { return reinterpret_cast<const Float8*>(values); }

/// Returns the buffer's data, with room for at least `size` values. The contents are lost if the buffer has to grow.
template <typename Value>
Value* ensure_size(std::vector<Value>& buffer, int64_t size) {
  if (std::ssize(buffer) < size) {
    buffer = std::vector<Value>();
    buffer.resize(size + size / 8);
  }
  return buffer.data();
}

/// Adds the first `count` rows to `sums`, which has `rows.stride` elements.
void add_map_rows(StridedRows<const float> rows, int64_t count, std::vector<double>& sums);

/// What a layer saves of one sample's forward pass for its backward pass.
struct LayerTrace {
  Spread spread;
  std::vector<int32_t> record;
};

/// The arguments of one pass of a SparseLayer over one sample.
struct LayerPass {
  const PixelSet& pixels;  ///< The input's active pixels.
  LayerTrace& trace;       ///< The caller has already filled in `trace.spread`.
  const float* weights;
  const float* packed;
  const float* input;  ///< In a backward pass, valid only if SparseLayer::keeps_input().
  float* output;       ///< In a backward pass, valid only if SparseLayer::keeps_output().
};

class SparseLayer {
 public:
  virtual ~SparseLayer() = default;

  /// Null if the layer's output has the same active pixels as its input.
  virtual const Footprint* footprint() const = 0;

  virtual bool keeps_input() const { return false; }
  virtual bool keeps_output() const { return false; }

  virtual int64_t packed_values() const { return 0; }
  virtual void pack(const float* /*weights*/, float* /*packed*/) const {}

  virtual void forward(const LayerPass& pass) = 0;

  /// `input_gradient` is null if none is needed. The parameters' gradients accumulate inside the layer until flush().
  virtual void backward(const LayerPass& pass, const float* output_gradient, float* input_gradient) = 0;

  /// Writes the accumulated gradients of the parameters, and resets them. `gradient` holds the flat gradient from
  /// offset `first` on.
  virtual void flush(float* /*gradient*/, int64_t /*first*/) {}
};

std::unique_ptr<SparseLayer> make_sparse_convolution(const PrefixLayer& layer, bool background_is_zero);
std::unique_ptr<SparseLayer> make_sparse_pool(const PrefixLayer& layer);

}  // namespace convoy::cpu
