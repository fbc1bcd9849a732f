// A thread takes one channel of one sample through all its items.

#include "device/cuda/indexing.h"
#include "device/cuda/item_mask.h"

namespace convoy::cuda {
namespace {

struct ItemLayout {
  Divisor channels;
  Index items;

  int64_t threads(int64_t samples) const { return samples * channels.value(); }

  CONVOY_KERNEL Index place(Index thread, Index item) const {
    return (thread / channels * items + item) * channels.value() + thread % channels;
  }

  template <typename Value>
  CONVOY_KERNEL bool counts(const ItemMask<Value>& mask, Index thread, Index item) const {
    return mask.counts(thread / channels * items + item);
  }

  /// The weight of each item in an average.
  template <typename Value>
  CONVOY_KERNEL float share(const ItemMask<Value>& mask, Index thread) const {
    Index count = 0;
    for (Index item = 0; item < items; ++item) count += counts(mask, thread, item) ? 1 : 0;
    return count == 0 ? 0 : 1 / static_cast<float>(count);
  }
};

template <typename Value>
void average_items(cudaStream_t stream, ItemLayout layout, const KernelArgs& args) {
  const Value* x = operand<Value>(args, Role::Input);
  Value* y = operand<Value>(args, Role::Output);
  const ItemMask<Value> mask(args);
  launch_each(stream, layout.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const float share = layout.share(mask, thread);
    float sum = 0;
    for (Index item = 0; item < layout.items; ++item)
      sum += layout.counts(mask, thread, item) ? share * widen(x[layout.place(thread, item)]) : 0;
    y[thread] = stored_as<Value>(sum);
  });
}

template <typename Value>
void spread_over_items(cudaStream_t stream, ItemLayout layout, const KernelArgs& args) {
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  Value* dx = operand<Value>(args, Role::InputGradient);
  const ItemMask<Value> mask(args);
  launch_each(stream, layout.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const float gradient = layout.share(mask, thread) * widen(dy[thread]);
    for (Index item = 0; item < layout.items; ++item)
      dx[layout.place(thread, item)] = stored_as<Value>(layout.counts(mask, thread, item) ? gradient : 0);
  });
}

template <typename Value>
void take_largest_items(cudaStream_t stream, ItemLayout layout, const KernelArgs& args) {
  const Value* x = operand<Value>(args, Role::Input);
  Value* y = operand<Value>(args, Role::Output);
  int32_t* record = args.record();
  const ItemMask<Value> mask(args);
  launch_each(stream, layout.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    float largest = 0;
    int32_t winner = -1;
    for (Index item = 0; item < layout.items; ++item) {
      const float value = widen(x[layout.place(thread, item)]);
      const bool wins = layout.counts(mask, thread, item) && (winner < 0 || value > largest || std::isnan(value));
      largest = wins ? value : largest;
      winner = wins ? static_cast<int32_t>(item) : winner;
    }
    y[thread] = stored_as<Value>(largest);
    if (record != nullptr) record[thread] = winner;
  });
}

template <typename Value>
void return_to_largest_items(cudaStream_t stream, ItemLayout layout, const KernelArgs& args) {
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  const int32_t* record = args.record();
  Value* dx = operand<Value>(args, Role::InputGradient);
  launch_each(stream, layout.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    for (Index item = 0; item < layout.items; ++item)
      dx[layout.place(thread, item)] = record[thread] == static_cast<int32_t>(item) ? dy[thread] : stored_as<Value>(0);
  });
}

ItemLayout item_layout(const KernelSpec& spec) {
  return {Divisor(spec.input[0]), narrow_count(pixel_count(spec.input))};
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const MaskedAvgPool& /*op*/, const KernelSpec& spec, const Context& context) {
  return kernel_of_values(context, [stream = context.stream, layout = item_layout(spec), pass = spec.pass](
                                       auto value, const KernelArgs& args) {
    if (pass == Pass::BackwardData) return spread_over_items<decltype(value)>(stream, layout, args);
    average_items<decltype(value)>(stream, layout, args);
  });
}

std::unique_ptr<Kernel> make_kernel(const MaskedMaxPool& /*op*/, const KernelSpec& spec, const Context& context) {
  return kernel_of_values(context, [stream = context.stream, layout = item_layout(spec), pass = spec.pass](
                                       auto value, const KernelArgs& args) {
    if (pass == Pass::BackwardData) return return_to_largest_items<decltype(value)>(stream, layout, args);
    take_largest_items<decltype(value)>(stream, layout, args);
  });
}

}  // namespace convoy::cuda
