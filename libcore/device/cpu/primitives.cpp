// This is the only file that uses oneDNN's C++ API, which differs between versions.

#include "device/cpu/primitives.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>
#include <tuple>

#include "base/error.h"
#include "base/io/console.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"
#include "device/device.h"

namespace convoy::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Format = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

const dnnl::engine& host_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

// The differences between oneDNN 2 and 3. For a backward pass, `hint` is the forward pass's primitive descriptor.
#if DNNL_VERSION_MAJOR >= 3
Type type_of(const Desc& desc) { return desc.get_data_type(); }
Shape shape_of(const Desc& desc) { return desc.get_dims(); }

template <typename Primitive, typename... Operands, typename... Hint>
typename Primitive::primitive_desc describe_primitive(const std::tuple<Operands...>& operands,
                                                      const dnnl::primitive_attr& attributes, const Hint&... hint) {
  return std::make_from_tuple<typename Primitive::primitive_desc>(
      std::tuple_cat(std::tie(host_engine()), operands, std::tie(hint..., attributes)));
}
#else
Type type_of(const Desc& desc) { return desc.data_type(); }
Shape shape_of(const Desc& desc) { return desc.dims(); }

template <typename Primitive, typename... Operands, typename... Hint>
typename Primitive::primitive_desc describe_primitive(const std::tuple<Operands...>& operands,
                                                      const dnnl::primitive_attr& attributes, const Hint&... hint) {
  return {std::make_from_tuple<typename Primitive::desc>(operands), attributes, host_engine(), hint...};
}
#endif

