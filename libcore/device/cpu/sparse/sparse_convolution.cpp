// A convolution is linear, so an output is the background's output, plus the weights times the difference between each
// active pixel in its window and the background. One matrix product gives every tap's term for every pixel, and the
// background is one more row of that product.

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/vector_clones.h"
#include "device/cpu/sparse/sparse_layer.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// Computes result[rows, columns] = left * right + kept * result, as sgemm does. A mark is 'T' to transpose the factor,
/// and otherwise 'N'.
void multiply_rows(StridedRows<const float> left, char left_mark, StridedRows<const float> right, char right_mark,
                   int64_t rows, int64_t columns, int64_t depth, float kept, StridedRows<float> result) {
  const OneThread alone;
  const dnnl_status_t status = dnnl_sgemm(left_mark, right_mark, rows, columns, depth, 1, left.values, left.stride,
                                          right.values, right.stride, kept, result.values, result.stride);
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  ensure(status == dnnl_success, "oneDNN multiplies matrices");
}

// Terms should stay in the cache, but each product also copies the weights.
constexpr int64_t kTermValues = int64_t{1} << 16;
constexpr int64_t kLeastTermRows = 128;

/// Some rows of the product: row 0 is the background's, and row r that of source r - 1.
struct TermRows {
  const Footprint& footprint;
  const PixelSet& sources;
  const Spread& spread;
  Range rows;
  int64_t stride;  ///< The map_stride() of the output.

  template <typename Visit>
  void for_each(const Visit& visit) const {
    const int64_t width = footprint.taps() * stride;
    const int64_t step = stride;
    const int64_t first = rows.begin;
    footprint.for_each_tap(sources, spread, {std::max<int64_t>(first, 1) - 1, rows.end - 1},
                           [&](int64_t source, int64_t tap, int64_t output) {
                             const int64_t term = (source + 1 - first) * width + tap * step;
                             for (int64_t i = 0; i < step; i += kOctet) visit(term + i, (output + 1) * step + i);
                           });
  }
};

CONVOY_VECTOR_CLONES void scatter_terms(const TermRows& rows, const float* terms, float* output) {
  rows.for_each([=](int64_t term, int64_t place) { *octet_at(output + place) += *octet_at(terms + term); });
}

CONVOY_VECTOR_CLONES void gather_terms(const TermRows& rows, const float* output, float* terms) {
  rows.for_each([=](int64_t term, int64_t place) { *octet_at(terms + term) = *octet_at(output + place); });
}

CONVOY_VECTOR_CLONES void repeat_first_row(float* rows, int64_t stride, int64_t count) {
  for (int64_t row = 1; row < count; ++row) {
    for (int64_t i = 0; i < stride; i += kOctet) *octet_at(rows + row * stride + i) = *octet_at(rows + i);
  }
}

class SparseConvolution final : public SparseLayer {
 public:
  SparseConvolution(const PrefixLayer& layer, bool background_is_zero)
      : layer_(layer),
        footprint_(layer, background_is_zero),
        inputs_(layer.input[0]),
        outputs_(layer.output[0]),
        stride_(map_stride(outputs_)),
        width_(footprint_.taps() * stride_),
        most_rows_(std::max(kLeastTermRows, kTermValues / width_)),
        differences_(most_rows_ * inputs_),
        weight_gradient_(layer.weight.gradient ? packed_values() : 0),
        bias_gradient_(stride_) {}

  const Footprint* footprint() const override { return &footprint_; }
  bool keeps_input() const override { return true; }

  /// The packed weights are laid out as [input channel, tap, output channel].
  int64_t packed_values() const override { return inputs_ * width_; }

  void pack(const float* weights, float* packed) const override {
    const int64_t columns = inputs_ * footprint_.taps();
    transpose({weights + layer_.weight.weights, columns}, outputs_, columns, {packed, stride_});
  }

  void forward(const LayerPass& pass) override {
    for_each_chunk(pass, [&](const TermRows& rows, float* terms) {
      take_differences(pass, rows.rows);
      multiply_rows({differences_.data(), inputs_}, 'N', {pass.packed, width_}, 'N', rows.rows.size(), width_, inputs_,
                    0, {terms, width_});
      if (rows.rows.begin == 0) fill_with_background(pass, terms);
      scatter_terms(rows, terms, pass.output);
    });
  }

  void backward(const LayerPass& pass, const float* output_gradient, float* input_gradient) override {
    std::vector<double> total(stride_);
    add_map_rows({output_gradient, stride_}, pass.trace.spread.output.size() + 1, total);
    std::ranges::transform(total, bias_gradient_, bias_gradient_.begin(), std::plus());
    std::vector<double> background(inputs_);
    for_each_chunk(pass, [&](const TermRows& rows, float* terms) {
      const int64_t count = rows.rows.size();
      std::fill_n(terms, count * width_, 0.0F);
      for (int64_t tap = 0; rows.rows.begin == 0 && tap < footprint_.taps(); ++tap)
        std::ranges::copy(total, terms + tap * stride_);
      gather_terms(rows, output_gradient, terms);
      if (layer_.weight.gradient) {
        take_differences(pass, rows.rows);
        multiply_rows({differences_.data(), inputs_}, 'T', {terms, width_}, 'N', inputs_, width_, count,
                      std::exchange(has_gradient_, true) ? 1 : 0, {weight_gradient_.data(), width_});
      }
      if (input_gradient == nullptr) return;
      multiply_rows({terms, width_}, 'N', {pass.packed, width_}, 'T', count, inputs_, width_, 0,
                    {differences_.data(), inputs_});
      give_differences(pass, rows.rows, input_gradient, background);
    });
    if (input_gradient == nullptr) return;
    std::fill(std::ranges::copy(background, input_gradient).out, input_gradient + map_stride(inputs_), 0.0F);
  }

