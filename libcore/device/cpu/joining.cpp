#include <numeric>

#include "device/cpu/channel_loops.h"
#include "device/cpu/in_floats.h"
#include "device/cpu/kernels.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// An operand of an Add or a Multiply, with the shape of one sample.
struct Operand {
  Role role;
  Shape shape;
};

/// Whether a tensor of this shape has one value for each channel, or one in all, and so broadcasts over the pixels.
bool is_per_channel(const Shape& shape) { return pixel_count(shape) == 1; }

ChannelLoops loops_for(const Shape& per_channel, const KernelSpec& spec) {
  return {{per_channel[0], element_count(spec.output()) / per_channel[0]}, spec};
}

/// The offset of each pixel of `walked` in a sample of `shape`, which is broadcast along its axes of size 1.
std::vector<int64_t> pixel_offsets(const Shape& walked, const Shape& shape) {
  std::vector<int64_t> offsets{0};
  int64_t stride = shape[0];
  for (size_t axis = walked.size() - 1; axis > 0; stride *= shape[axis--]) {
    const size_t inner = offsets.size();
    for (int64_t position = 1; position < walked[axis]; ++position) {
      for (size_t i = 0; i < inner; ++i) offsets.push_back(offsets[i] + (shape[axis] == 1 ? 0 : position * stride));
    }
  }
  return offsets;
}

std::unique_ptr<Kernel> combine_by_channel(bool multiply, Role whole, const Operand& small, Role result,
                                           const KernelSpec& spec) {
  const ChannelLoops loops = loops_for(small.shape, spec);
  return loops.kernel([=, channels = small.shape[0]](const KernelArgs& args) {
    loops.map(args, operand(args, whole), {}, operand(args, result),
              [&](int64_t sample, const ColumnMap& map, bool /*follows*/) {
                convert(operand(args, small.role) + sample * channels, channels, multiply ? map.scale : map.shift);
              });
  });
}

std::unique_ptr<Kernel> combine_by_pixel(bool multiply, const Operand& one, const Operand& other, Role result,
                                         const Shape& output) {
  const int64_t channels = output[0];
  const int64_t pixels = pixel_count(output);
  return kernel_from([=, one_offsets = pixel_offsets(output, one.shape), one_size = element_count(one.shape),
                      other_offsets = pixel_offsets(output, other.shape),
                      other_size = element_count(other.shape)](const KernelArgs& args) {
    parallel_for({0, args.samples * pixels}, channels, [&](Range part) {
      for (int64_t i = part.begin; i < part.end; ++i) {
        combine(multiply, operand(args, one.role) + i / pixels * one_size + one_offsets[i % pixels],
                one.shape[0] > 1 ? 1 : 0,
                operand(args, other.role) + i / pixels * other_size + other_offsets[i % pixels],
                other.shape[0] > 1 ? 1 : 0, operand(args, result) + i * channels, channels);
      }
    });
  });
}

std::unique_ptr<Kernel> combining_kernel(bool multiply, const Operand& one, const Operand& other, Role result,
                                         const KernelSpec& spec) {
  const Shape output = spec.output();
  if (one.shape == other.shape) {
    return kernel_from([=, size = element_count(output)](const KernelArgs& args) {
      parallel_for({0, args.samples * size}, 1, [&](Range part) {
        const int64_t at = part.begin;
        combine(multiply, operand(args, one.role) + at, 1, operand(args, other.role) + at, 1,
                operand(args, result) + at, part.size());
      });
    });
  }
  if (one.shape == output && is_per_channel(other.shape))
    return combine_by_channel(multiply, one.role, other, result, spec);
  if (other.shape == output && is_per_channel(one.shape))
    return combine_by_channel(multiply, other.role, one, result, spec);
  return combine_by_pixel(multiply, one, other, result, output);
}

std::unique_ptr<Kernel> gather_by_channel(bool multiply, const Operand& gradient, Role factor, const KernelSpec& spec) {
  const ChannelLoops loops = loops_for(gradient.shape, spec);
  return loops.kernel([=, channels = gradient.shape[0]](const KernelArgs& args) {
    loops.sum(args, {operand(args, Role::OutputGradient)}, {operand(args, multiply ? factor : Role::OutputGradient)},
              [&](int64_t sample, const ChannelSums& totals) {
                store_scaled(multiply ? totals.products : totals.sums, 1, channels,
                             operand(args, gradient.role) + sample * channels);
              });
  });
}

/// The gradient of a broadcast operand. Each of its pixels is a sum over the output pixels that it was broadcast to.
class GatherByPixel final : public Kernel {
 public:
  GatherByPixel(bool multiply, const Operand& gradient, const Operand& factor, const Shape& output)
      : multiply_(multiply), gradient_(gradient), factor_(factor), output_(output), threads_(thread_count()) {
    Shape repeats = output;
    for (size_t axis = 0; axis < output.size(); ++axis) repeats[axis] /= gradient.shape[axis];
    output_starts_ = pixel_offsets(gradient.shape, output);
    factor_starts_ = pixel_offsets(gradient.shape, factor.shape);
    output_repeats_ = pixel_offsets(repeats, output);
    factor_repeats_ = pixel_offsets(repeats, factor.shape);
  }

