#include <algorithm>
#include <array>
#include <utility>

#include "device/cpu/blocked_product.h"
#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/padded_images.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/packing.h"
#include "device/cpu/threads.h"
#include "device/phases.h"

namespace convoy::cpu {
namespace {

// A strip of weights this deep stays in the L2 cache, beside a block of pixels.
constexpr ProductBlocks kDirectBlocks{.layer = 576, .band = 512};
constexpr int64_t kShallowStrip = 64;
// Weights that fit in the L2 cache as a whole need no large blocks of pixels, and small blocks write the result in
// order.
constexpr int64_t kCachedWeights = int64_t{1} << 16;
constexpr int64_t kSmallPaddedImage = int64_t{1} << 15;

/// Pixels of the result that all use the same taps. The backward pass has a phase for each offset within the stride.
struct Phase {
  PixelGrid source;
  PixelGrid result;
  int64_t first_result = 0;
  std::vector<int64_t> taps;
  std::vector<int32_t> depths;  ///< by tap, and then by channel or pair of channels
  std::vector<int64_t> runs;    ///< The lengths of the stretches of those values that are neighbours in the source.
  int64_t first_packed = 0;
};

PaddedImages source_of(const Conv& op, const KernelSpec& spec) {
  const Window& window = op.window;
  PaddedImages source{spec.pass == Pass::BackwardData ? spec.output() : spec.input};
  // A lone channel may have no neighbour to pair with, so it is multiplied as a float.
  source.is_widened = spec.is_bf16 && source.image[0] == op.groups;
  if (spec.pass != Pass::BackwardData) return {source.image, window.padding, window.padding_after(), source.is_widened};
  for (const size_t axis : {0, 1}) {
    for (int64_t phase = 0; phase < std::min(window.stride[axis], spec.input[axis + 1]); ++phase) {
      const int64_t places = ceil_div(spec.input[axis + 1] - phase, window.stride[axis]);
      for (const auto& [tap, ahead] : taps_reaching(window, axis, phase)) {
        source.before[axis] = std::max(source.before[axis], -ahead);
        source.after[axis] = std::max(source.after[axis], ahead + places - source.image[axis + 1]);
      }
    }
  }
  return source;
}

class DirectConvolution final : public Kernel {
 public:
  DirectConvolution(const Conv& op, const KernelSpec& spec)
      : window_(op.window),
        pass_(spec.pass),
        fusion_(spec.fusion),
        is_backward_(spec.pass == Pass::BackwardData),
        has_bias_(is_backward_ ? spec.fusion.adds_bias : op.bias),
        source_(source_of(op, spec)),
        result_{is_backward_ ? spec.input : spec.output()},
        groups_(op.groups),
        channels_(source_.image[0] / groups_),
        columns_(result_.image[0] / groups_),
        is_paired_(spec.is_bf16 && !source_.is_widened),
        strip_(strip_columns()),
        threads_(thread_count()),
        padded_bytes_(source_.scratch_bytes(most_samples(spec), spec.is_bf16)) {
    is_backward_ ? add_backward_phases() : add_forward_phase();
    for (Phase& phase : phases_) {
      if (is_paired_) pair_depths(phase);
      carried_values_ = std::max(carried_values_, kDirectBlocks.carried_values(std::ssize(phase.depths)));
      phase.first_packed = packed_values_;
      packed_values_ += std::ssize(phase.depths) * round_up(columns_, kWidestVector);
    }
  }

  int64_t scratch_bytes() const override {
    const int64_t unpaired_values = is_paired_ ? window_.area() * channels_ * strip_ : 0;
    return std::max(padded_bytes_ + 4 * threads_ * carried_values_, 4 * unpaired_values);
  }
  int64_t packed_bytes() const override { return 4 * groups_ * packed_values_; }
  int64_t packed_parts() const override { return groups_ * ceil_div(columns_, strip_); }

  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override {
    const int64_t group = part % groups_;
    const int64_t column = part / groups_ * strip_;
    const float* weight = args[Role::Weight] + group * columns_ * channels_ * window_.area();
    const int64_t width = std::min(strip_, columns_ - column);
    for (const Phase& phase : phases_) {
      const StridedRows<float> words = strip_of(phase, group, column, reinterpret_cast<float*>(packed));
      const StridedRows<float> strip{is_paired_ ? reinterpret_cast<float*>(args.scratch) : words.values, words.stride};
      const int64_t depth = std::ssize(phase.taps) * channels_;
      parallel_for({0, channels_}, width * std::ssize(phase.taps), [&](Range channels) {
        if (is_backward_) return pack_backward(phase, weight + column * window_.area(), width, channels, strip);
        pack_forward(weight + column * depth, width, channels, strip);
      });
      if (!is_paired_) clear_margin(strip, depth, width);
      const PackedMatrix pairs{words.values, std::ssize(phase.depths), width, strip_, kWidestVector, true};
      int64_t row = 0;
      int64_t word = 0;
      for (const int64_t run : phase.runs) {
        pack_rows(strip[row], strip.stride, run, pairs, word);
        row += run;
        word += words_for(run, true);
      }
    }
  }

