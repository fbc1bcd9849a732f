#include "device/cuda/channel_norms.h"

#include "device/cuda/columns.h"

namespace convoy::cuda {
namespace {

/// Two numbers for each channel of each sample, such as a mean and a variance.
template <typename P>
struct ChannelPairs {
  Floats<P>* firsts;
  Floats<P>* seconds;
  Index sample_stride;

  CONVOY_ANYWHERE Floats<P>& first(const Column& at) const { return firsts[at.sample * sample_stride + at.pack]; }
  CONVOY_ANYWHERE Floats<P>& second(const Column& at) const { return seconds[at.sample * sample_stride + at.pack]; }
};

template <typename P>
ChannelPairs<P> pairs_of(const KernelArgs& args, Role role, const Columns& columns) {
  auto* values = operand<Floats<P>>(args, role);
  return {values, values + columns.packs(), 2 * columns.packs()};
}

template <typename P>
ChannelPairs<P> statistics_of(const KernelArgs& args, NormForm form, const Columns& columns) {
  if (form != NormForm::Running) return pairs_of<P>(args, Role::Statistics, columns);
  return {operand<Floats<P>>(args, Role::RunningMean), operand<Floats<P>>(args, Role::RunningVariance), 0};
}

template <typename F>
CONVOY_KERNEL F inverse_deviations(F variance, float epsilon) {
  return pack_of<F>([&](Index j) { return 1 / sqrtf(variance[j] + epsilon); });
}

template <typename F>
CONVOY_KERNEL F parameter_or(const F* parameter, Index pack, float absent) {
  if (parameter != nullptr) return parameter[pack];
  return pack_of<F>([&](Index /*j*/) { return absent; });
}

/// Merges the strands' means, and their sums of squares about those, by the formula of Chan, Golub and LeVeque.
template <typename P>
class MomentMerger {
 public:
  using Partial = Totals<P, 2>;

  CONVOY_ANYWHERE void add(const Partial& partial, Index length) {
    const auto earlier = static_cast<float>(count_);
    count_ += length;
    const float share = static_cast<float>(length) / static_cast<float>(count_);
    for (Index j = 0; j < P::kSize; ++j) {
      const float gap = partial.of[0][j] - mean_[j];
      mean_[j] += gap * share;
      squares_[j].add(partial.of[1][j] + gap * earlier * share * gap);
    }
  }

  CONVOY_ANYWHERE Partial result() const {
    Partial merged{{mean_}};
    for (Index j = 0; j < P::kSize; ++j) merged.of[1][j] = squares_[j].value();
    return merged;
  }

