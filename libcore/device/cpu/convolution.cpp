// Convolution by oneDNN's primitives. This is the only file that uses its C++ API, which differs between versions.

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>

#include "base/console.h"
#include "base/error.h"
#include "device/cpu/depthwise.h"
#include "device/cpu/kernels.h"
#include "device/cpu/skip_zeros.h"
#include "device/cpu/vector_loops.h"
#include "device/device.h"

namespace convoy::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Format = dnnl::memory::format_tag;

const dnnl::engine& host_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

Desc floats(const Shape& shape, Format format) { return {shape, dnnl::memory::data_type::f32, format}; }

int64_t padded_bytes(const Desc& desc) { return round_up(static_cast<int64_t>(desc.get_size()), kDeviceAlignment); }

/// A primitive with its arguments, whose addresses are set for each call so that a call makes no objects.
class BoundPrimitive {
 public:
  BoundPrimitive(dnnl::primitive primitive, const std::map<int, Desc>& arguments) : primitive_(std::move(primitive)) {
    for (const auto& [argument, desc] : arguments) {
      if (desc.get_size() == 0) continue;
      memories_[argument] = dnnl::memory(desc, host_engine(), DNNL_MEMORY_NONE);
      arguments_.push_back({argument, memories_[argument].get()});
    }
  }

  void run(const dnnl::stream& stream, std::initializer_list<std::pair<int, const void*>> addresses) {
    for (const auto& [argument, address] : addresses) {
      if (const auto memory = memories_.find(argument); memory != memories_.end())
        memory->second.set_data_handle(const_cast<void*>(address));
    }
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive_.get(), stream.get(), static_cast<int>(arguments_.size()), arguments_.data()),
        "could not run a convolution");
  }

 private:
  dnnl::primitive primitive_;
  std::map<int, dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