  void run(const KernelArgs& args) override {
    const int64_t most = kLargestOffset / std::max(source_.values(), result_.values());
    for (int64_t first = 0; first < args.samples; first += most) {
      KernelArgs part = args;
      part.samples = std::min(most, args.samples - first);
      part.skip(source_role(pass_), first * element_count(source_.image));
      for (const Role role : {destination_role(pass_), Role::Other}) part.skip(role, first * result_.values());
      if (is_backward_) part.skip(Role::Input, first * result_.values());
      run_samples(part);
    }
  }

 private:
  /// Narrow strips take more rows, to repay each call.
  int64_t small_block() const { return kStripRowGrain * (strip_ > kWidestVector ? 1 : 2); }

  void run_samples(const KernelArgs& args) const {
    const ConstValues source = source_.pad(operand(args, source_role(pass_)), args.samples, args.scratch);
    for (const Phase& phase : phases_) {
      const int64_t columns = result_.image[0];
      const int64_t weights = std::ssize(phase.depths) * columns;
      const int64_t block = weights <= kCachedWeights && columns > strip_ ? small_block() : kMostBlockRows;
      parallel_for({0, args.samples * phase.result.size()}, weights / kWidestVector + columns, [&](Range pixels) {
        for_parts(pixels, block, kStripRowGrain, [&](Range some) { run_block(args, source, phase, some); });
      });
    }
  }

  void add_tap(Phase& phase, int64_t tap, int64_t row, int64_t column) const {
    phase.taps.push_back(tap);
    for (int64_t channel = 0; channel < channels_; ++channel)
      phase.depths.push_back(static_cast<int32_t>(row * source_.line() + column * source_.image[0] + channel));
  }

  /// Keeps the first depth of each pair. An odd run's last pair overlaps the one before, as pack_rows() expects.
  static void pair_depths(Phase& phase) {
    const std::vector<int32_t> depths = std::exchange(phase.depths, {});
    for (size_t first = 0, end = 1; first < depths.size(); first = end++) {
      while (end < depths.size() && depths[end] == depths[end - 1] + 1) ++end;
      for (size_t i = first; i < end; i += 2) phase.depths.push_back(depths[std::min(i, end - 2)]);
      phase.runs.push_back(static_cast<int64_t>(end - first));
    }
  }

  void add_forward_phase() {
    const Window::Pair size{result_.image[1], result_.image[2]};
    phases_.push_back({source_.lattice(size, window_.stride), result_.lattice(size, {1, 1})});
    const int64_t width = window_.kernel[1];
    for (int64_t tap = 0; tap < window_.area(); ++tap)
      add_tap(phases_.back(), tap, tap / width * window_.dilation[0], tap % width * window_.dilation[1]);
  }

  void add_backward_phases() {
    const Shape& image = result_.image;
    for (int64_t top = 0; top < std::min(window_.stride[0], image[1]); ++top) {
      for (int64_t left = 0; left < std::min(window_.stride[1], image[2]); ++left) {
        const Window::Pair size{ceil_div(image[1] - top, window_.stride[0]),
                                ceil_div(image[2] - left, window_.stride[1])};
        Phase phase{source_.lattice(size, {1, 1}), result_.lattice(size, window_.stride),
                    top * result_.line() + left * image[0]};
        for (const auto& [row, down] : taps_reaching(window_, 0, top)) {
          for (const auto& [column, right] : taps_reaching(window_, 1, left))
            add_tap(phase, row * window_.kernel[1] + column, source_.before[0] + down, source_.before[1] + right);
        }
        phases_.push_back(std::move(phase));
      }
    }
  }

  template <typename Value>
  StridedRows<Value> strip_of(const Phase& phase, int64_t group, int64_t column, Value* packed) const {
    return {packed + group * packed_values_ + phase.first_packed + column * std::ssize(phase.depths),
            std::min(strip_, round_up(columns_ - column, kWidestVector))};
  }

