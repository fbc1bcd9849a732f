// The ops that only move values. Each op gives the source of every output value, and CopyKernel turns that into runs of
// copies when the kernel is made.

#include <algorithm>

#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// The source offset of a value that is filled in rather than copied. It stays negative when summed over all axes.
constexpr int64_t kNowhere = -16 * kMaxElements;

/// Short enough for threads to share one sample.
constexpr int64_t kLongestRun = 4096;

/// Values that lie side by side in a sample's output, and `step` apart in its input.
struct CopyRun {
  int64_t output;
  int64_t input;
  int64_t step = 0;
  int64_t length = 1;
};

class CopyKernel final : public Kernel {
 public:
  /// `source(pixel, channel)` gives an output value's offset in the input, or a negative number for `filling`. It is
  /// called in the order of the output's memory.
  template <typename Source>
  CopyKernel(const KernelSpec& spec, float filling, Source source)
      : backward_(spec.pass == Pass::BackwardData),
        permutes_(!std::holds_alternative<Pad>(spec.op)),
        filling_(filling),
        inputs_(element_count(spec.input)),
        outputs_(element_count(spec.output())) {
    const int64_t channels = spec.output()[0];
    for (int64_t i = 0; i < outputs_; ++i) {
      const int64_t input = source(i / channels, i % channels);
      append(i, input < 0 ? kNowhere : input);
    }
  }

  void run(const KernelArgs& args) override {
    if (backward_ && !permutes_) return sum_gradients(args);
    const int64_t count = std::ssize(runs_);
    parallel_for({0, args.samples * count}, outputs_ / count, [&](Range part) {
      for (int64_t sample = part.begin / count; sample * count < part.end; ++sample) {
        const int64_t end = std::min(part.end - sample * count, count);
        for (int64_t i = std::max<int64_t>(part.begin - sample * count, 0); i < end; ++i) {
          if (backward_) {
            scatter(runs_[i], args[Role::OutputGradient] + sample * outputs_,
                    args[Role::InputGradient] + sample * inputs_);
          } else {
            gather(runs_[i], args[Role::Input] + sample * inputs_, args[Role::Output] + sample * outputs_);
          }
        }
      }
    });
  }

 private:
  void append(int64_t output, int64_t input) {
    if (!runs_.empty() && runs_.back().length < kLongestRun && (runs_.back().input < 0) == (input < 0)) {
      CopyRun& last = runs_.back();
      if (last.length == 1) last.step = input - last.input;
      if (input == last.input + last.length * last.step) {
        ++last.length;
        return;
      }
    }
    runs_.push_back({output, input});
  }

  void gather(CopyRun run, const float* input, float* output) const {
    if (run.input < 0) {
      std::fill_n(output + run.output, run.length, filling_);
    } else if (run.step == 1) {
      std::copy_n(input + run.input, run.length, output + run.output);
    } else {
      for (int64_t i = 0; i < run.length; ++i) output[run.output + i] = input[run.input + i * run.step];
    }
  }

  static void scatter(CopyRun run, const float* output, float* input) {
    if (run.step == 1) {
      std::copy_n(output + run.output, run.length, input + run.input);
    } else {
      for (int64_t i = 0; i < run.length; ++i) input[run.input + i * run.step] = output[run.output + i];
    }
  }

  /// Padding may read an input several times, or never. So threads share out whole samples.
  void sum_gradients(const KernelArgs& args) const {
    parallel_for({0, args.samples}, outputs_, [&](Range samples) {
      for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
        const float* output = args[Role::OutputGradient] + sample * outputs_;
        float* input = args[Role::InputGradient] + sample * inputs_;
        std::fill_n(input, inputs_, 0.0F);
        for (const CopyRun& run : runs_) {
          if (run.input < 0) continue;
          for (int64_t i = 0; i < run.length; ++i) input[run.input + i * run.step] += output[run.output + i];
        }
      }
    });
  }

  bool backward_;
  bool permutes_;
  float filling_;
  int64_t inputs_;
  int64_t outputs_;
  std::vector<CopyRun> runs_;
};

/// Keeps the values in PyTorch's order.
std::unique_ptr<Kernel> reshaping_kernel(const KernelSpec& spec) {
  const int64_t input_pixels = pixel_count(spec.input);
  const int64_t output_pixels = pixel_count(spec.output());
  return std::make_unique<CopyKernel>(spec, 0, [&](int64_t pixel, int64_t channel) {
    const int64_t flat = channel * output_pixels + pixel;
    return flat % input_pixels * spec.input[0] + flat / input_pixels;
  });
}

