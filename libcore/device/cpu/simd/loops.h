#pragma once

#include <cstring>
#include <span>

#include "base/matrix.h"
#include "base/random.h"
#include "device/cpu/epilogue.h"
#include "optim/optimizer.h"

// Single-threaded loops, each built for several instruction sets and chosen at run time. The activations
// that one call takes all have the same type, unless its comment says otherwise.

namespace convoy::cpu {

/// The floats in the widest vector of any instruction set.
constexpr int64_t kWidestVector = 16;

/// A window, with the shapes of the images that it reads and writes.
struct WindowShapes {
  Window window;
  Shape input;
  Shape output;
  bool count_padding = true;  ///< Whether an average counts the padding.

  /// Whether each pixel of the input is under exactly one window.
  bool windows_tile() const {
    return window.kernel == window.stride && window.dilation == Window::Pair{1, 1} &&
           window.start(0, output[1]) >= input[1] && window.start(1, output[2]) >= input[2];
  }
};

// Defined in activation.cpp. A destination may be the same array as a source.

void activate(const Activation& op, ConstValues input, Values output, int64_t count);

/// `kept` is the tensor that op.slope_source() names: the forward pass's input or output.
void activation_gradient(const Activation& op, ConstValues kept, ConstValues output_gradient, Values input_gradient,
                         int64_t count);

// Defined in elementwise.cpp. A destination may be the same array as a source.

/// Copies values from either type to either type.
void convert(ConstValues source, int64_t count, Values result);
inline void clear(Values values, int64_t count) { std::memset(values.bytes(), 0, count * values.value_bytes()); }

/// Applies dropout to one sample's values, or to their gradient.
void drop_out(const Dropout& op, RandomKey key, ConstValues source, Values destination, int64_t count);

void apply_epilogue(const Epilogue& epilogue, Range part, Values values);

/// Sets `total` to the sum of the rows, or adds the sum to `total` if `accumulate`.
void sum_rows(ConstValues rows, int64_t stride, int64_t row_count, int64_t width, bool accumulate, float* total);
inline void sum_rows(ConstValues rows, int64_t row_count, int64_t width, bool accumulate, float* total) {
  sum_rows(rows, width, row_count, width, accumulate, total);
}

/// Sets `result` to `one * other`, or to `one + other`. A step is 1, or 0 to broadcast a single value.
void combine(bool multiply, ConstValues one, int64_t one_step, ConstValues other, int64_t other_step, Values result,
             int64_t count);

// Defined in channels.cpp. These functions treat `count` values as lines of `width` columns, and the last line may be
// short. A destination may be the same array as a source.

/// The number of lines that are summed in float before their sum is added to a double.
constexpr int64_t kStripLines = 16;

/// Values, minus a centre for each column.
struct Centred {
  ConstValues values;
  const float* centres;
};

/// Adds each column's sum of `one` to `sums`, and its sum of `one * other` to `products`. Both need room
/// for whole vectors.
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
void map_columns(const ColumnMap& map, ConstValues x, ConstValues y, int64_t count, int64_t width, Values result,
                 const Epilogue& epilogue);

/// numerator / sqrt(variance + epsilon)
void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count, float* result);

// Defined in rows.cpp. These functions take `rows` rows of `width` values.

struct RowNorm {
  int64_t width;
  float epsilon;
  const float* weight;
  bool is_centred;  ///< False for RMS norm.
};

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, ConstValues input, Values output);
void layer_norm_gradient(const RowNorm& norm, int64_t rows, ConstValues input, ConstValues output_gradient,
                         Values input_gradient);

/// Adds the gradients of the weight and the bias to their sums, which need room for whole vectors.
void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, ConstValues input, ConstValues output_gradient,
                                double* weight_sums, double* bias_sums);

struct Odds {
  float largest;
  double total;
};

/// Sums exp(score - the largest score), and writes those terms to `odds` unless it is null.
Odds row_odds(const float* scores, int64_t width, float* odds);

void softmax_rows(int64_t rows, int64_t width, const float* input, float* output);
void softmax_gradient(int64_t rows, int64_t width, const float* output, const float* output_gradient,
                      float* input_gradient);

// Defined in tokens.cpp.

/// Turns one query's `seen` scores into probabilities, and applies dropout. Unless `slopes` is null, it turns the
/// gradient of that result into the scores'. Both need room for whole vectors.
void attention_softmax(const Dropout& op, RandomKey key, int64_t seen, float* scores, float* slopes);

/// Turns one token's `heads` of `width` features by its row of Rotary::table(), or back. It may work in place.
void rotate_heads(const float* angles, bool backward, int64_t width, int64_t heads, ConstValues source,
                  Values destination);

void add_scaled(ConstValues values, float factor, int64_t count, float* sums);

// Defined in pooling.cpp. A record has 32 or 16 bits, whatever the activations' type.

/// `rows` counts output rows through the whole batch. `record` may be null.
void max_pool(const WindowShapes& shapes, Range rows, ConstValues input, Values output, Values record);
void avg_pool(const WindowShapes& shapes, Range rows, ConstValues input, Values output);

/// The gradient functions of both pools take one sample. Where windows overlap, they add up in `input_gradient`.
void max_pool_gradient(const WindowShapes& shapes, ConstValues output_gradient, ConstValues record,
                       Values input_gradient);
void avg_pool_gradient(const WindowShapes& shapes, ConstValues output_gradient, Values input_gradient);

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
