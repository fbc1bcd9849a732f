#include "device/cuda/launch.h"
#include "device/cuda/packs.h"
#include "device/loss_terms.h"

namespace convoy::cuda {
namespace {

// A warp sums at least so many of a sample's pixels, and a sample has at most so many warps for each sum.
constexpr int64_t kLeastChunkPixels = 512;
constexpr int64_t kMostChunks = 256;

// From this many outputs, as in a vocabulary, a warp takes each pixel. With fewer, a thread does.
constexpr Index kLeastWarpWidth = kWarpLanes;

/// A Loss, for a kernel to take by value.
struct Scoring {
  LossKind kind;
  Index width;  ///< the outputs of a pixel
  Index pixels;
  Index target_values;
  bool is_for_classes;
  bool has_cross_entropy;
  bool has_dice;
  bool is_weighted;
  float smoothing;
  const float* class_weights;  ///< null for none

  /// The sums over a sample's pixels: of the loss, of the weight, and of each class's DiceSums.
  CONVOY_ANYWHERE Index terms() const { return 2 + (has_dice ? 2 * width : 0); }
  CONVOY_ANYWHERE bool has_softmax() const { return has_cross_entropy || has_dice; }
};

/// What the gradient is multiplied by.
struct GradientScale {
  float fixed;
  const LiveStep* live;

  CONVOY_ANYWHERE float value() const { return live == nullptr ? fixed : fixed * live->loss_scale; }
};

/// The logarithm of the sum of exp(output), in two parts. One float would round away the loss of large outputs.
struct Partition {
  float largest = 0;
  float rest = 0;

  CONVOY_ANYWHERE float log_probability(float output) const { return (output - largest) - rest; }
};

/// The outputs and the targets of one pixel.
template <typename Value>
struct ScoredPixel {
  CONVOY_ANYWHERE ScoredPixel(const Scoring& rules, const Value* all_outputs, const float* all_targets, Index pixel)
      : scoring(rules), outputs(all_outputs + pixel * rules.width) {
    const float* row = all_targets + pixel / scoring.pixels * scoring.target_values;
    sample_weight = scoring.is_weighted ? row[scoring.target_values - 1] : 1;
    targets = row + pixel % scoring.pixels * (scoring.is_for_classes ? 1 : scoring.width);
  }

  CONVOY_ANYWHERE float output(Index c) const { return widen(outputs[c]); }
  CONVOY_ANYWHERE bool is_label(Index c) const { return *targets == static_cast<float>(c); }
  CONVOY_ANYWHERE bool counts(Index c) const {
    return scoring.is_for_classes ? *targets >= 0 : targets[c] == targets[c];
  }
  CONVOY_ANYWHERE float class_weight(Index c) const {
    return scoring.class_weights == nullptr ? 1 : scoring.class_weights[c];
  }

  /// Cross-entropy's target for a class.
  CONVOY_ANYWHERE float share(Index c) const {
    const float spread = scoring.smoothing / static_cast<float>(scoring.width);
    return counts(c) ? class_weight(c) * (is_label(c) ? spread + (1 - scoring.smoothing) : spread) : 0;
  }

  CONVOY_ANYWHERE Penalty penalty(Index c) const {
    if (!counts(c)) return {0, 0};
    const Penalty whole =
        penalty_of(scoring.kind, output(c), scoring.is_for_classes ? (is_label(c) ? 1 : 0) : targets[c]);
    return {whole.cost / static_cast<float>(scoring.width), whole.slope / static_cast<float>(scoring.width)};
  }

  // The pixel's loss, weight and gradient, by output.