  void flush(float* gradient, int64_t first) override {
    const int64_t rows = inputs_ * footprint_.taps();
    if (layer_.weight.gradient)
      transpose({weight_gradient_.data(), stride_}, rows, outputs_,
                {gradient + (*layer_.weight.gradient - first), rows});
    for (int64_t channel = 0; layer_.bias && layer_.bias->gradient && channel < outputs_; ++channel)
      gradient[*layer_.bias->gradient - first + channel] = static_cast<float>(bias_gradient_[channel]);
    has_gradient_ = false;
    std::ranges::fill(bias_gradient_, 0);
  }

 private:
  template <typename Work>
  void for_each_chunk(const LayerPass& pass, const Work& work) {
    const PixelSet& sources = footprint_.sources(pass.pixels, pass.trace.spread);
    const Range all{0, sources.size() + 1};
    const int64_t chunks = ceil_div(all.size(), most_rows_);
    float* terms = ensure_size(terms_, ceil_div(all.size(), chunks) * width_);
    for (int64_t chunk = 0; chunk < chunks; ++chunk)
      work(TermRows{footprint_, sources, pass.trace.spread, all.part(chunk, chunks), stride_}, terms);
  }

  /// The input map's row for a row of the product after the first, or 0 for a pixel of the ring (see Footprint).
  int64_t input_row(const LayerPass& pass, int64_t row) const {
    return footprint_.has_ring() ? pass.trace.spread.origins[row - 1] + 1 : row;
  }

  void take_differences(const LayerPass& pass, Range rows) {
    const float* background = pass.input;
    float* difference = differences_.data();
    for (int64_t row = rows.begin; row < rows.end; ++row, difference += inputs_) {
      if (row == 0) {
        std::copy_n(background, inputs_, difference);
      } else if (const int64_t own = input_row(pass, row); own == 0) {
        std::transform(background, background + inputs_, difference, std::negate());
      } else {
        const float* values = pass.input + own * map_stride(inputs_);
        std::transform(values, values + inputs_, background, difference, std::minus());
      }
    }
  }

  /// The backward pass of take_differences().
  void give_differences(const LayerPass& pass, Range rows, float* input_gradient,
                        std::vector<double>& background) const {
    const int64_t stride = map_stride(inputs_);
    const float* difference = differences_.data();
    for (int64_t row = rows.begin; row < rows.end; ++row, difference += inputs_) {
      const double sign = row == 0 ? 1 : -1;
      for (int64_t channel = 0; channel < inputs_; ++channel) background[channel] += sign * difference[channel];
      if (row == 0 || input_row(pass, row) == 0) continue;
      float* own = input_gradient + input_row(pass, row) * stride;
      std::fill(std::copy_n(difference, inputs_, own), own + stride, 0.0F);
    }
  }

  void fill_with_background(const LayerPass& pass, const float* terms) const {
    std::vector<double> sums(stride_);
    if (layer_.bias) std::copy_n(pass.weights + layer_.bias->weights, outputs_, sums.begin());
    add_map_rows({terms, stride_}, footprint_.taps(), sums);
    std::ranges::copy(sums, pass.output);
    repeat_first_row(pass.output, stride_, pass.trace.spread.output.size() + 1);
  }

  PrefixLayer layer_;
  Footprint footprint_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t stride_;
  int64_t width_;  // of a row of terms
  int64_t most_rows_;
  std::vector<float> differences_;
  std::vector<float> terms_;
  std::vector<float> weight_gradient_;  // laid out as the packed weights
  std::vector<double> bias_gradient_;
  bool has_gradient_ = false;
};

}  // namespace

CONVOY_VECTOR_CLONES void add_map_rows(StridedRows<const float> rows, int64_t count, std::vector<double>& sums) {
  constexpr int64_t kRowsInFloat = 32;
  for (int64_t first = 0; first < count; first += kRowsInFloat) {
    for (int64_t i = 0; i < rows.stride; i += kOctet) {
      Float8 sum{};
      for (int64_t row = first; row < std::min(count, first + kRowsInFloat); ++row) sum += *octet_at(rows[row] + i);
      for (int64_t lane = 0; lane < kOctet; ++lane) sums[i + lane] += sum[lane];
    }
  }
}

std::unique_ptr<SparseLayer> make_sparse_convolution(const PrefixLayer& layer, bool background_is_zero) {
  return std::make_unique<SparseConvolution>(layer, background_is_zero);
}

}  // namespace convoy::cpu