  int64_t scratch_bytes() const override { return threads_ * line_stride() * int64_t{sizeof(double)}; }

  void run(const KernelArgs& args) override {
    const int64_t channels = output_[0];
    const int64_t pixels = std::ssize(output_starts_);
    const int64_t output_size = element_count(output_);
    const int64_t factor_size = element_count(factor_.shape);
    parallel_for({0, args.samples * pixels}, output_size / pixels, [&](Range part) {
      double* sums = reinterpret_cast<double*>(args.scratch) + thread_index() * line_stride();
      for (int64_t i = part.begin; i < part.end; ++i) {
        sum_repeats(args[Role::OutputGradient] + i / pixels * output_size + output_starts_[i % pixels],
                    multiply_ ? args[factor_.role] + i / pixels * factor_size + factor_starts_[i % pixels] : nullptr,
                    sums);
        if (gradient_.shape[0] == 1) sums[0] = std::reduce(sums, sums + channels);
        scale_values(sums, 1, gradient_.shape[0], args[gradient_.role] + i * gradient_.shape[0]);
      }
    });
  }

 private:
  int64_t line_stride() const { return round_up(output_[0], kWidestVector); }

  void sum_repeats(const float* gradient, const float* factor, double* sums) const {
    static constexpr float kOne = 1;
    const int64_t channels = output_[0];
    const int64_t step = multiply_ && factor_.shape[0] > 1 ? 1 : 0;
    std::fill_n(sums, channels, 0.0);
    for (size_t repeat = 0; repeat < output_repeats_.size(); ++repeat) {
      const float* terms = gradient + output_repeats_[repeat];
      const float* factors = factor == nullptr ? &kOne : factor + factor_repeats_[repeat];
      for (int64_t channel = 0; channel < channels; ++channel)
        sums[channel] += double{terms[channel]} * factors[channel * step];
    }
  }

  bool multiply_;
  Operand gradient_;
  Operand factor_;
  Shape output_;
  int64_t threads_;
  std::vector<int64_t> output_starts_, factor_starts_;    // One offset for each pixel of the gradient.
  std::vector<int64_t> output_repeats_, factor_repeats_;  // The offsets of a pixel's copies, from its start.
};

std::unique_ptr<Kernel> broadcasting_kernel(bool multiply, const KernelSpec& spec) {
  const Operand input{Role::Input, spec.input};
  const Operand other{Role::Other, spec.other};
  if (spec.pass == Pass::Forward || spec.pass == Pass::Inference)
    return combining_kernel(multiply, input, other, Role::Output, spec);

  const Shape output = spec.output();
  const bool of_input = spec.pass == Pass::BackwardData;
  const Operand gradient{of_input ? Role::InputGradient : Role::OtherGradient, of_input ? spec.input : spec.other};
  const Operand& factor = of_input ? other : input;
  if (gradient.shape == output && multiply)
    return combining_kernel(true, {Role::OutputGradient, output}, factor, gradient.role, spec);
  if (gradient.shape == output) {
    return kernel_from([role = gradient.role, size = element_count(output)](const KernelArgs& args) {
      parallel_for({0, args.samples * size}, 1, [&](Range part) {
        convert(operand(args, Role::OutputGradient) + part.begin, part.size(), operand(args, role) + part.begin);
      });
    });
  }
  if (is_per_channel(gradient.shape) && factor.shape == output)
    return gather_by_channel(multiply, gradient, factor.role, spec);
  return in_floats(spec, [&](const KernelSpec& /*spec*/) -> std::unique_ptr<Kernel> {
    return std::make_unique<GatherByPixel>(multiply, gradient, factor, output);
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Add& /*op*/, const KernelSpec& spec) {
  return broadcasting_kernel(false, spec);
}

std::unique_ptr<Kernel> make_kernel(const Multiply& /*op*/, const KernelSpec& spec) {
  return broadcasting_kernel(true, spec);
}

// In memory, the output alternates between a run of the first input and a run of the second.
std::unique_ptr<Kernel> make_kernel(const Concat& op, const KernelSpec& spec) {
  const int64_t runs =
      op.axis == 0 ? pixel_count(spec.input) : element_count({spec.input.begin() + 1, spec.input.begin() + op.axis});
  const int64_t first = element_count(spec.input) / runs;
  const int64_t second = element_count(spec.other) / runs;
  return kernel_from([=, pass = spec.pass](const KernelArgs& args) {
    parallel_for({0, args.samples * runs}, first + second, [&](Range part) {
      for (int64_t run = part.begin; run < part.end; ++run) {
        const int64_t joined = run * (first + second);
        if (pass == Pass::BackwardData) {
          convert(operand(args, Role::OutputGradient) + joined, first,
                  operand(args, Role::InputGradient) + run * first);
        } else if (pass == Pass::BackwardOther) {
          convert(operand(args, Role::OutputGradient) + joined + first, second,
                  operand(args, Role::OtherGradient) + run * second);
        } else {
          convert(operand(args, Role::Input) + run * first, first, operand(args, Role::Output) + joined);
          convert(operand(args, Role::Other) + run * second, second, operand(args, Role::Output) + joined + first);
        }
      }
    });
  });
}

}  // namespace convoy::cpu
