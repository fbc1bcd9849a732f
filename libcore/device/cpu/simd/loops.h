#pragma once

#include <span>

#include "base/matrix.h"
#include "base/random.h"
#include "device/cpu/epilogue.h"
#include "optim/optimizer.h"

// Single-threaded loops, each built for several instruction sets and chosen at run time.

namespace convoy::cpu {

/// In floats, over all the instruction sets.
constexpr int64_t kWidestVector = 16;

/// A window, with the images that it reads and writes.
struct WindowShapes {
  Window window;
  Shape input;
  Shape output;
  bool count_padding = true;  ///< in an average
};

// vector_activation.cpp. A destination may be the same array as a source.

void activate(const Activation& op, const float* input, float* output, int64_t count);

/// `kept` holds the op's slope_source().
void activation_gradient(const Activation& op, const float* kept, const float* output_gradient, float* input_gradient,
                         int64_t count);

// vector_elementwise.cpp. The same holds here.

/// One sample, forward or backward.
void drop_out(const Dropout& op, RandomKey key, const float* source, float* destination, int64_t count);

void apply_epilogue(const Epilogue& epilogue, Range part, float* values);

/// The result's rows are filled up with zeros.
void copy_rows(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result);

/// Sets `total` to the sum of the rows, or adds that to it.
void sum_rows(const float* rows, int64_t row_count, int64_t width, bool accumulate, float* total);

/// Sets `result` to `one * other`, or to `one + other`. An operand whose step is 0, not 1, is one value for all.
void combine(bool multiply, const float* one, int64_t one_step, const float* other, int64_t other_step, float* result,
             int64_t count);

// vector_channels.cpp. These take `count` values as lines of `width` columns, the last of which may be short. A
// destination may be the same array as a source.

/// Lines that are summed in floats, before their sums are added up in doubles.
constexpr int64_t kStripLines = 16;

/// Values, less a centre for each column.
struct Centred {
  const float* values;
  const float* centres;
};

/// Adds each column's sum of `one` to `sums`, and its sum of `one * other` to `products`.
void sum_columns(Centred one, Centred other, int64_t count, int64_t width, double* sums, double* products);

/// (x - centre) * scale + shift + (y - y_centre) * gain, with those five for each column.
struct ColumnMap {
  float* centre;
  float* scale;
  float* shift;
  float* y_centre;
  float* gain;
};

/// The term of `y` is left out if that is null, and then so is that of `x` if it is. The ending is for `x` alone.
void map_columns(const ColumnMap& map, const float* x, const float* y, int64_t count, int64_t width, float* result,
                 const Epilogue& epilogue);

/// numerator / sqrt(variance + epsilon)
void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count, float* result);

// vector_rows.cpp. These take `rows` rows of `width` values.

struct RowNorm {
  int64_t width;
  float epsilon;
  const float* weight;
};

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, const float* input, float* output);
void layer_norm_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                         float* input_gradient);

/// Adds to the weight's gradient in `sums`, and to the bias's after it.
void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                                double* sums);

void softmax_rows(int64_t rows, int64_t width, const float* input, float* output);
void softmax_gradient(int64_t rows, int64_t width, const float* output, const float* output_gradient,
                      float* input_gradient);

// vector_depthwise.cpp, for convolutions of each channel by itself. Weights are [tap][channel], and `rows` counts
// through the whole batch.

/// Adds what these rows of the output give to the weight's gradient in `sums`.
void depthwise_weight_gradient(const WindowShapes& shapes, Range rows, const float* input, const float* output_gradient,
                               float* sums);

/// Offsets along one axis.
struct DepthwiseTap {
  int64_t source;
  int64_t weight;
};

/// Evenly spaced pixels of a result. Each is a weighted sum over every pair of a row's tap and a column's.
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

void weigh_channels(const DepthwiseRun& run);

// vector_pooling.cpp

/// `rows` counts output rows through the whole batch. `record` may be null.
void max_pool(const WindowShapes& shapes, Range rows, const float* input, float* output, int32_t* record);
void avg_pool(const WindowShapes& shapes, Range rows, const float* input, float* output);

/// These two take one sample.
void max_pool_gradient(const WindowShapes& shapes, const float* output_gradient, const int32_t* record,
                       float* input_gradient);
void avg_pool_gradient(const WindowShapes& shapes, const float* output_gradient, float* input_gradient);

// vector_terms.cpp, for the kernels that skip zeros. Runs are read and written in whole vectors, so there must be room
// for kWidestVector floats after each.

/// The run of floats at `offset` in some source, times `weight`.
struct Term {
  int32_t offset;
  float weight;
};

struct TermList {
  Term* begin = nullptr;
  Term* end = nullptr;
  int64_t destination = 0;  ///< the offset of the run that they are added to
};

/// Makes a list in `terms` of each row's values that are not zero. Their offsets are their columns times `stride`.
void list_by_row(const float* matrix, int64_t columns, int64_t stride, Term* terms, std::span<TermList> lists);

/// The same for each column, with an offset for each row.
void list_by_column(const float* matrix, std::span<const int32_t> offsets, Term* terms, std::span<TermList> lists);

/// Adds each list's terms, which are runs of `length` floats, to its destination.
void add_weighted_runs(std::span<const TermList> lists, const float* source, int64_t length, float* destinations);

// vector_optimizer.cpp, for Device::reduce, Device::update and Device::reduce_and_update.

double reduce_gradients(float* total, std::span<const float* const> others, Range slice);
void update_weights(const UpdateRule& rule, const UpdateArrays& arrays, Range slice);
bool update_by_sum(const UpdateRule& rule, const UpdateArrays& arrays, std::span<const float* const> others,
                   Range slice);

}  // namespace convoy::cpu
