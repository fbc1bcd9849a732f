#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "device/cuda/dnn.h"
#include "device/cuda/linear_parts.h"

namespace convoy::cuda {
namespace {

/// cuDNN pads both ends of an axis equally, so the input gets a frame of zeros that makes up any difference. The frame
/// also takes padding so wide that a whole window fits in it, so that cuDNN sees only common cases.
struct PaddingSplit {
  Window::Pair by_dnn{};
  Pad frame{.before = {0, 0, 0}, .after = {0, 0, 0}};
};

PaddingSplit split_padding(const Window& window, const Shape& input, const Shape& output) {
  PaddingSplit split;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t before = window.padding[axis];
    // With a stride, another end padding often gives the same windows.
    const int64_t room = input[axis + 1] + 2 * before - window.reach(axis);
    const bool is_as_if_even = room >= 0 && room / window.stride[axis] + 1 == output[axis + 1];
    const int64_t after = is_as_if_even ? before : window.padding_after()[axis];
    split.by_dnn[axis] = std::min({before, after, window.reach(axis) - 1});
    split.frame.before[axis + 1] = before - split.by_dnn[axis];
    split.frame.after[axis + 1] = after - split.by_dnn[axis];
  }
  return split;
}

std::string subject_of(const Conv& op, const KernelSpec& spec, int64_t samples, Precision precision) {
  return fmt::format("the {} pass of {}, from {} to {} for {} in {}", kPassNames.name(spec.pass), op.describe(),
                     shape_text(spec.input), shape_text(spec.output()), count_text(samples, "sample"),
                     kPrecisionNames.name(precision));
}

class ConvKernel final : public Kernel {
 public:
  ConvKernel(const Conv& op, const KernelSpec& spec, const Context& context)
      : context_(context),
        pass_(spec.pass == Pass::Inference ? Pass::Forward : spec.pass),
        has_bias_(pass_ == Pass::BackwardData ? spec.fusion.adds_bias : op.bias),
        input_(spec.input),
        output_(spec.output()),
        filter_{op.channels, spec.input[0] / op.groups, op.window.area()} {
    const auto [padding, frame] = split_padding(op.window, spec.input, output_);
    const Shape framed = frame.output_shape(spec.input);
    if (framed != spec.input) {
      const Pass direction = pass_ == Pass::BackwardData ? pass_ : Pass::Forward;
      framing_ = make_kernel(frame, {frame, direction, spec.input, spec.sample_counts}, context);
      framed_bytes_ = part_bytes(most_samples(spec) * element_count(framed));
    }

    for (const int64_t samples : spec.sample_counts) {
      const ConvShape shape{.pass = pass_,
                            .samples = samples,
                            .inputs = framed[0],
                            .outputs = op.channels,
                            .groups = op.groups,
                            .input = {framed[1], framed[2]},
                            .output = {output_[1], output_[2]},
                            .kernel = op.window.kernel,
                            .stride = op.window.stride,
                            .padding = padding,
                            .dilation = op.window.dilation};
      DnnCall call(open_dnn(context), shape, context.precision);
      const ConvAlgorithm algorithm = choose_algorithm(context, call, subject_of(op, spec, samples, context.precision));
      workspace_bytes_ = std::max(workspace_bytes_, algorithm.workspace_bytes);
      // The bias gradient is summed once cuDNN has finished with its workspace.
      if (pass_ == Pass::BackwardWeights && has_bias_)
        workspace_bytes_ = std::max(workspace_bytes_, bias_gradient_scratch_bytes(outputs(samples)));
      calls_.emplace(samples, ChosenCall{std::move(call), algorithm});
    }
  }

  /// The scratch memory holds the framed input or its gradient, then the filter's gradient, then the workspace.
  int64_t scratch_bytes() const override { return framed_bytes_ + gradient_bytes() + workspace_bytes_; }