 private:
  Index count_ = 0;
  Floats<P> mean_{};
  CompensatedSum squares_[P::kSize];
};

/// A value near each channel's mean: the median of three pixels, since one may be an outlier.
template <typename P>
CONVOY_KERNEL Floats<P> origin_of(const P* x, const Columns& columns, const Column& column) {
  const P* top = x + column.sample * columns.rows() * columns.packs() + column.pack;
  const P first = top[0];
  const P middle = top[columns.rows() / 2 * columns.packs()];
  const P last = top[(columns.rows() - 1) * columns.packs()];
  return pack_of<Floats<P>>([&](Index j) {
    const float low = fminf(widen(first[j]), widen(last[j]));
    const float high = fmaxf(widen(first[j]), widen(last[j]));
    return fmaxf(low, fminf(widen(middle[j]), high));
  });
}

/// Welford's method, on the differences from an origin. A running mean that was far from zero would have no digits left
/// for its increments.
template <typename P>
void measure_channels(cudaStream_t stream, Columns columns, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  const ChannelPairs<P> statistics = pairs_of<P>(args, Role::Statistics, columns);
  const float pixel_share = 1 / static_cast<float>(columns.rows());
  reduce_columns<MomentMerger<P>>(
      stream, columns, args.samples, args.scratch,
      [=] CONVOY_KERNEL(const Strand& strand, Totals<P, 2>& moments) {
        const Floats<P> origin = origin_of(x, columns, strand);
        load_ahead(
            strand.length, [&](Index k) { return x[strand.place(k)]; },
            [&](Index k, const P& values) {
              const float share = 1 / static_cast<float>(k + 1);
              for (Index j = 0; j < P::kSize; ++j) {
                const float value = widen(values[j]) - origin[j];
                const float gap = value - moments.of[0][j];
                moments.of[0][j] += gap * share;
                moments.of[1][j] += gap * (value - moments.of[0][j]);
              }
            });
      },
      [=] CONVOY_KERNEL(const Column& column, const Totals<P, 2>& moments) {
        const Floats<P> origin = origin_of(x, columns, column);
        statistics.first(column) = pack_of<Floats<P>>([&](Index j) { return origin[j] + moments.of[0][j]; });
        statistics.second(column) = pack_of<Floats<P>>([&](Index j) { return moments.of[1][j] * pixel_share; });
      });
}

template <typename P>
void measure_gradient(cudaStream_t stream, Columns columns, float epsilon, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  const P* x = operand<P>(args, Role::Input);
  const ChannelPairs<P> statistics = pairs_of<P>(args, Role::Statistics, columns);
  const ChannelPairs<P> means = pairs_of<P>(args, Role::GradientStatistics, columns);
  const float pixel_share = 1 / static_cast<float>(columns.rows());
  reduce_columns<SumMerger<P, 2>>(
      stream, columns, args.samples, args.scratch,
      [=] CONVOY_KERNEL(const Strand& strand, Totals<P, 2>& sums) {
        const Floats<P> mean = statistics.first(strand);
        load_ahead(
            strand.length,
            [&](Index k) {
              return PackPair<P>{dy[strand.place(k)], x[strand.place(k)]};
            },
            [&](Index /*k*/, const PackPair<P>& loaded) {
              for (Index j = 0; j < P::kSize; ++j) {
                sums.of[0][j] += widen(loaded.first[j]);
                sums.of[1][j] += widen(loaded.first[j]) * (widen(loaded.second[j]) - mean[j]);
              }
            });
      },
      [=] CONVOY_KERNEL(const Column& column, const Totals<P, 2>& sums) {
        const Floats<P> inverse = inverse_deviations(statistics.second(column), epsilon);
        means.first(column) = pack_of<Floats<P>>([&](Index j) { return sums.of[0][j] * pixel_share; });
        means.second(column) = pack_of<Floats<P>>([&](Index j) { return sums.of[1][j] * pixel_share * inverse[j]; });
      });
}

/// The forward pass or, with running statistics, the backward pass, which only scales.
template <typename P>
void scale_channels(cudaStream_t stream, Columns columns, Pass pass, NormForm form, float epsilon,
                    const KernelArgs& args) {
  const P* source = operand<P>(args, source_role(pass));
  P* destination = operand<P>(args, destination_role(pass));
  const ChannelPairs<P> statistics = statistics_of<P>(args, form, columns);
  const bool shifts = pass != Pass::BackwardData;
  const auto* weights = operand<Floats<P>>(args, Role::Weight);
  const auto* biases = shifts ? operand<Floats<P>>(args, Role::Bias) : nullptr;
  launch_each(stream, columns.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const Strand strand = columns.strand(thread);
    const Floats<P> mean = parameter_or(shifts ? &statistics.first(strand) : nullptr, 0, 0);
    const Floats<P> bias = parameter_or(biases, strand.pack, 0);
    const Floats<P> weight = parameter_or(weights, strand.pack, 1);
    Floats<P> scale = inverse_deviations(statistics.second(strand), epsilon);
    for (Index j = 0; j < P::kSize; ++j) scale[j] *= weight[j];
    load_ahead(
        strand.length, [&](Index k) { return source[strand.place(k)]; },
        [&](Index k, const P& values) {
          destination[strand.place(k)] =
              pack_of<P>([&](Index j) { return (widen(values[j]) - mean[j]) * scale[j] + bias[j]; });
        });
  });
}

template <typename P>
void pass_gradient_back(cudaStream_t stream, Columns columns, NormForm form, float epsilon, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  const P* x = operand<P>(args, Role::Input);
  P* dx = operand<P>(args, Role::InputGradient);
  const ChannelPairs<P> statistics = pairs_of<P>(args, Role::Statistics, columns);
  const ChannelPairs<P> means = pairs_of<P>(args, Role::GradientStatistics, columns);
  const auto* weights = operand<Floats<P>>(args, Role::Weight);
  launch_each(stream, columns.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const Strand strand = columns.strand(thread);
    const Floats<P> mean = statistics.first(strand);
    Floats<P> level = means.first(strand);
    Floats<P> tilt = means.second(strand);
    Floats<P> scale = parameter_or(weights, strand.pack, 1);
    const Floats<P> inverse = inverse_deviations(statistics.second(strand), epsilon);
    for (Index j = 0; j < P::kSize; ++j) {
      scale[j] *= inverse[j];
      const float scale_of_means = form == NormForm::Group ? inverse[j] : scale[j];
      level[j] *= scale_of_means;
      tilt[j] *= scale_of_means * inverse[j];
    }
    load_ahead(
        strand.length,
        [&](Index k) {
          return PackPair<P>{dy[strand.place(k)], x[strand.place(k)]};
        },
        [&](Index k, const PackPair<P>& loaded) {
          dx[strand.place(k)] = pack_of<P>([&](Index j) {
            return unfused_product(widen(loaded.first[j]), scale[j]) - level[j] -
                   (widen(loaded.second[j]) - mean[j]) * tilt[j];
          });
        });
  });
}

