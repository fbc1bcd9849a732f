#include <algorithm>
#include <array>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/padded_images.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/strips.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// A strip of weights this deep stays in the L2 cache, beside a block of pixels.
constexpr int64_t kDeepestStrip = 576;
constexpr int64_t kShallowStrip = 64;
constexpr int64_t kMostBlockPixels = 10 * kStripRowGrain;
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
  std::vector<int32_t> depths;  ///< by tap, and then by channel
  int64_t first_packed = 0;
};

/// Along one axis, the taps that reach the inputs at `phase` within the stride, and how far their outputs lie ahead.
std::vector<std::pair<int64_t, int64_t>> taps_reaching(const Window& window, size_t axis, int64_t phase) {
  std::vector<std::pair<int64_t, int64_t>> taps;
  for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
    const int64_t distance = phase + window.padding[axis] - tap * window.dilation[axis];
    if (distance % window.stride[axis] == 0) taps.emplace_back(tap, distance / window.stride[axis]);
  }
  return taps;
}

PaddedImages source_of(const Window& window, const KernelSpec& spec) {
  if (spec.pass != Pass::BackwardData) return {spec.input, window.padding, window.padding_after()};
  PaddedImages source{spec.output()};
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
        has_bias_(op.bias && !is_backward_),
        source_(source_of(op.window, spec)),
        result_{is_backward_ ? spec.input : spec.output()},
        columns_(result_.image[0]),
        strip_(strip_columns()),
        scratch_bytes_(source_.scratch_bytes(most_samples(spec))) {
    is_backward_ ? add_backward_phases() : add_forward_phase();
    for (Phase& phase : phases_) {
      phase.first_packed = packed_values_;
      packed_values_ += std::ssize(phase.depths) * round_up(columns_, kWidestVector);
    }
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }
  int64_t packed_bytes() const override { return 4 * packed_values_; }
  int64_t packed_parts() const override { return ceil_div(columns_, strip_); }

  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override {
    const int64_t column = part * strip_;
    const int64_t width = std::min(strip_, columns_ - column);
    for (const Phase& phase : phases_) {
      const StridedRows<float> strip = strip_of(phase, column, reinterpret_cast<float*>(packed));
      parallel_for({0, source_.image[0]}, width * std::ssize(phase.taps), [&](Range channels) {
        if (is_backward_)
          return pack_backward(phase, args[Role::Weight] + column * window_.area(), width, channels, strip);
        pack_forward(args[Role::Weight] + column * std::ssize(phase.depths), width, channels, strip);
      });
      clear_margin(strip, std::ssize(phase.depths), width);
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
  void run_samples(const KernelArgs& args) const {
    const float* source = source_.pad(args[source_role(pass_)], args.samples, args.scratch);
    for (const Phase& phase : phases_) {
      const int64_t weights = std::ssize(phase.depths) * columns_;
      const int64_t block = weights <= kCachedWeights && columns_ > strip_ ? kStripRowGrain : kMostBlockPixels;
      parallel_for({0, args.samples * phase.result.size()}, weights / kWidestVector + columns_, [&](Range pixels) {
        for (int64_t i = 0, blocks = ceil_div(pixels.size(), block); i < blocks; ++i)
          run_block(args, source, phase, pixels.part(i, blocks, kStripRowGrain));
      });
    }
  }

  void add_tap(Phase& phase, int64_t tap, int64_t row, int64_t column) const {
    phase.taps.push_back(tap);
    const int64_t channels = source_.image[0];
    for (int64_t channel = 0; channel < channels; ++channel)
      phase.depths.push_back(static_cast<int32_t>(row * source_.line() + column * channels + channel));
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
                    top * result_.line() + left * columns_};
        for (const auto& [row, down] : taps_reaching(window_, 0, top)) {
          for (const auto& [column, right] : taps_reaching(window_, 1, left))
            add_tap(phase, row * window_.kernel[1] + column, source_.before[0] + down, source_.before[1] + right);
        }
        phases_.push_back(std::move(phase));
      }
    }
  }

  template <typename Value>
  StridedRows<Value> strip_of(const Phase& phase, int64_t column, Value* packed) const {
    return {packed + phase.first_packed + column * std::ssize(phase.depths),
            std::min(strip_, round_up(columns_ - column, kWidestVector))};
  }

  void pack_forward(const float* weight, int64_t width, Range own, StridedRows<float> strip) const {
    const int64_t channels = source_.image[0];
    const int64_t taps = window_.area();
    if (taps == 1)
      return transpose({weight + own.begin, channels}, width, own.size(), {strip[own.begin], strip.stride});
    for (int64_t channel = own.begin; channel < own.end; ++channel)
      transpose({weight + channel * taps, channels * taps}, width, taps, {strip[channel], channels * strip.stride});
  }

  void pack_backward(const Phase& phase, const float* weight, int64_t width, Range own,
                     StridedRows<float> strip) const {
    const int64_t channels = source_.image[0];
    const int64_t taps = window_.area();
    for (int64_t channel = own.begin; channel < own.end; ++channel) {
      for (int64_t i = 0; i < std::ssize(phase.taps); ++i) {
        const float* from = weight + channel * columns_ * taps + phase.taps[i];
        float* to = strip[i * channels + channel];
        if (taps == 1) std::copy_n(from, width, to);
        for (int64_t column = 0; column < width && taps > 1; ++column) to[column] = from[column * taps];
      }
    }
  }

  void run_block(const KernelArgs& args, const float* source, const Phase& phase, Range pixels) const {
    std::array<int32_t, kMostBlockPixels> room[2];
    const std::span<int32_t> corners = std::span(room[0]).first(pixels.size());
    const std::span<int32_t> places = std::span(room[1]).first(pixels.size());
    phase.source.list(pixels.begin, corners);
    phase.result.list(pixels.begin, places);
    const Epilogue epilogue(fusion_, pass_, args);
    const Range tile = args.tile(columns_);
    const Range depth{0, std::ssize(phase.depths)};
    const int64_t layers = std::max<int64_t>(1, ceil_div(depth.size(), kDeepestStrip));
    // With so few products for each result, the time goes on writing.
    const bool fetches = depth.size() <= kShallowStrip && depth.size() < columns_;
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Range part = depth.part(layer, layers);
      const bool is_last = layer + 1 == layers;
      for (int64_t column = tile.begin; column < tile.end; column += strip_) {
        const StridedRows<const float> strip = strip_of(phase, column, reinterpret_cast<const float*>(args.packed));
        const int64_t first = phase.first_result + column;
        multiply_strip(
            {.left = source,
             .rows = corners,
             .depths = Offsets(phase.depths).subspan(part.begin, part.size()),
             .right = strip[part.begin],
             .columns = std::min(strip_, columns_ - column),
             .result = args[destination_role(pass_)] + first,
             .result_rows = places,
             .accumulate = layer > 0,
             .bias = is_last && has_bias_ ? args[Role::Bias] + column : nullptr,
             .epilogue = is_last ? epilogue.from(first) : Epilogue(),
             .fetched = fetches ? args[destination_role(pass_)] + first + kStripRowGrain * columns_ : nullptr});
      }
    }
  }

  Window window_;
  Pass pass_;
  Fusion fusion_;
  bool is_backward_;
  bool has_bias_;
  PaddedImages source_;
  PaddedImages result_;  // Has no border.
  int64_t columns_;
  int64_t strip_;
  int64_t scratch_bytes_;
  int64_t packed_values_ = 0;
  std::vector<Phase> phases_;
};

}  // namespace

bool direct_fits(const Conv& op, const KernelSpec& spec) {
  if (op.groups != 1) return false;
  const PaddedImages source = source_of(op.window, spec);
  // A wide border, as of a large dilation, would cost more to copy than the image.
  if (source.values() > std::max(2 * element_count(source.image), kSmallPaddedImage)) return false;
  const int64_t values = std::max({source.values(), element_count(spec.input), element_count(spec.output())});
  const int64_t depth = op.window.area() * spec.input[0];
  // The samples are cut where their offsets would not fit, except in a weight gradient, whose leaves are fixed.
  return values <= kLargestOffset / (spec.pass == Pass::BackwardWeights ? most_samples(spec) : 1) &&
         depth <= kLargestOffset / round_up(op.channels, kWidestVector);
}

KernelCut cut_of_direct(const KernelSpec& spec) {
  const Shape result = spec.pass == Pass::BackwardData ? spec.input : spec.output();
  return {.tile_grain = strip_columns(), .least_samples = ceil_div(kMostBlockPixels, pixel_count(result))};
}

std::unique_ptr<Kernel> make_direct_kernel(const Conv& op, const KernelSpec& spec) {
  return std::make_unique<DirectConvolution>(op, spec);
}

}  // namespace convoy::cpu
