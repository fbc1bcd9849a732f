#pragma once

#include <span>

#include "base/matrix.h"
#include "base/random.h"
#include "device/cpu/epilogue.h"
#include "optim/optimizer.h"

// Single-threaded loops, each built for several instruction sets and chosen at run time.

namespace convoy::cpu {

/// The floats in the widest vector of any instruction set.
constexpr int64_t kWidestVector = 16;

/// A window, with the shapes of the images that it reads and writes.
struct WindowShapes {
  Window window;
  Shape input;
  Shape output;
  bool count_padding = true;  ///< Whether an average counts the padding.
};

// Defined in activation.cpp. A destination may be the same array as a source.

void activate(const Activation& op, const float* input, float* output, int64_t count);

/// `kept` is the tensor that op.slope_source() names: the forward pass's input or output.
void activation_gradient(const Activation& op, const float* kept, const float* output_gradient, float* input_gradient,
                         int64_t count);

// Defined in elementwise.cpp. A destination may be the same array as a source.

/// Applies dropout to one sample's values, or to their gradient.
void drop_out(const Dropout& op, RandomKey key, const float* source, float* destination, int64_t count);

void apply_epilogue(const Epilogue& epilogue, Range part, float* values);

/// Copies a matrix, and pads each row of `result` with zeros up to its stride.
void copy_rows(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result);

/// Sets `total` to the sum of the rows, or adds the sum to `total` if `accumulate`.
void sum_rows(StridedRows<const float> rows, int64_t row_count, int64_t width, bool accumulate, float* total);
inline void sum_rows(const float* rows, int64_t row_count, int64_t width, bool accumulate, float* total) {
  sum_rows({rows, width}, row_count, width, accumulate, total);
}

/// Sets `result` to `one * other`, or to `one + other`. A step is 1, or 0 to broadcast a single value.
void combine(bool multiply, const float* one, int64_t one_step, const float* other, int64_t other_step, float* result,
             int64_t count);

// Defined in channels.cpp. These functions treat `count` values as lines of `width` columns, and the last line may be
// short. A destination may be the same array as a source.

/// The number of lines that are summed in float before their sum is added to a double.
constexpr int64_t kStripLines = 16;

/// Values, minus a centre for each column.
struct Centred {
  const float* values;
  const float* centres;
};

/// Adds each column's sum of `one` to `sums`, and its sum of `one * other` to `products`.
void sum_columns(Centred one, Centred other, int64_t count, int64_t width, double* sums, double* products);

/// The per-column coefficients of (x - centre) * scale + shift + (y - y_centre) * gain.
struct ColumnMap {
  float* centre;
  float* scale;
  float* shift;
  float* y_centre;
  float* gain;
};

/// Computes the formula of ColumnMap. If `y` is null, its term is left out; `x` may then be null too, which leaves only
/// the shift. `epilogue` applies only when there is `x` and no `y`.
void map_columns(const ColumnMap& map, const float* x, const float* y, int64_t count, int64_t width, float* result,
                 const Epilogue& epilogue);

/// numerator / sqrt(variance + epsilon)
void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count, float* result);

// Defined in rows.cpp. These functions take `rows` rows of `width` values.

struct RowNorm {
  int64_t width;
  float epsilon;
  const float* weight;
};

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, const float* input, float* output);
void layer_norm_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                         float* input_gradient);

/// Adds the weight's gradient to the first `norm.width` values of `sums`, and the bias's gradient to the next.
void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                                double* sums);

struct Odds {
  float largest;
  double total;
};

/// Sums exp(score - the largest score), and writes those terms to `odds` unless it is null.
Odds row_odds(const float* scores, int64_t width, float* odds);

void softmax_rows(int64_t rows, int64_t width, const float* input, float* output);
void softmax_gradient(int64_t rows, int64_t width, const float* output, const float* output_gradient,
                      float* input_gradient);

// Defined in depthwise.cpp. Weights are laid out as [tap][channel], and `rows` counts through the whole batch.

/// Adds the contribution of the output rows `rows` to the weight's gradient in `sums`.
void depthwise_weight_gradient(const WindowShapes& shapes, Range rows, const float* input, const float* output_gradient,
                               float* sums);

/// One tap's offsets along one axis, into the source and into the weights.
struct DepthwiseTap {
  int64_t source;
  int64_t weight;
};

/// Evenly spaced pixels of a depthwise convolution's result. Each pixel is a weighted sum over every pair of a tap in
/// `rows` and a tap in `columns`.
struct DepthwiseRun {
  const float* source = nullptr;
  int64_t source_step = 0;
  std::span<const DepthwiseTap> rows;
  std::span<const DepthwiseTap> columns;
  const float* weights = nullptr;
  int64_t channels = 0;
  int64_t pixels = 0;
  float* result = nullptr;
  int64_t result_step = 0;
  const float* bias = nullptr;
  Epilogue epilogue;
};

void depthwise_convolve(const DepthwiseRun& run);

// Defined in pooling.cpp.

/// `rows` counts output rows through the whole batch. `record` may be null.
void max_pool(const WindowShapes& shapes, Range rows, const float* input, float* output, int32_t* record);
void avg_pool(const WindowShapes& shapes, Range rows, const float* input, float* output);

/// The gradient functions of both pools take one sample.
void max_pool_gradient(const WindowShapes& shapes, const float* output_gradient, const int32_t* record,
                       float* input_gradient);
void avg_pool_gradient(const WindowShapes& shapes, const float* output_gradient, float* input_gradient);

// Defined in terms.cpp, for the kernels that skip zeros. A run is a contiguous range of floats. Runs are read and
// written in whole vectors, so there must be room for kWidestVector floats after each.

/// The run of floats at `offset` in some source, times `weight`.
struct Term {
  int32_t offset;
  float weight;
};

struct TermList {
  Term* begin = nullptr;
  Term* end = nullptr;
  int64_t destination = 0;  ///< The offset of the run that the terms are added to.
};

/// Fills one list for each row of `matrix` with the row's non-zero values, using `terms` as storage. A term's offset is
/// its column times `stride`.
void list_by_row(const float* matrix, int64_t columns, int64_t stride, Term* terms, std::span<TermList> lists);

/// Like list_by_row(), but fills one list for each column. A term's offset is `offsets[row]`.
void list_by_column(const float* matrix, std::span<const int32_t> offsets, Term* terms, std::span<TermList> lists);

/// Adds each list's terms, which are runs of `length` floats, to its destination.
void add_weighted_runs(std::span<const TermList> lists, const float* source, int64_t length, float* destinations);

// Defined in optimizer.cpp. These implement Device::reduce, Device::update and Device::checked_update.

double reduce_gradients(float* total, std::span<const float* const> others, Range slice);
void update_weights(const UpdateRule& rule, const UpdateArrays& arrays, Range slice);
bool update_and_check(const UpdateRule& rule, const UpdateArrays& arrays, Range slice);

}  // namespace convoy::cpu