  int64_t packed_bytes() const override { return pass_ == Pass::BackwardWeights ? 0 : filter_copy_bytes(); }
  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    const float* weight = args[Role::Weight];
    pack_filter(context_, weight, packed, filter_);
  }

  void run(const KernelArgs& args) override {
    if (pass_ == Pass::BackwardData) return backward_data(args);
    void* input = args[Role::Input];
    if (framing_) {
      framing_->run(with_scratch_as(Role::Output, args));
      input = args.scratch;
    }
    if (pass_ == Pass::BackwardWeights) return backward_weights(args, input);
    convolve(args, {input, filter(args), args[Role::Output]});
    if (has_bias_) add_bias(context_, args, outputs(args.samples));
  }

 private:
  struct ChosenCall {
    DnnCall call;
    ConvAlgorithm algorithm;
  };

  void backward_data(const KernelArgs& args) {
    void* result = framing_ ? static_cast<void*>(args.scratch) : args[Role::InputGradient];
    convolve(args, {result, filter(args), args[Role::OutputGradient]});
    if (framing_) framing_->run(with_scratch_as(Role::OutputGradient, args));
    if (!has_bias_) return;
    KernelArgs biased = args;
    biased.bind(Role::Output, args[Role::InputGradient]);
    add_bias(context_, biased, {args.samples * pixel_count(input_), input_[0]});
  }

  static KernelArgs with_scratch_as(Role role, KernelArgs args) {
    args.bind(role, std::exchange(args.scratch, nullptr));
    return args;
  }

  /// cuDNN gives a filter's gradient only in the precision of the activations. Micro-batches add up in float.
  void backward_weights(const KernelArgs& args, void* input) {
    if (gradient_bytes() == 0) {
      convolve(args, {input, args[Role::WeightGradient], args[Role::OutputGradient]}, args.accumulate);
    } else {
      std::byte* gradient = args.scratch + framed_bytes_;
      convolve(args, {input, gradient, args[Role::OutputGradient]});
      unpack_filter(context_, gradient, args[Role::WeightGradient], filter_, args.accumulate);
    }
    if (has_bias_) sum_bias_gradient(context_, args, outputs(args.samples), workspace(args));
  }

  void convolve(const KernelArgs& args, const ConvTensors& tensors, bool accumulate = false) {
    const auto found = calls_.find(args.samples);
    ensure(found != calls_.end(), "a kernel is run with a sample count that it was made for");
    auto& [call, algorithm] = found->second;
    check_dnn(call.run(algorithm, tensors, workspace(args), accumulate), "run a convolution");
  }

  /// The passes that call this only read the filter, so the const_cast is safe.
  void* filter(const KernelArgs& args) const {
    if (packed_bytes() == 0) return args[Role::Weight];
    return const_cast<std::byte*>(args.packed);
  }

  std::byte* workspace(const KernelArgs& args) const { return args.scratch + framed_bytes_ + gradient_bytes(); }
  ChannelMatrix outputs(int64_t samples) const { return {samples * pixel_count(output_), output_[0]}; }

  int64_t part_bytes(int64_t values) const {
    return round_up(values * value_bytes(context_.precision), kScratchPartAlignment);
  }

  /// Zero if the weight already has cuDNN's layout and precision.
  int64_t filter_copy_bytes() const {
    return context_.precision == Precision::F32 && filter_.has_one_layout() ? 0 : part_bytes(filter_.values());
  }
  int64_t gradient_bytes() const { return pass_ == Pass::BackwardWeights ? filter_copy_bytes() : 0; }

  const Context& context_;
  Pass pass_;
  bool has_bias_;
  Shape input_;
  Shape output_;
  FilterSize filter_;
  std::unique_ptr<Kernel> framing_;      ///< null if cuDNN does all the padding
  std::map<int64_t, ChosenCall> calls_;  ///< by sample count
  int64_t framed_bytes_ = 0;
  int64_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Conv& op, const KernelSpec& spec, const Context& context) {
  return std::make_unique<ConvKernel>(op, spec, context);
}

}  // namespace convoy::cuda