/// From [pixel, channel] to [channel, pixel], or back.
std::unique_ptr<Kernel> transposing_kernel(const KernelSpec& spec) {
  const Pass pass = spec.pass;
  const int64_t size = element_count(spec.input);
  const int64_t rows = pass == Pass::BackwardData ? spec.input[0] : pixel_count(spec.input);
  return kernel_from([=](const KernelArgs& args) {
    const float* source = args[source_role(pass)];
    float* result = args[destination_role(pass)];
    parallel_for({0, args.samples}, size, [&](Range samples) {
      for (int64_t i = samples.begin; i < samples.end; ++i)
        transpose({source + i * size, size / rows}, rows, size / rows, {result + i * size, rows});
    });
  });
}

/// Makes the kernel of an op whose source offset is the sum of `offset(axis, position)` over the output's axes.
template <typename Offset>
std::unique_ptr<Kernel> axis_by_axis_kernel(const KernelSpec& spec, float filling, Offset offset) {
  const Shape output = spec.output();
  int64_t pixel_offset = 0;
  return std::make_unique<CopyKernel>(spec, filling, [&](int64_t pixel, int64_t channel) {
    if (channel == 0) {
      pixel_offset = 0;
      for (size_t axis = output.size() - 1; axis > 0; pixel /= output[axis--])
        pixel_offset += offset(axis, pixel % output[axis]);
    }
    return pixel_offset + offset(0, channel);
  });
}

Shape memory_strides(const Shape& sample) {
  Shape strides(sample.size(), 1);
  int64_t stride = sample[0];
  for (size_t axis = sample.size() - 1; axis > 0; stride *= sample[axis--]) strides[axis] = stride;
  return strides;
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Flatten& op, const KernelSpec& spec) {
  if (!op.channels_last) return transposing_kernel(spec);
  return std::make_unique<CopyKernel>(spec, 0, [](int64_t /*pixel*/, int64_t value) { return value; });
}

std::unique_ptr<Kernel> make_kernel(const Reshape& /*op*/, const KernelSpec& spec) { return reshaping_kernel(spec); }

std::unique_ptr<Kernel> make_kernel(const Transpose& op, const KernelSpec& spec) {
  const Shape strides = memory_strides(spec.input);
  return axis_by_axis_kernel(spec, 0, [&](size_t axis, int64_t position) { return position * strides[op.axes[axis]]; });
}

std::unique_ptr<Kernel> make_kernel(const Pad& op, const KernelSpec& spec) {
  const Shape strides = memory_strides(spec.input);
  return axis_by_axis_kernel(spec, op.value, [&](size_t axis, int64_t padded) {
    const int64_t position = padded - op.before[axis];
    const int64_t size = spec.input[axis];
    const int64_t nearest = std::clamp<int64_t>(position, 0, size - 1);
    switch (op.mode) {
      case PadMode::Reflect: return (2 * nearest - position) * strides[axis];
      case PadMode::Replicate: return nearest * strides[axis];
      case PadMode::Circular: return (position % size + size) % size * strides[axis];
      default: return position == nearest ? position * strides[axis] : kNowhere;
    }
  });
}

std::unique_ptr<Kernel> make_kernel(const Constant& op, const KernelSpec& spec) {
  const int64_t channels = op.shape[0];
  const int64_t pixels = pixel_count(op.shape);
  const int64_t size = channels * pixels;
  if (spec.pass == Pass::BackwardWeights) {
    const auto run = [=](const KernelArgs& args) {
      auto* sums = reinterpret_cast<float*>(args.scratch);
      sum_rows(args[Role::OutputGradient], args.samples, size, false, sums);
      for (int64_t channel = 0; channel < channels; ++channel) {
        float* gradient = args[Role::WeightGradient] + channel * pixels;
        for (int64_t pixel = 0; pixel < pixels; ++pixel)
          gradient[pixel] = sums[pixel * channels + channel] + (args.accumulate ? gradient[pixel] : 0);
      }
    };
    return kernel_from(run, 4 * size);
  }
  return kernel_from([=](const KernelArgs& args) {
    float* first = args[Role::Output];
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t channel = 0; channel < channels; ++channel)
        first[pixel * channels + channel] = args[Role::Weight][channel * pixels + pixel];
    }
    parallel_for({1, args.samples}, size, [&](Range samples) {
      for (int64_t sample = samples.begin; sample < samples.end; ++sample)
        std::copy_n(first, size, first + sample * size);
    });
  });
}

}  // namespace convoy::cpu