  void pack_forward(const float* weight, int64_t width, Range own, StridedRows<float> strip) const {
    const int64_t taps = window_.area();
    if (taps == 1)
      return transpose({weight + own.begin, channels_}, width, own.size(), {strip[own.begin], strip.stride});
    for (int64_t channel = own.begin; channel < own.end; ++channel)
      transpose({weight + channel * taps, channels_ * taps}, width, taps, {strip[channel], channels_ * strip.stride});
  }

  void pack_backward(const Phase& phase, const float* weight, int64_t width, Range own,
                     StridedRows<float> strip) const {
    const int64_t taps = window_.area();
    for (int64_t channel = own.begin; channel < own.end; ++channel) {
      if (taps > 1 && std::ssize(phase.taps) == taps) {
        transpose({weight + channel * columns_ * taps, taps}, width, taps, {strip[channel], channels_ * strip.stride});
        continue;
      }
      for (int64_t i = 0; i < std::ssize(phase.taps); ++i) {
        const float* from = weight + channel * columns_ * taps + phase.taps[i];
        float* to = strip[i * channels_ + channel];
        if (taps == 1) std::copy_n(from, width, to);
        for (int64_t column = 0; column < width && taps > 1; ++column) to[column] = from[column * taps];
      }
    }
  }

  void run_block(const KernelArgs& args, ConstValues source, const Phase& phase, Range pixels) const {
    std::array<int32_t, kMostBlockRows> room[2];
    const std::span<int32_t> corners = std::span(room[0]).first(pixels.size());
    const std::span<int32_t> places = std::span(room[1]).first(pixels.size());
    phase.source.list(pixels.begin, corners);
    phase.result.list(pixels.begin, places);
    // With so few products for each result, the lines to write must be asked for several blocks ahead.
    const int64_t ahead = std::ssize(phase.depths) <= kShallowStrip ? small_block() * phase.result.column_step : 0;
    const Range tile = args.tile(result_.image[0]);
    for (int64_t group = tile.begin / columns_; group * columns_ < tile.end; ++group) {
      const int64_t first = group * columns_;
      const Values result = operand(args, destination_role(pass_)) + (phase.first_result + first);
      multiply_blocked({.left = source + group * channels_,
                        .rows = corners,
                        .depths = phase.depths,
                        .result = result,
                        .result_rows = places,
                        .bias = has_bias_ ? args[Role::Bias] + first : nullptr,
                        .epilogue = Epilogue(fusion_, pass_, args).from(phase.first_result + first),
                        .fetched = result + ahead},
                       Range{0, columns_}.within({tile.begin - first, tile.end - first}), kDirectBlocks,
                       reinterpret_cast<float*>(args.scratch + padded_bytes_) + thread_index() * carried_values_,
                       [&](Range layer, Range /*band*/, int64_t column) {
                         return strip_of(phase, group, column,
                                         reinterpret_cast<const float*>(args.packed))[layer.begin];
                       });
    }
  }

  Window window_;
  Pass pass_;
  Fusion fusion_;
  bool is_backward_;
  bool has_bias_;
  PaddedImages source_;
  PaddedImages result_;  // Has no border.
  int64_t groups_;
  int64_t channels_;  // The source's channels in a group. The result has `columns_`.
  int64_t columns_;
  bool is_paired_;
  int64_t strip_;
  int64_t threads_;
  int64_t padded_bytes_;
  int64_t carried_values_ = 0;  // of each thread
  int64_t packed_values_ = 0;   // of each group
  std::vector<Phase> phases_;
};

}  // namespace

bool direct_fits(const Conv& op, const KernelSpec& spec) {
  const PaddedImages source = source_of(op, spec);
  // A wide border, as of a large dilation, would cost more to copy than the image.
  if (source.values() > std::max(2 * element_count(source.image), kSmallPaddedImage)) return false;
  const int64_t values = std::max({source.values(), element_count(spec.input), element_count(spec.output())});
  const int64_t depth = op.window.area() * spec.input[0];
  return values <= kLargestOffset && depth <= kLargestOffset / round_up(op.channels, kWidestVector);
}

KernelCut cut_of_direct(const KernelSpec& spec) {
  const Shape result = spec.pass == Pass::BackwardData ? spec.input : spec.output();
  const int64_t groups = std::get<Conv>(spec.op).groups;
  return {.tile_grain = groups == 1 ? strip_columns() : result[0] / groups,
          .least_samples = ceil_div(kMostBlockRows, pixel_count(result))};
}

std::unique_ptr<Kernel> make_direct_kernel(const Conv& op, const KernelSpec& spec) {
  return std::make_unique<DirectConvolution>(op, spec);
}

}  // namespace convoy::cpu