  CONVOY_ANYWHERE float cost(Index c, Partition partition) const {
    if (!scoring.has_softmax()) return penalty(c).cost;
    // A class that is not wanted may have a score of minus infinity.
    return scoring.has_cross_entropy && share(c) > 0 ? -share(c) * partition.log_probability(output(c)) : 0;
  }
  CONVOY_ANYWHERE float weight(Index c) const {
    if (scoring.is_for_classes) return is_label(c) ? class_weight(c) : 0;
    return counts(c) ? 1 / static_cast<float>(scoring.width) : 0;
  }
  /// `mass` is the sum of share(). The Dice loss is left out.
  CONVOY_ANYWHERE float slope(Index c, Partition partition, float mass) const {
    if (!scoring.has_softmax()) return penalty(c).slope;
    return scoring.has_cross_entropy ? mass * probability(c, partition) - share(c) : 0;
  }
  CONVOY_ANYWHERE float probability(Index c, Partition partition) const {
    return expf(partition.log_probability(output(c)));
  }

  const Scoring& scoring;
  const Value* outputs;
  const float* targets;
  float sample_weight;
};

/// A warp takes each pixel. The forward pass writes each pixel's loss to `losses`.
template <typename Value>
void score_rows(cudaStream_t stream, Scoring scoring, bool is_backward, const KernelArgs& args, SampleLoss* losses) {
  const Value* outputs = operand<Value>(args, Role::Input);
  const float* targets = args[Role::Target];
  Value* gradients = operand<Value>(args, Role::InputGradient);
  const GradientScale scale{args.loss_scale / static_cast<float>(scoring.pixels), args.live};
  launch_rows(stream, args.samples * scoring.pixels, [=] CONVOY_KERNEL(Index pixel, const Warp& warp) {
    const ScoredPixel<Value> row(scoring, outputs, targets, pixel);
    const Index width = scoring.width;
    Partition partition;
    if (scoring.has_softmax()) {
      const float largest = warp.max(width, [&](Index c) { return row.output(c); });
      partition = {largest, logf(warp.sum(width, [&](Index c) { return row.probability(c, {largest}); }))};
    }
    if (is_backward) {
      const float mass = scoring.has_softmax() ? warp.sum(width, [&](Index c) { return row.share(c); }) : 0;
      const float factor = scale.value() * row.sample_weight;
      return warp.each(width, [&](Index c) {
        gradients[pixel * width + c] = stored_as<Value>(row.slope(c, partition, mass) * factor);
      });
    }
    const float loss = warp.sum(width, [&](Index c) { return row.cost(c, partition); });
    // A label gives one term, so a vocabulary needs no sum in double, which is slow on most GPUs.
    const float weight = scoring.is_for_classes
                             ? warp.sum(width, [&](Index c) { return row.weight(c); })
                             : static_cast<float>(warp.sum(width, [&](Index c) { return double{row.weight(c)}; }));
    warp.once([&] { losses[pixel] = {row.sample_weight * loss, row.sample_weight * weight}; });
  });
}

void average_pixel_losses(cudaStream_t stream, Index pixels, const SampleLoss* of_pixels, const KernelArgs& args) {
  auto* losses = reinterpret_cast<SampleLoss*>(args[Role::Output]);
  launch_rows(stream, args.samples, [=] CONVOY_KERNEL(Index sample, const Warp& warp) {
    const SampleLoss* own = of_pixels + sample * pixels;
    const double loss = warp.sum(pixels, [&](Index i) { return double{own[i].sum}; });
    const double weight = warp.sum(pixels, [&](Index i) { return double{own[i].weight}; });
    warp.once([&] { losses[sample] = {static_cast<float>(loss / pixels), static_cast<float>(weight / pixels)}; });
  });
}

template <typename Value>
void score_by_warps(cudaStream_t stream, Scoring scoring, bool is_backward, const KernelArgs& args) {
  if (is_backward || scoring.pixels == 1)
    return score_rows<Value>(stream, scoring, is_backward, args, operand<SampleLoss>(args, Role::Output));
  auto* of_pixels = reinterpret_cast<SampleLoss*>(args.scratch);
  score_rows<Value>(stream, scoring, false, args, of_pixels);
  average_pixel_losses(stream, scoring.pixels, of_pixels, args);
}

/// The scratch memory for samples of many pixels.
struct PixelSums {
  CONVOY_ANYWHERE PixelSums(const Scoring& scoring, int64_t samples, std::byte* scratch)
      : chunks(chunks_of(scoring.pixels)),
        totals(reinterpret_cast<double*>(scratch)),
        partials(totals + samples * scoring.terms()),
        partitions(reinterpret_cast<Partition*>(partials + samples * scoring.terms() * chunks)) {}

