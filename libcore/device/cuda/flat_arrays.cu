#include <algorithm>

#include "device/cuda/flat_arrays.h"
#include "device/cuda/launch.h"
#include "device/cuda/values.h"

namespace convoy::cuda {
namespace {

constexpr int64_t kLeastSquaresPerWarp = 512;

template <typename From, typename To>
void convert_array(cudaStream_t stream, const From* from, To* to, int64_t count) {
  launch_each(stream, count, [=] CONVOY_KERNEL(Index i) { to[i] = stored_as<To>(widen(from[i])); });
}

CONVOY_ANYWHERE void update_value(const UpdateFactors& factors, const UpdateArrays& arrays, Index i) {
  const float weight = arrays.weights[i];
  float direction = factors.scale * arrays.gradient[i] + factors.weight_decay * weight;
  if (arrays.exp_avg_sq != nullptr) {
    const float exp_avg = arrays.exp_avg[i] + factors.one_minus_beta1 * (direction - arrays.exp_avg[i]);
    const float exp_avg_sq =
        arrays.exp_avg_sq[i] + factors.one_minus_beta2 * (direction * direction - arrays.exp_avg_sq[i]);
    arrays.exp_avg[i] = exp_avg;
    arrays.exp_avg_sq[i] = exp_avg_sq;
    direction = exp_avg / (sqrtf(exp_avg_sq) + factors.epsilon);
  } else if (arrays.exp_avg != nullptr) {
    direction += factors.momentum * arrays.exp_avg[i];
    arrays.exp_avg[i] = direction;
  }
  arrays.weights[i] = weight * factors.shrink - factors.lr * direction;
}

}  // namespace

void add_array(const Context& context, float* sums, const float* values, int64_t count) {
  launch_each(context.stream, count, [=] CONVOY_KERNEL(Index i) { sums[i] += values[i]; });
}

int64_t sum_squares(const Context& context, const float* values, int64_t count, double* partials) {
  const Index total = narrow_count(count);
  const auto length = static_cast<Index>(
      std::max(kLeastSquaresPerWarp, round_up(ceil_div(count, StepKernels::kMostPartials), kWarpLanes)));
  launch_rows(context.stream, ceil_div(count, length), [=] CONVOY_KERNEL(Index row, const Warp& warp) {
    const Index first = row * length;
    // In double, since a float's square can overflow.
    const double sum = warp.sum(total - first < length ? total - first : length,
                                [&](Index i) { return double{values[first + i]} * values[first + i]; });
    warp.once([&] { partials[row] = sum; });
  });
  return ceil_div(count, length);
}

void update_array(const Context& context, const UpdateFactors& factors, const UpdateArrays& arrays, int64_t count) {
  launch_each(context.stream, count, [factors, arrays] CONVOY_KERNEL(Index i) { update_value(factors, arrays, i); });
}

void update_group(const Context& context, const StepState* state, GroupSettings group, const UpdateArrays& arrays,
                  int64_t count) {
  launch_each(context.stream, count, [state, group, arrays] CONVOY_KERNEL(Index i) {
    if (state->status == StepStatus::Apply) update_value(state->factors.for_group(group), arrays, i);
  });
}

void narrow_array(const Context& context, const float* values, void* activations, int64_t count) {
  with_value_type(context.precision, [&](auto type) {
    convert_array(context.stream, values, static_cast<decltype(type)*>(activations), count);
  });
}

void widen_array(const Context& context, const void* activations, float* values, int64_t count) {
  with_value_type(context.precision, [&](auto type) {
    convert_array(context.stream, static_cast<const decltype(type)*>(activations), values, count);
  });
}

}  // namespace convoy::cuda
