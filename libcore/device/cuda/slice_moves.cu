#include "device/cuda/indexing.h"
#include "device/cuda/launch.h"
#include "device/cuda/slice_moves.h"
#include "device/cuda/values.h"

namespace convoy::cuda {
namespace {

/// A phase's layers are evenly spaced, in the kernel and in the source. This is the step from one to the next.
AxisTap layer_step(const SlicePhase& phase) {
  if (phase.layers.size() == 1) return {0, 0};
  return {phase.layers[1].tap - phase.layers[0].tap, phase.layers[1].source - phase.layers[0].source};
}

template <typename Value>
void stack_slices_of(cudaStream_t stream, const SlicedConv& plan, const SlicePhase& phase, Range slices,
                     const Value* volumes, Value* stacks) {
  const Divisor layers(std::ssize(phase.layers));
  const Divisor values(plan.source_values());
  const Divisor per_sample(phase.count);
  const Index first = narrow_count(slices.begin);
  const int64_t depth = plan.source[1];
  const int64_t first_source = phase.layers[0].source;
  const int64_t per_layer = layer_step(phase).source;
  const int64_t per_slice = phase.source_step;
  launch_each(stream, slices.size() * values.value() * layers.value(), [=] CONVOY_KERNEL(Index i) {
    const Index slice = first + i / layers / values;
    const int64_t source = first_source + i % layers * per_layer + slice % per_sample * per_slice;
    const bool is_inside = source >= 0 && source < depth;
    stacks[i] = is_inside ? volumes[(slice / per_sample * depth + source) * values.value() + i / layers % values]
                          : stored_as<Value>(0);
  });
}

template <typename Value>
void place_slices_of(cudaStream_t stream, const SlicedConv& plan, const SlicePhase& phase, Range slices,
                     const Value* images, Value* volumes) {
  const Divisor values(plan.result_values());
  const Divisor per_sample(phase.count);
  const Index first = narrow_count(slices.begin);
  const Index depth = narrow_count(plan.result[1]);
  const Index first_place = narrow_count(phase.first);
  const Index step = narrow_count(phase.step);
  launch_each(stream, slices.size() * values.value(), [=] CONVOY_KERNEL(Index i) {
    const Index slice = first + i / values;
    const Index place = slice / per_sample * depth + first_place + slice % per_sample * step;
    volumes[place * values.value() + i % values] = images[i];
  });
}

}  // namespace

void stack_slices(const Context& context, const SlicedConv& plan, const SlicePhase& phase, Range slices,
                  const void* volumes, void* stacks) {
  with_value_type(context.precision, [&](auto value) {
    using Value = decltype(value);
    stack_slices_of(context.stream, plan, phase, slices, static_cast<const Value*>(volumes),
                    static_cast<Value*>(stacks));
  });
}

void place_slices(const Context& context, const SlicedConv& plan, const SlicePhase& phase, Range slices,
                  const void* images, void* volumes) {
  with_value_type(context.precision, [&](auto value) {
    using Value = decltype(value);
    place_slices_of(context.stream, plan, phase, slices, static_cast<const Value*>(images),
                    static_cast<Value*>(volumes));
  });
}

void regroup_weight(const Context& context, const SlicePhase& phase, int64_t depth, const float* weight,
                    float* regrouped) {
  const Conv& conv = std::get<Conv>(phase.spec.op);
  const Divisor taps(conv.window.area());
  const Divisor inputs(phase.spec.input[0] / conv.groups);
  const Divisor layers(std::ssize(phase.layers));
  const int64_t first_layer = phase.layers[0].tap;
  const int64_t step = layer_step(phase).tap;
  launch_each(context.stream, conv.channels * inputs.value() * taps.value(), [=] CONVOY_KERNEL(Index i) {
    const Index row = i / taps / inputs;
    const int64_t filter = row / layers * inputs.value() + i / taps % inputs;
    regrouped[i] = weight[(filter * depth + first_layer + row % layers * step) * taps.value() + i % taps];
  });
}

}  // namespace convoy::cuda
