#include <algorithm>
#include <array>

#include "device/cpu/blocked_product.h"
#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/patches.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// One band of the input's channels, and one strip of the output gradient, stay in the L2 cache over this many words.
constexpr int64_t kMostBlockWords = 1024;
constexpr int64_t kMostPatchPixels = 512;
constexpr int64_t kInputBand = 2 * kStripRowGrain;

Patches patches_of(const KernelSpec& spec) {
  return {
      std::get<Conv>(spec.op).window, spec.input, spec.output(), most_samples(spec), kMostPatchPixels, spec.is_bf16};
}

int64_t units_in_block(const Patches& patches) {
  // A strided window has more input under each output pixel.
  return std::max<int64_t>(
      1, std::min(kMostBlockWords / patches.output.pixels(), 2 * kMostBlockWords / patches.input.pixels()));
}

/// Sums [input channel, tap][output channel] over a block of patches, for one band of the input's channels and one
/// strip of the output's at a time, and transposes that into the gradient.
class DirectWeightGradient final : public Kernel {
 public:
  DirectWeightGradient(const Conv& op, const KernelSpec& spec)
      : window_(op.window),
        has_bias_(op.bias),
        is_paired_(spec.is_bf16),
        inputs_(spec.input[0] / op.groups),
        outputs_(op.channels / op.groups),
        strip_(strip_columns()),
        panel_(inputs_ < 2 * left_panel() ? inputs_ : left_panel()),
        band_(inputs_ <= 64 ? inputs_ : kInputBand),
        patches_(patches_of(spec)),
        units_(std::min(units_in_block(patches_),
                        patches_.units(most_samples(spec)) *
                            (spec.sums_leaves ? cut_of_direct_weights(op, spec).most_leaves : 1))) {
    for (int64_t channel = 0; channel < band_; ++channel) {
      for (int64_t tap = 0; tap < window_.area(); ++tap) {
        const int64_t pixel = tap / window_.kernel[1] * window_.dilation[0] * patches_.input.size[1] +
                              tap % window_.kernel[1] * window_.dilation[1];
        const int64_t word = (channel / panel_ * units_ * patches_.input.pixels() + pixel) * panel_ + channel % panel_;
        in_input_.push_back(static_cast<int32_t>(word * values_in_word()));
      }
    }
    in_sums_ = even_offsets(std::ssize(in_input_), strip_);
    corners_.reserve(units_ * patches_.output.pixels());
  }

  int64_t scratch_bytes() const override {
    return 4 * (input_words() + gradient_words() + band_ * window_.area() * strip_);
  }

  void run(const KernelArgs& args) override {
    const Shape& output = patches_.output.image;
    const Range tile = args.tile(output[0]);
    for (int64_t group = tile.begin / outputs_; group * outputs_ < tile.end; ++group) {
      KernelArgs part = args;
      part.channels = tile.within({group * outputs_, (group + 1) * outputs_});
      part.skip(Role::Input, group * inputs_);
      part.skip(Role::WeightGradient, (part.channels.begin - tile.begin) * inputs_ * window_.area());
      run_group(part);
    }
    if (has_bias_) sum_bias_gradient(args, pixel_count(output), output[0]);
  }

 private:
  void run_group(const KernelArgs& args) {
    if (args.leaf_count() > 1) {
      for (int64_t leaf = 0; leaf < args.leaf_count(); ++leaf) {
        const Range samples = args.samples_of({leaf, leaf + 1});
        pack_run(args, samples, {0, patches_.units(samples.size())});
      }
      add_block(args, args.accumulate);
    } else {
      for_parts({0, patches_.units(args.samples)}, units_, 1, [&](Range units) {
        pack_run(args, {0, args.samples}, units);
        add_block(args, args.accumulate || units.begin > 0);
      });
    }
  }

  int64_t values_in_word() const { return is_paired_ ? 2 : 1; }
  int64_t input_words() const {
    return round_up(units_ * patches_.input.pixels() * round_up(inputs_, panel_), kWidestVector);
  }
  int64_t gradient_words() const { return units_ * patches_.output.pixels() * round_up(outputs_, kWidestVector); }

  PackedMatrix input_in(const KernelArgs& args) const {
    return {
        reinterpret_cast<float*>(args.scratch), units_ * patches_.input.pixels(), inputs_, panel_, panel_, is_paired_};
  }

