// Layer norm, RMS norm and softmax. A warp takes a pixel, and reads it several times, from the cache after the first.

#include "device/cuda/columns.h"

namespace convoy::cuda {
namespace {

struct Pixels {
  cudaStream_t stream;
  int64_t per_sample;
  Index channels;
};

struct NormRule {
  float epsilon;
  bool is_centred;
};

struct alignas(8) Normalizer {
  float mean;
  float inverse_deviation;

  CONVOY_ANYWHERE float operator()(float value) const { return (value - mean) * inverse_deviation; }
};

template <typename Value>
CONVOY_KERNEL Normalizer normalizer_of(const Warp& warp, const Value* x, Index channels, NormRule rule) {
  const auto count = static_cast<float>(channels);
  const float origin = widen(x[0]);
  const float mean =
      rule.is_centred ? origin + warp.sum(channels, [&](Index c) { return widen(x[c]) - origin; }) / count : 0;
  const float squares = warp.sum(channels, [&](Index c) { return (widen(x[c]) - mean) * (widen(x[c]) - mean); });
  return {mean, 1 / sqrtf(squares / count + rule.epsilon)};
}

template <typename Value>
void normalize_pixels(const Pixels& pixels, NormRule rule, const KernelArgs& args) {
  const Index channels = pixels.channels;
  const Value* inputs = operand<Value>(args, Role::Input);
  Value* outputs = operand<Value>(args, Role::Output);
  const float* weight = args[Role::Weight];
  const float* bias = args[Role::Bias];
  launch_rows(pixels.stream, args.samples * pixels.per_sample, [=] CONVOY_KERNEL(Index pixel, const Warp& warp) {
    const Value* x = inputs + pixel * channels;
    const Normalizer normal = normalizer_of(warp, x, channels, rule);
    warp.each(channels, [&](Index c) {
      const float value = normal(widen(x[c]));
      const float shift = bias == nullptr ? 0 : bias[c];
      outputs[pixel * channels + c] = stored_as<Value>(weight == nullptr ? value : value * weight[c] + shift);
    });
  });
}

template <typename Value>
void normalize_pixels_back(const Pixels& pixels, NormRule rule, const KernelArgs& args) {
  const Index channels = pixels.channels;
  const Value* inputs = operand<Value>(args, Role::Input);
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  Value* dx = operand<Value>(args, Role::InputGradient);
  const float* weight = args[Role::Weight];
  launch_rows(pixels.stream, args.samples * pixels.per_sample, [=] CONVOY_KERNEL(Index pixel, const Warp& warp) {
    const Index first = pixel * channels;
    const Value* x = inputs + first;
    const Normalizer normal = normalizer_of(warp, x, channels, rule);
    const auto gradient = [&](Index c) {
      return unfused_product(widen(dy[first + c]), weight == nullptr ? 1 : weight[c]);
    };
    const auto count = static_cast<float>(channels);
    const float level = rule.is_centred ? warp.sum(channels, gradient) / count : 0;
    const float tilt = warp.sum(channels, [&](Index c) { return gradient(c) * normal(widen(x[c])); }) / count;
    warp.each(channels, [&](Index c) {
      dx[first + c] = stored_as<Value>((gradient(c) - level - normal(widen(x[c])) * tilt) * normal.inverse_deviation);
    });
  });
}

/// `columns` takes the whole batch as one sample. The scratch has each pixel's Normalizer, and then the partial sums.
template <typename Value>
void sum_layer_gradients(const Pixels& pixels, Columns columns, NormRule rule, int64_t normalizer_bytes,
                         const KernelArgs& args) {
  using P = Pack<Value, 1>;
  const Index channels = pixels.channels;
  const Value* x = operand<Value>(args, Role::Input);
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  float* weight_gradient = args[Role::WeightGradient];
  float* bias_gradient = args[Role::BiasGradient];
  const bool accumulate = args.accumulate;
  auto* normalizers = reinterpret_cast<Normalizer*>(args.scratch);
  launch_rows(pixels.stream, columns.rows(), [=] CONVOY_KERNEL(Index pixel, const Warp& warp) {
    const Normalizer normal = normalizer_of(warp, x + pixel * channels, channels, rule);
    warp.once([&] { normalizers[pixel] = normal; });
  });
  reduce_columns<SumMerger<P, 2>>(
      pixels.stream, columns, 1, args.scratch + normalizer_bytes,
      [=] CONVOY_KERNEL(const Strand& strand, Totals<P, 2>& sums) {
        const Normalizer* normal = normalizers + strand.first / channels;
        for (Index k = 0; k < strand.length; ++k) {
          const float gradient = widen(dy[strand.place(k)]);
          sums.of[0][0] += gradient * normal[k * columns.strands()](widen(x[strand.place(k)]));
          sums.of[1][0] += gradient;
        }
      },
      [=] CONVOY_KERNEL(const Column& column, const Totals<P, 2>& sums) {
        weight_gradient[column.pack] = sums.of[0][0] + (accumulate ? weight_gradient[column.pack] : 0);
        if (rule.is_centred) bias_gradient[column.pack] = sums.of[1][0] + (accumulate ? bias_gradient[column.pack] : 0);
      });
}

template <typename Value>
void apply_softmax(const Pixels& pixels, const KernelArgs& args) {
  const Index channels = pixels.channels;
  const Value* inputs = operand<Value>(args, Role::Input);
  Value* outputs = operand<Value>(args, Role::Output);
  launch_rows(pixels.stream, args.samples * pixels.per_sample, [=] CONVOY_KERNEL(Index pixel, const Warp& warp) {
    const Value* x = inputs + pixel * channels;
    const float largest = warp.max(channels, [&](Index c) { return widen(x[c]); });
    const auto odds = [&](Index c) { return expf(widen(x[c]) - largest); };
    const float share = 1 / warp.sum(channels, odds);
    warp.each(channels, [&](Index c) { outputs[pixel * channels + c] = stored_as<Value>(odds(c) * share); });
  });
}

template <typename Value>
void apply_softmax_back(const Pixels& pixels, const KernelArgs& args) {
  const Index channels = pixels.channels;
  const Value* y = operand<Value>(args, Role::Output);
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  Value* dx = operand<Value>(args, Role::InputGradient);
  launch_rows(pixels.stream, args.samples * pixels.per_sample, [=] CONVOY_KERNEL(Index pixel, const Warp& warp) {
    const Index first = pixel * channels;
    const float mean = warp.sum(channels, [&](Index c) { return widen(dy[first + c]) * widen(y[first + c]); });
    warp.each(channels,
              [&](Index c) { dx[first + c] = stored_as<Value>(widen(y[first + c]) * (widen(dy[first + c]) - mean)); });
  });
}

Pixels pixels_of(const KernelSpec& spec, const Context& context) {
  return {context.stream, pixel_count(spec.input), narrow_count(spec.input[0])};
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const LayerNorm& op, const KernelSpec& spec, const Context& context) {
  const Pixels pixels = pixels_of(spec, context);
  const NormRule rule{static_cast<float>(op.epsilon), op.is_centred};
  if (spec.pass != Pass::BackwardWeights) {
    return kernel_of_values(context, [=, pass = spec.pass](auto value, const KernelArgs& args) {
      if (pass == Pass::BackwardData) return normalize_pixels_back<decltype(value)>(pixels, rule, args);
      normalize_pixels<decltype(value)>(pixels, rule, args);
    });
  }
  const int64_t rows = most_samples(spec) * pixels.per_sample;
  const Columns columns = Columns::to_sum(1, rows, pixels.channels);
  const int64_t normalizer_bytes = rows * int64_t{sizeof(Normalizer)};
  const auto run = [=](auto value, const KernelArgs& args) {
    const Columns used = columns.cut_to(args.samples * pixels.per_sample);
    sum_layer_gradients<decltype(value)>(pixels, used, rule, normalizer_bytes, args);
  };
  return kernel_of_values(context, run, normalizer_bytes + columns.partial_bytes(1, 1, 2));
}

std::unique_ptr<Kernel> make_kernel(const Softmax& /*op*/, const KernelSpec& spec, const Context& context) {
  const Pixels pixels = pixels_of(spec, context);
  return kernel_of_values(context, [pixels, pass = spec.pass](auto value, const KernelArgs& args) {
    if (pass == Pass::BackwardData) return apply_softmax_back<decltype(value)>(pixels, args);
    apply_softmax<decltype(value)>(pixels, args);
  });
}

}  // namespace convoy::cuda
