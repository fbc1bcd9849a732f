#pragma once

#include <memory>
#include <vector>

#include "base/matrix.h"
#include "graph/footprint.h"

// The layers of an image's stem. Each works on one sample's map at a time.
//
// A map has a row of channels for the background, and then one for each pixel that differs from it. In a map of
// gradients, the background's row is the sum over all the pixels that it stands for.

namespace convoy::cpu {

constexpr int64_t kOctet = 8;
// Clang keeps so small an alignment only in this spelling, and only through a pointer.
using Octet [[gnu::vector_size(4 * kOctet), gnu::aligned(4), gnu::may_alias]] = float;

/// The floats between a map's rows. Those past the channels hold nothing of use, and in gradients zeros.
constexpr int64_t map_stride(int64_t channels) { return round_up(channels, kOctet); }

inline Octet* octet_at(float* values) { return reinterpret_cast<Octet*>(values); }
inline const Octet* octet_at(const float* values) { return reinterpret_cast<const Octet*>(values); }

/// Makes room without clearing what is there.
template <typename Value>
Value* with_room(std::vector<Value>& buffer, int64_t size) {
  if (std::ssize(buffer) < size) {
    buffer = std::vector<Value>();
    buffer.resize(size + size / 8);
  }
  return buffer.data();
}

/// Adds the first `count` rows to `sums`, of which there are `rows.stride`.
void add_map_rows(StridedRows<const float> rows, int64_t count, std::vector<double>& sums);

/// What a layer keeps of one sample between its passes.
struct LayerTrace {
  Spread spread;
  std::vector<int32_t> record;
};

struct LayerPass {
  const PixelSet& pixels;  ///< of the input
  LayerTrace& trace;       ///< whose spread has been made
  const float* weights;
  const float* packed;
  const float* input;  ///< in a backward pass, only if the layer keeps it
  float* output;       ///< likewise
};

class SparseLayer {
 public:
  virtual ~SparseLayer() = default;

  /// Null if its output has the input's pixels.
  virtual const Footprint* footprint() const = 0;

  virtual bool keeps_input() const { return false; }
  virtual bool keeps_output() const { return false; }

  virtual int64_t packed_values() const { return 0; }
  virtual void pack(const float* /*weights*/, float* /*packed*/) const {}

  virtual void forward(const LayerPass& pass) = 0;

  /// `input_gradient` is null if none is needed. The parameters' gradients add up inside the layer.
  virtual void backward(const LayerPass& pass, const float* output_gradient, float* input_gradient) = 0;

  /// Hands those over, and starts them anew.
  virtual void flush(float* /*gradient*/, bool /*accumulate*/) {}
};

std::unique_ptr<SparseLayer> make_sparse_convolution(const PrefixLayer& layer, bool background_is_zero);
std::unique_ptr<SparseLayer> make_sparse_pool(const PrefixLayer& layer);

}  // namespace convoy::cpu