  PackedMatrix gradient_in(const KernelArgs& args) const {
    return {reinterpret_cast<float*>(args.scratch) + input_words(),
            units_ * patches_.output.pixels(),
            args.channels.size(),
            strip_,
            kWidestVector,
            is_paired_};
  }

  /// Appends units of a leaf to the block, as a run that is summed by itself.
  void pack_run(const KernelArgs& args, Range samples, Range units) {
    const ConstValues gradient = operand(args, Role::OutputGradient) + args.channels.begin;
    for (int64_t index = units.begin; index < units.end; ++index, ++packed_units_) {
      const std::array<Patch, 2> unit = patches_.unit(samples, index);
      const int64_t first = packed_units_ * patches_.input.pixels();
      PatchView output = patches_.output;
      output.size[0] = patches_.used_rows(unit);
      pack_unit(patches_.input, unit, operand(args, Role::Input), input_in(args), first);
      pack_unit(output, unit, gradient, gradient_in(args), std::ssize(corners_));
      corners_.resize(corners_.size() + output.pixels());
      int32_t* corner = &*(corners_.end() - output.pixels());
      const int64_t pixel = panel_ * values_in_word();
      const auto step = static_cast<int32_t>(patches_.stride[1] * pixel);
      for (int64_t row = 0; row < output.size[0]; ++row, corner += output.size[1]) {
        const auto start = static_cast<int32_t>((first + row * patches_.stride[0] * patches_.input.size[1]) * pixel);
        for (int32_t column = 0; column < output.size[1]; ++column) corner[column] = start + column * step;
      }
    }
    ends_[runs_++] = static_cast<int32_t>(corners_.size());
  }

  /// Multiplies what has been packed, and empties the block.
  void add_block(const KernelArgs& args, bool accumulate) {
    const PackedMatrix input = input_in(args);
    const PackedMatrix gradient = gradient_in(args);
    float* sums = gradient.words + gradient_words();
    const int64_t stride = inputs_ * window_.area();
    for (int64_t channel = 0; channel < inputs_; channel += band_) {
      const int64_t count = std::min(band_, inputs_ - channel) * window_.area();
      for (int64_t column = 0; column < gradient.columns; column += strip_) {
        parallel_for({0, count}, std::ssize(corners_), [&](Range rows) {
          multiply_strip({.left = {input.at(0, channel), is_paired_},
                          .rows = Offsets(in_input_).subspan(rows.begin, rows.size()),
                          .depths = corners_,
                          .right = gradient.at(0, column),
                          .columns = gradient.width(column),
                          .result = sums,
                          .result_rows = Offsets(in_sums_).subspan(rows.begin, rows.size()),
                          .runs = std::span(ends_).first(runs_)});
        });
        transpose({sums, strip_}, count, std::min(strip_, gradient.columns - column),
                  {args[Role::WeightGradient] + column * stride + channel * window_.area(), stride}, accumulate);
      }
    }
    corners_.clear();
    packed_units_ = runs_ = 0;
  }

  Window window_;
  bool has_bias_;
  bool is_paired_;
  int64_t inputs_;  // Both are those of a group.
  int64_t outputs_;
  int64_t strip_;
  int64_t panel_;
  int64_t band_;
  Patches patches_;
  int64_t units_;                  // The most in a block.
  std::vector<int32_t> in_input_;  // Like `in_sums_`, for each channel of a band and each tap.
  std::vector<int32_t> in_sums_;

  // The block that is being packed.
  int64_t packed_units_ = 0;
  std::vector<int32_t> corners_;  // For each word along the depth, its window's first pixel in the packed input.
  std::array<int32_t, kMostStripRuns> ends_{};
  int64_t runs_ = 0;
};

}  // namespace

KernelCut cut_of_direct_weights(const Conv& op, const KernelSpec& spec) {
  const Patches patches = patches_of(spec);
  const int64_t units = patches.units(most_samples(spec));
  return {.tile_grain = op.groups == 1 ? kWidestVector : op.channels / op.groups,
          .most_leaves = std::min(kMostStripRuns, leaves_within(units_in_block(patches), units)),
          .adds_once = units <= units_in_block(patches)};
}

std::unique_ptr<Kernel> make_direct_weight_kernel(const Conv& op, const KernelSpec& spec) {
  return std::make_unique<DirectWeightGradient>(op, spec);
}

}  // namespace convoy::cpu