void sum_parameter_gradients(cudaStream_t stream, Index channels, float pixels, const KernelArgs& args) {
  const float* means = args[Role::GradientStatistics];
  float* weight_gradient = args[Role::WeightGradient];
  float* bias_gradient = args[Role::BiasGradient];
  const Index samples = narrow_count(args.samples);
  const bool accumulate = args.accumulate;
  launch_rows(stream, 2 * int64_t{channels}, [=] CONVOY_KERNEL(Index i, const Warp& warp) {
    const float sum = pixels * warp.sum(samples, [&](Index sample) { return means[sample * 2 * channels + i]; });
    float* gradient = i < channels ? bias_gradient + i : weight_gradient + (i - channels);
    warp.once([&] { *gradient = accumulate ? *gradient + sum : sum; });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_norm_pass(Pass pass, NormForm form, double epsilon, const KernelSpec& spec,
                                       const Context& context) {
  const cudaStream_t stream = context.stream;
  const Index channels = narrow_count(spec.input[0]);
  const int64_t pixels = pixel_count(spec.input);
  if (pass == Pass::BackwardWeights) {
    return kernel_from(
        [=](const KernelArgs& args) { sum_parameter_gradients(stream, channels, static_cast<float>(pixels), args); });
  }
  const int64_t size = pack_size(context, channels);
  const int64_t samples = most_samples(spec);
  const bool sums = pass == Pass::Sums || pass == Pass::BackwardSums;
  const Columns columns = (sums ? Columns::to_sum : Columns::to_map)(samples, pixels, channels / size);
  const auto run = [=, small = static_cast<float>(epsilon)](auto pack, const KernelArgs& args) {
    using P = decltype(pack);
    if (pass == Pass::Sums) return measure_channels<P>(stream, columns, args);
    if (pass == Pass::BackwardSums) return measure_gradient<P>(stream, columns, small, args);
    if (pass == Pass::BackwardData && form != NormForm::Running)
      return pass_gradient_back<P>(stream, columns, form, small, args);
    scale_channels<P>(stream, columns, pass, form, small, args);
  };
  return kernel_of_packs(context, size, run, sums ? columns.partial_bytes(samples, size, 2) : 0);
}

std::unique_ptr<Kernel> make_kernel(const BatchNorm& op, const KernelSpec& spec, const Context& context) {
  const bool is_running = op.frozen || spec.pass == Pass::Inference;
  return make_norm_pass(spec.pass, is_running ? NormForm::Running : NormForm::Batch, op.epsilon, spec, context);
}

}  // namespace convoy::cuda
