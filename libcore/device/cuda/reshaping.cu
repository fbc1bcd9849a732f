// Each thread finds the source of one output value, so that the writes are contiguous.

#include "device/cuda/columns.h"
#include "device/cuda/copying.h"

namespace convoy::cuda {
namespace {

template <typename P>
void copy_packs(cudaStream_t stream, const P* source, P* destination, int64_t count) {
  launch_each(stream, count, [=] CONVOY_KERNEL(Index i) { destination[i] = source[i]; });
}

/// Converts between an offset in a sample's memory and a flat index in PyTorch's order.
struct Layout {
  Divisor channels;
  Divisor pixels;

  CONVOY_ANYWHERE Index number_at(Index place) const { return place % channels * pixels.value() + place / channels; }
  CONVOY_ANYWHERE Index place_of(Index number) const { return number % pixels * channels.value() + number / pixels; }
};

Layout layout_of(const Shape& shape) { return {Divisor(shape[0]), Divisor(pixel_count(shape))}; }

struct Reshaping {
  Layout from;
  Layout to;
  Divisor values;

  CONVOY_ANYWHERE Index operator()(Index place) const {
    return place / values * values.value() + from.place_of(to.number_at(place % values));
  }
};

template <typename Value, typename Source>
void gather_values(cudaStream_t stream, Pass pass, Source source_of, int64_t values, const KernelArgs& args) {
  const Value* source = operand<Value>(args, source_role(pass));
  Value* destination = operand<Value>(args, destination_role(pass));
  launch_each(stream, args.samples * values, [=] CONVOY_KERNEL(Index i) { destination[i] = source[source_of(i)]; });
}

template <typename Source>
std::unique_ptr<Kernel> make_gather(Source source_of, const KernelSpec& spec, const Context& context) {
  const cudaStream_t stream = context.stream;
  const int64_t values = element_count(spec.input);
  return kernel_of_values(context, [=, pass = spec.pass](auto value, const KernelArgs& args) {
    gather_values<decltype(value)>(stream, pass, source_of, values, args);
  });
}

std::unique_ptr<Kernel> make_reshape(Shape from, const KernelSpec& spec, const Context& context) {
  Shape to = spec.output();
  const auto is_flat = [](const Shape& shape) { return shape[0] == 1 || pixel_count(shape) == 1; };
  if (from[0] == to[0] || (is_flat(from) && is_flat(to)))
    return make_copy(source_role(spec.pass), destination_role(spec.pass), element_count(to), context);
  if (spec.pass == Pass::BackwardData) std::swap(from, to);
  return make_gather(Reshaping{layout_of(from), layout_of(to), Divisor(element_count(to))}, spec, context);
}

template <typename Value>
void repeat_weight(cudaStream_t stream, Layout layout, Divisor values, const KernelArgs& args) {
  const float* weight = args[Role::Weight];
  Value* output = operand<Value>(args, Role::Output);
  launch_each(stream, args.samples * values.value(),
              [=] CONVOY_KERNEL(Index i) { output[i] = stored_as<Value>(weight[layout.number_at(i % values)]); });
}

template <typename Value>
void sum_over_samples(cudaStream_t stream, Layout layout, Index values, const KernelArgs& args) {
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  float* gradients = args[Role::WeightGradient];
  const Index samples = narrow_count(args.samples);
  const bool accumulate = args.accumulate;
  launch_each(stream, values, [=] CONVOY_KERNEL(Index i) {
    float& gradient = gradients[layout.number_at(i)];
    CompensatedSum sum;
    if (accumulate) sum.add(gradient);
    load_ahead(
        samples, [&](Index sample) { return dy[sample * values + i]; },
        [&](Index /*sample*/, Value value) { sum.add(widen(value)); });
    gradient = sum.value();
  });
}

}  // namespace

std::unique_ptr<Kernel> make_copy(Role from, Role to, int64_t sample_values, const Context& context) {
  const int64_t size = pack_size(context, sample_values);
  return kernel_of_packs(context, size, [=, stream = context.stream](auto pack, const KernelArgs& args) {
    using P = decltype(pack);
    copy_packs(stream, operand<P>(args, from), operand<P>(args, to), args.samples * sample_values / size);
  });
}

std::unique_ptr<Kernel> make_kernel(const Flatten& op, const KernelSpec& spec, const Context& context) {
  return make_reshape(op.channels_last ? spec.output() : spec.input, spec, context);
}

std::unique_ptr<Kernel> make_kernel(const Reshape& /*op*/, const KernelSpec& spec, const Context& context) {
  return make_reshape(spec.input, spec, context);
}

std::unique_ptr<Kernel> make_kernel(const Transpose& op, const KernelSpec& spec, const Context& context) {
  const Shape output = spec.output();
  const bool is_backward = spec.pass == Pass::BackwardData;
  const std::vector<int64_t> source_strides = strides_of(is_backward ? output : spec.input);
  std::vector<int64_t> strides(output.size());
  for (size_t axis = 0; axis < output.size(); ++axis) {
    const auto input_axis = static_cast<size_t>(op.axes[axis]);
    strides[is_backward ? input_axis : axis] = source_strides[is_backward ? axis : input_axis];
  }
  return make_gather(StridedView(is_backward ? spec.input : output, strides, element_count(output)), spec, context);
}

std::unique_ptr<Kernel> make_kernel(const Constant& op, const KernelSpec& spec, const Context& context) {
  const cudaStream_t stream = context.stream;
  const Layout layout = layout_of(op.shape);
  const Divisor values(element_count(op.shape));
  return kernel_of_values(context, [=, pass = spec.pass](auto value, const KernelArgs& args) {
    if (pass == Pass::BackwardWeights) return sum_over_samples<decltype(value)>(stream, layout, values.value(), args);
    repeat_weight<decltype(value)>(stream, layout, values, args);
  });
}

}  // namespace convoy::cuda