Desc floats(const Shape& shape, Format format) { return {shape, Type::f32, format}; }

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
  // A backward pass needs this descriptor only as a hint. But oneDNN must support it, so the weight takes the type of
  // the activations.
  const Desc factor = type_of(weight) == type_of(input) ? weight : Desc(shape_of(weight), type_of(input), Format::any);
  auto forward = describe_primitive<dnnl::convolution_forward>(
      std::tuple(kind, direct, input, factor, bias, output, stride, gaps, padding, after), attributes);
  if (pass == Pass::BackwardData) {
    return describe_primitive<dnnl::convolution_backward_data>(
        std::tuple(direct, input, weight, output, stride, gaps, padding, after), attributes, forward);
  }
  if (pass == Pass::BackwardWeights) {
    return describe_primitive<dnnl::convolution_backward_weights>(
        std::tuple(direct, input, weight, bias, output, stride, gaps, padding, after), attributes, forward);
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

/// oneDNN's order of summing depends on the threads and the samples. So it gets one thread, and one sample at a time
/// except in a weight gradient.
class ConvKernel final : public Kernel {
 public:
  ConvKernel(const Conv& op, const KernelSpec& spec)
      : op_(op),
        pass_(spec.pass),
        factors_(spec.is_bf16 ? Type::bf16 : Type::f32),
        input_values_(element_count(spec.input)),
        output_values_(element_count(spec.output())),
        stream_(host_engine()) {
    const OneThread alone;
    Shape weight_shape{op.channels, spec.input[0] / op.groups, op.window.kernel[0], op.window.kernel[1]};
    if (op.groups > 1) {
      weight_shape[0] /= op.groups;
      weight_shape.insert(weight_shape.begin(), op.groups);
    }
    // The largest sample count chooses the weights' layout, and the other counts share it.
    std::vector<int64_t> counts = pass_ == Pass::BackwardWeights ? spec.sample_counts : std::vector<int64_t>{1};
    std::ranges::sort(counts, std::greater());
    weight_ = Desc(weight_shape, pass_ == Pass::BackwardWeights ? Type::f32 : factors_, Format::any);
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
    const int64_t gradient_bytes = pass_ == Pass::BackwardWeights ? padded_bytes(weight_) + 4 * op_.channels : 0;
    return scratchpad_bytes_ + gradient_bytes;
  }

  int64_t packed_bytes() const override { return pass_ == Pass::BackwardWeights ? 0 : padded_bytes(weight_); }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    const OneThread alone;
    reorders_[0].run(stream_, {{DNNL_ARG_FROM, args[Role::Weight]}, {DNNL_ARG_TO, packed}});
  }

  void run(const KernelArgs& args) override {
    const OneThread alone;
    if (pass_ == Pass::BackwardWeights) return run_backward_weights(primitives_.at(args.samples), args);
    KernelArgs one = args;
    one.samples = 1;
    for (int64_t sample = 0; sample < args.samples; ++sample) {
      run_sample(primitives_.at(1), one);
      for (const Role role : {Role::Input, Role::InputGradient}) one.skip(role, input_values_);
      for (const Role role : {Role::Output, Role::OutputGradient}) one.skip(role, output_values_);
    }
  }

 private:
  void run_sample(BoundPrimitive& primitive, const KernelArgs& args) {
    primitive.run(stream_, {{DNNL_ARG_SRC, args[Role::Input]},
                            {DNNL_ARG_DST, args[Role::Output]},
                            {DNNL_ARG_BIAS, args[Role::Bias]},
                            {DNNL_ARG_DIFF_SRC, args[Role::InputGradient]},
                            {DNNL_ARG_DIFF_DST, args[Role::OutputGradient]},
                            {DNNL_ARG_WEIGHTS, args.packed},
                            {DNNL_ARG_SCRATCHPAD, args.scratch}});
  }

  Desc batch_of(const Shape& sample, int64_t samples) const {
    return {{samples, sample[0], sample[1], sample[2]}, factors_, Format::nhwc};
  }

  void add_primitive(const KernelSpec& spec, int64_t samples) {
    const ConvTensors tensors{batch_of(spec.input, samples), weight_,
                              op_.bias ? floats({op_.channels}, Format::x) : Desc(), batch_of(spec.output(), samples)};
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

  /// oneDNN overwrites gradients, in its own layout. So it writes them to scratch memory, from where they are reordered
  /// into the flat gradient.
  void run_backward_weights(BoundPrimitive& primitive, const KernelArgs& args) {
    std::byte* weight_gradient = args.scratch + scratchpad_bytes_;
    const auto* bias_gradient = reinterpret_cast<const float*>(weight_gradient + padded_bytes(weight_));
    // On narrow images, oneDNN 2.6 multiplies zeros by unwritten parts of its scratchpad, which may hold NaN.
    if (factors_ == Type::bf16) std::fill_n(args.scratch, scratchpad_bytes_, std::byte{});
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
  Type factors_;
  int64_t input_values_;
  int64_t output_values_;
  dnnl::stream stream_;
  Desc weight_;  // in oneDNN's layout, which may be padded
  int64_t scratchpad_bytes_ = 0;
  std::map<int64_t, BoundPrimitive> primitives_;
  std::vector<BoundPrimitive> reorders_;
};

/// Each of oneDNN's ISA values includes the bits of those that it extends.
bool has_instructions(dnnl_cpu_isa_t set) { return (dnnl_get_effective_cpu_isa() & set) == set; }

}  // namespace

bool has_bf16_instructions() { return has_instructions(dnnl_cpu_isa_avx512_core_bf16); }
bool has_amx() { return has_instructions(dnnl_cpu_isa_avx512_core_amx); }

std::unique_ptr<Kernel> make_primitive_kernel(const Conv& op, const KernelSpec& spec) {
  try {
    return std::make_unique<ConvKernel>(op, spec);
  } catch (const dnnl::error& error) {
    throw Error(fmt::format("oneDNN cannot run {} on {}: {}", describe(spec.op), shape_text(spec.input), error.what()),
                spec.is_bf16 ? "try --precision f32" : "use smaller inputs or a narrower layer");
  }
}

}  // namespace convoy::cpu