BoundPrimitive make_reorder(const Desc& from, const Desc& to, bool accumulate) {
  dnnl::post_ops sum;
  if (accumulate) sum.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(sum);
  return {dnnl::reorder({host_engine(), from, host_engine(), to, attributes}),
          {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
}

/// The tensors of a convolution over a number of samples.
struct ConvTensors {
  Desc input, weight, bias, output;
};

dnnl::primitive_desc describe_pass(const Conv& op, Pass pass, const ConvTensors& tensors) {
  const auto& [input, weight, bias, output] = tensors;
  const dnnl::memory::dims stride(op.window.stride.begin(), op.window.stride.end());
  const dnnl::memory::dims padding(op.window.padding.begin(), op.window.padding.end());
  const dnnl::memory::dims after{op.window.padding_after()[0], op.window.padding_after()[1]};
  const dnnl::memory::dims gaps{op.window.dilation[0] - 1, op.window.dilation[1] - 1};
  const auto direct = dnnl::algorithm::convolution_direct;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);

  const auto kind = pass == Pass::Inference ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training;
  dnnl::convolution_forward::primitive_desc forward(
      {kind, direct, input, weight, bias, output, stride, gaps, padding, after}, attributes, host_engine());
  if (pass == Pass::BackwardData) {
    return dnnl::convolution_backward_data::primitive_desc(
        {direct, input, weight, output, stride, gaps, padding, after}, attributes, host_engine(), forward);
  }
  if (pass == Pass::BackwardWeights) {
    return dnnl::convolution_backward_weights::primitive_desc(
        {direct, input, weight, bias, output, stride, gaps, padding, after}, attributes, host_engine(), forward);
  }
  return forward;
}

void warn_if_unoptimised(const dnnl::primitive_desc& description, const KernelSpec& spec) {
  if (!std::string_view(description.impl_info_str()).starts_with("ref")) return;
  static std::once_flag once;
  std::call_once(once, [&] {
    warn(fmt::format("oneDNN has only a very slow kernel for {} on {} ({})", describe(spec.op), shape_text(spec.input),
                     kPassNames.name(spec.pass)));
  });
}

class ConvKernel final : public Kernel {
 public:
  ConvKernel(const Conv& op, const KernelSpec& spec) : op_(op), pass_(spec.pass), stream_(host_engine()) {
    Shape weight_shape = op.parameters(spec.input)[0].shape;
    if (op.groups > 1) {
      weight_shape[0] /= op.groups;
      weight_shape.insert(weight_shape.begin(), op.groups);
    }
    // The largest count chooses the weights' layout, and the others share it.
    std::vector<int64_t> counts = spec.sample_counts;
    std::ranges::sort(counts, std::greater());
    weight_ = floats(weight_shape, Format::any);
    for (const int64_t samples : counts) add_primitive(spec, samples);

    const Desc plain = floats(weight_shape, op.groups > 1 ? Format::goihw : Format::oihw);
    if (pass_ == Pass::BackwardWeights) {
      reorders_.push_back(make_reorder(weight_, plain, false));
      reorders_.push_back(make_reorder(weight_, plain, true));
    } else {
      reorders_.push_back(make_reorder(plain, weight_, false));
    }
  }

  int64_t scratch_bytes() const override {
    return scratchpad_bytes_ + (pass_ == Pass::BackwardWeights ? padded_bytes(weight_) + 4 * op_.channels : 0);
  }

  int64_t packed_bytes() const override { return pass_ == Pass::BackwardWeights ? 0 : padded_bytes(weight_); }

  void pack(const float* weight, std::byte* packed) override {
    reorders_[0].run(stream_, {{DNNL_ARG_FROM, weight}, {DNNL_ARG_TO, packed}});
  }

  void run(const KernelArgs& args) override {
    BoundPrimitive& primitive = primitives_.at(args.samples);
    if (pass_ == Pass::BackwardWeights) return run_backward_weights(primitive, args);
    primitive.run(stream_, {{DNNL_ARG_SRC, args[Role::Input]},
                            {DNNL_ARG_DST, args[Role::Output]},
                            {DNNL_ARG_BIAS, args[Role::Bias]},
                            {DNNL_ARG_DIFF_SRC, args[Role::InputGradient]},
                            {DNNL_ARG_DIFF_DST, args[Role::OutputGradient]},
                            {DNNL_ARG_WEIGHTS, args.packed},
                            {DNNL_ARG_SCRATCHPAD, args.scratch}});
  }

 private:
  void add_primitive(const KernelSpec& spec, int64_t samples) {
    const auto batch_of = [&](const Shape& image) {
      return floats({samples, image[0], image[1], image[2]}, Format::nhwc);
    };
    const ConvTensors tensors{batch_of(spec.input), weight_, op_.bias ? floats({op_.channels}, Format::x) : Desc(),
                              batch_of(spec.output())};
    const dnnl::primitive_desc description = describe_pass(op_, pass_, tensors);
    warn_if_unoptimised(description, spec);
    weight_ = pass_ == Pass::BackwardWeights ? description.diff_weights_desc(0) : description.weights_desc(0);
    scratchpad_bytes_ = std::max(scratchpad_bytes_, padded_bytes(description.scratchpad_desc()));

    std::map<int, Desc> arguments;
    if (pass_ == Pass::BackwardData) {
      arguments = {
          {DNNL_ARG_DIFF_SRC, tensors.input}, {DNNL_ARG_WEIGHTS, weight_}, {DNNL_ARG_DIFF_DST, tensors.output}};
    } else if (pass_ == Pass::BackwardWeights) {
      arguments = {{DNNL_ARG_SRC, tensors.input},
                   {DNNL_ARG_DIFF_WEIGHTS, weight_},
                   {DNNL_ARG_DIFF_BIAS, tensors.bias},
                   {DNNL_ARG_DIFF_DST, tensors.output}};
    } else {
      arguments = {{DNNL_ARG_SRC, tensors.input},
                   {DNNL_ARG_WEIGHTS, weight_},
                   {DNNL_ARG_BIAS, tensors.bias},
                   {DNNL_ARG_DST, tensors.output}};
    }
    arguments[DNNL_ARG_SCRATCHPAD] = description.scratchpad_desc();
    primitives_.try_emplace(samples, dnnl::primitive(description), arguments);
  }

  /// oneDNN overwrites gradients, in its own layout. So they go to scratch, and from there to their place.
  void run_backward_weights(BoundPrimitive& primitive, const KernelArgs& args) {
    std::byte* weight_gradient = args.scratch + scratchpad_bytes_;
    const auto* bias_gradient = reinterpret_cast<const float*>(weight_gradient + padded_bytes(weight_));
    primitive.run(stream_, {{DNNL_ARG_SRC, args[Role::Input]},
                            {DNNL_ARG_DIFF_DST, args[Role::OutputGradient]},
                            {DNNL_ARG_DIFF_WEIGHTS, weight_gradient},
                            {DNNL_ARG_DIFF_BIAS, bias_gradient},
                            {DNNL_ARG_SCRATCHPAD, args.scratch}});
    reorders_[args.accumulate ? 1 : 0].run(
        stream_, {{DNNL_ARG_FROM, weight_gradient}, {DNNL_ARG_TO, args[Role::WeightGradient]}});
    if (op_.bias) sum_rows(bias_gradient, 1, op_.channels, args.accumulate, args[Role::BiasGradient]);
  }

  Conv op_;
  Pass pass_;
  dnnl::stream stream_;
  Desc weight_;  // in oneDNN's layout, which may be padded
  int64_t scratchpad_bytes_ = 0;
  std::map<int64_t, BoundPrimitive> primitives_;
  std::vector<BoundPrimitive> reorders_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Conv& op, const KernelSpec& spec) {
  if (skipping_zeros_pays(op, spec)) return make_zero_skipping_kernel(op, spec);
  if (own_depthwise_pays(op, spec)) return make_depthwise_kernel(op, spec);
  try {
    return std::make_unique<ConvKernel>(op, spec);
  } catch (const dnnl::error& error) {
    throw Error(fmt::format("oneDNN cannot run {} on {}: {}", op.describe(), shape_text(spec.input), error.what()),
                "try a smaller --micro-batch");
  }
}

}  // namespace convoy::cpu