  CONVOY_ANYWHERE static Index chunks_of(int64_t pixels) {
    const int64_t wanted = (pixels + kLeastChunkPixels - 1) / kLeastChunkPixels;
    return static_cast<Index>(wanted < kMostChunks ? wanted : kMostChunks);
  }
  static int64_t bytes(const Scoring& scoring, int64_t samples) {
    return samples * (8 * int64_t{scoring.terms()} * (1 + chunks_of(scoring.pixels)) +
                      int64_t{sizeof(Partition)} * scoring.pixels);
  }

  Index chunks;
  double* totals;    // [sample, term]
  double* partials;  // [sample, term, chunk]
  Partition* partitions;
};

template <typename Value>
CONVOY_ANYWHERE float term_of(const ScoredPixel<Value>& pixel, Index term, Partition partition) {
  if (term >= 2) {
    const Index c = term / 2 - 1;
    const float probability = pixel.counts(c) ? pixel.probability(c, partition) : 0;
    const float target = pixel.is_label(c) ? 1 : 0;
    return term % 2 == 0 ? probability * target : probability + target;
  }
  float sum = 0;
  for (Index c = 0; c < pixel.scoring.width; ++c) sum += term == 0 ? pixel.cost(c, partition) : pixel.weight(c);
  return sum;
}

template <typename Value>
void find_partitions(cudaStream_t stream, Scoring scoring, const KernelArgs& args, PixelSums sums) {
  const Value* outputs = operand<Value>(args, Role::Input);
  const float* targets = args[Role::Target];
  launch_each(stream, args.samples * scoring.pixels, [=] CONVOY_KERNEL(Index i) {
    const ScoredPixel<Value> pixel(scoring, outputs, targets, i);
    float largest = -INFINITY;
    float total = 0;
    for (Index c = 0; c < scoring.width; ++c) largest = fmaxf(largest, pixel.output(c));
    for (Index c = 0; c < scoring.width; ++c) total += pixel.probability(c, {largest});
    sums.partitions[i] = {largest, logf(total)};
  });
}

template <typename Value>
void sum_pixels(cudaStream_t stream, Scoring scoring, const KernelArgs& args, PixelSums sums) {
  const Value* outputs = operand<Value>(args, Role::Input);
  const float* targets = args[Role::Target];
  const Index chunk_pixels = (scoring.pixels + sums.chunks - 1) / sums.chunks;
  launch_rows(stream, args.samples * scoring.terms() * sums.chunks, [=] CONVOY_KERNEL(Index row, const Warp& warp) {
    const Index first = row % sums.chunks * chunk_pixels;
    const Index term = row / sums.chunks % scoring.terms();
    const Index start = row / sums.chunks / scoring.terms() * scoring.pixels + first;
    const double sum = warp.sum(chunk_pixels, [&](Index i) {
      if (first + i >= scoring.pixels) return 0.0;
      return double{
          term_of(ScoredPixel<Value>(scoring, outputs, targets, start + i), term, sums.partitions[start + i])};
    });
    warp.once([&] { sums.partials[row] = sum; });
  });
  launch_rows(stream, args.samples * scoring.terms(), [=] CONVOY_KERNEL(Index row, const Warp& warp) {
    const double sum = warp.sum(sums.chunks, [&](Index chunk) { return sums.partials[row * sums.chunks + chunk]; });
    warp.once([&] { sums.totals[row] = sum; });
  });
}

CONVOY_ANYWHERE DiceSums dice_of(const double* totals, Index c) { return {totals[2 + 2 * c], totals[3 + 2 * c]}; }

void write_pixel_losses(cudaStream_t stream, Scoring scoring, const KernelArgs& args, PixelSums sums) {
  const float* targets = args[Role::Target];
  auto* losses = reinterpret_cast<SampleLoss*>(args[Role::Output]);
  launch_each(stream, args.samples, [=] CONVOY_KERNEL(Index sample) {
    const double* totals = sums.totals + sample * scoring.terms();
    double dice = scoring.has_dice ? 1 : 0;
    for (Index c = 0; c < scoring.width && scoring.has_dice; ++c) dice -= dice_of(totals, c).score() / scoring.width;
    const double factor =
        (scoring.is_weighted ? targets[(sample + 1) * scoring.target_values - 1] : 1.0) / scoring.pixels;
    losses[sample] = {static_cast<float>(factor * (totals[0] + totals[1] * dice)),
                      static_cast<float>(factor * totals[1])};
  });
}

template <typename Value>
void write_pixel_gradients(cudaStream_t stream, Scoring scoring, const KernelArgs& args, PixelSums sums) {
  const Value* outputs = operand<Value>(args, Role::Input);
  const float* targets = args[Role::Target];
  Value* gradients = operand<Value>(args, Role::InputGradient);
  const GradientScale scale{args.loss_scale / static_cast<float>(scoring.pixels), args.live};
  launch_each(stream, args.samples * scoring.pixels, [=] CONVOY_KERNEL(Index i) {
    const ScoredPixel<Value> pixel(scoring, outputs, targets, i);
    const Partition partition = sums.partitions[i];
    const double* totals = sums.totals + i / scoring.pixels * scoring.terms();
    const auto dice_slope = [&](Index c) {
      if (!scoring.has_dice || !pixel.counts(c)) return 0.0F;
      return static_cast<float>(-totals[1] / scoring.width * dice_of(totals, c).slope(pixel.is_label(c)));
    };
    float mass = 0;
    float mean_slope = 0;
    for (Index c = 0; c < scoring.width && scoring.has_softmax(); ++c) {
      mass += pixel.share(c);
      mean_slope += pixel.probability(c, partition) * dice_slope(c);
    }
    for (Index c = 0; c < scoring.width; ++c) {
      const float of_dice = scoring.has_dice ? pixel.probability(c, partition) * (dice_slope(c) - mean_slope) : 0;
      gradients[i * scoring.width + c] =
          stored_as<Value>((pixel.slope(c, partition, mass) + of_dice) * scale.value() * pixel.sample_weight);
    }
  });
}

template <typename Value>
void score_pixels(cudaStream_t stream, Scoring scoring, bool is_backward, const KernelArgs& args) {
  const PixelSums sums(scoring, args.samples, args.scratch);
  find_partitions<Value>(stream, scoring, args, sums);
  if (!is_backward || scoring.has_dice) sum_pixels<Value>(stream, scoring, args, sums);
  is_backward ? write_pixel_gradients<Value>(stream, scoring, args, sums)
              : write_pixel_losses(stream, scoring, args, sums);
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec, const Context& context) {
  DeviceBuffer weights = copy_to_device(context, op.class_weights);
  const Scoring scoring{op.kind,
                        narrow_count(spec.input[0]),
                        narrow_count(pixel_count(spec.input)),
                        narrow_count(op.target_values(spec.input)),
                        op.is_for_classes(),
                        op.has_cross_entropy(),
                        op.has_dice(),
                        op.is_weighted,
                        op.smoothing,
                        weights.floats()};
  const cudaStream_t stream = context.stream;
  const bool is_backward = spec.pass == Pass::BackwardData;
  const bool has_rows = (scoring.pixels == 1 || scoring.width >= kLeastWarpWidth) && !op.has_dice();
  const int64_t row_bytes = scoring.pixels == 1 ? 0 : most_samples(spec) * scoring.pixels * int64_t{sizeof(SampleLoss)};
  return kernel_of_values(
      context,
      [=, kept = std::move(weights)](auto value, const KernelArgs& args) {
        if (has_rows) return score_by_warps<decltype(value)>(stream, scoring, is_backward, args);
        score_pixels<decltype(value)>(stream, scoring, is_backward, args);
      },
      has_rows ? row_bytes : PixelSums::bytes(scoring, most_samples(spec)));
}

}  // namespace convoy::cuda
