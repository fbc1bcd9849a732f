// Any 3-D convolution through the 2-D kernels, a few slices at a time; see sliced_conv.h.

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/threads.h"
#include "device/cpu/values.h"
#include "device/device.h"
#include "device/sliced_conv.h"

namespace convoy::cpu {
namespace {

// The stacks and results of one call have about this many values, unless one slice has more.
constexpr int64_t kStackedValues = int64_t{1} << 19;

/// Writes `count` values, or zeros if `source` is null, `step` apart.
template <typename Word>
void spread_words(ConstValues source, int64_t count, int64_t step, Values result) {
  const Word* __restrict from = source.as<Word>();
  Word* __restrict to = result.as<Word>();
  if (from == nullptr) {
    for (int64_t i = 0; i < count; ++i) to[i * step] = 0;
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * step] = from[i];
  }
}

class SlicedConvolution final : public Kernel {
 public:
  SlicedConvolution(const Conv3d& op, const KernelSpec& spec)
      : plan_(op, spec), pass_(spec.pass), depth_(op.window.kernel[0]), outputs_(op.channels) {
    for (SlicePhase& phase : plan_.phases) {
      const int64_t stacked = std::ssize(phase.layers) * plan_.source_values();
      // The slices of one call must be neighbours. Their number shapes the sums, so it follows from the shapes alone.
      const int64_t slices =
          phase.step > 1 ? 1 : std::clamp<int64_t>(kStackedValues / (stacked + plan_.result_values()), 1, phase.count);
      phase.spec.usual_samples = slices;
      phase.spec.sample_counts = {slices};
      if (phase.count % slices != 0) phase.spec.sample_counts.push_back(phase.count % slices);
      Inner& inner = inners_.emplace_back(Inner{algorithm_for(phase.spec).make(phase.spec), packed_bytes_});

      const int64_t weight_bytes = 4 * value_count(phase.spec.op, phase.spec.input, Role::Weight);
      const int64_t regrouped_bytes = regroups() ? round_up(weight_bytes, kDeviceAlignment) : 0;
      const bool packs = inner.kernel->packed_bytes() > 0;
      packed_bytes_ += packs ? round_up(inner.kernel->packed_bytes(), kDeviceAlignment) : regrouped_bytes;
      own_bytes_ = std::max({own_bytes_, packs ? regrouped_bytes : 0,
                             round_up((spec.is_bf16 ? 2 : 4) * slices * stacked, kDeviceAlignment)});
      inner_bytes_ = std::max(inner_bytes_, inner.kernel->scratch_bytes());
    }
  }

  int64_t scratch_bytes() const override { return own_bytes_ + inner_bytes_; }
  int64_t packed_bytes() const override { return packed_bytes_; }
  int64_t packed_parts() const override { return std::ssize(inners_); }

  /// A 2-D kernel that packs nothing reads its regrouped weight from the packed weights.
  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override {
    Kernel& kernel = *inners_[part].kernel;
    packed += inners_[part].first_packed;
    const bool packs = kernel.packed_bytes() > 0;
    KernelArgs own = args;
    own.scratch += own_bytes_;
    if (regroups()) {
      own.bind(Role::Weight, packs ? args.scratch : packed);
      regroup(plan_.phases[part], args[Role::Weight], own[Role::Weight]);
    }
    for (int64_t i = 0; packs && i < kernel.packed_parts(); ++i) kernel.pack(own, i, packed);
  }

  void run(const KernelArgs& args) override {
    for (int64_t sample = 0; sample < args.samples; ++sample) {
      for (size_t index = 0; index < inners_.size(); ++index) {
        const SlicePhase& phase = plan_.phases[index];
        for (int64_t first = 0; first < phase.count; first += phase.spec.usual_samples)
          run_slices(args, index, sample, {first, std::min(first + phase.spec.usual_samples, phase.count)});
      }
    }
  }

 private:
  struct Inner {
    std::unique_ptr<Kernel> kernel;
    int64_t first_packed;
  };

  bool regroups() const { return pass_ == Pass::BackwardData && depth_ > 1; }

  void regroup(const SlicePhase& phase, const float* weight, float* regrouped) const {
    const Conv& conv = std::get<Conv>(phase.spec.op);
    const int64_t inputs = plan_.result[0] / conv.groups;
    const int64_t taps = conv.window.area();
    for (int64_t output = 0; output < outputs_; ++output) {
      for (const AxisTap& layer : phase.layers) {
        for (int64_t input = 0; input < inputs; ++input)
          regrouped = std::copy_n(weight + ((output * inputs + input) * depth_ + layer.tap) * taps, taps, regrouped);
      }
    }
  }

  /// `slices` counts within the phase.
  void run_slices(const KernelArgs& args, size_t index, int64_t sample, Range slices) {
    const SlicePhase& phase = plan_.phases[index];
    const Inner& inner = inners_[index];
    KernelArgs own = args;
    own.samples = slices.size();
    own.accumulate = args.accumulate || sample > 0 || slices.begin > 0;
    own.scratch += own_bytes_;
    own.packed += inner.first_packed;
    if (regroups() && inner.kernel->packed_bytes() == 0) own.bind(Role::Weight, const_cast<std::byte*>(own.packed));

    // All the activations but the source have the result's shape.
    const int64_t first = sample * plan_.result[1] + phase.first + slices.begin * phase.step;
    for (const Role role : {Role::Input, Role::Other, Role::Output, Role::InputGradient, Role::OutputGradient})
      own.skip(role, first * plan_.result_values());
    const Values volume = operand(args, source_role(pass_)) + sample * element_count(plan_.source);
    own.bind(source_role(pass_), stacked(phase, volume, slices, args.scratch).bytes(), volume.is_bf16());
    inner.kernel->run(own);
  }

  /// Returns the stacks: in `volume` itself if they are there already, and otherwise in `scratch`.
  Values stacked(const SlicePhase& phase, Values volume, Range slices, std::byte* scratch) const {
    const int64_t values = plan_.source_values();
    const int64_t layers = std::ssize(phase.layers);
    const auto slice_under = [&](int64_t layer, int64_t slice) {
      const int64_t source = phase.layers[layer].source + slice * phase.source_step;
      return source >= 0 && source < plan_.source[1] ? volume + source * values : Values();
    };
    if (layers == 1 && phase.source_step == 1 && slice_under(0, slices.begin) && slice_under(0, slices.end - 1))
      return slice_under(0, slices.begin);

    constexpr int64_t kRun = 1024;  // Its stack stays in the L1 cache from one layer to the next.
    const int64_t runs = ceil_div(values, kRun);
    const Values stacks(scratch, volume.is_bf16());
    const auto spread = volume.is_bf16() ? spread_words<uint16_t> : spread_words<float>;
    parallel_for({0, slices.size() * runs}, kRun * layers, [&](Range own) {
      for (int64_t i = own.begin; i < own.end; ++i) {
        const int64_t first = i % runs * kRun;
        for (int64_t layer = 0; layer < layers; ++layer) {
          spread(slice_under(layer, slices.begin + i / runs) + first, std::min(kRun, values - first), layers,
                 stacks + ((i / runs * values + first) * layers + layer));
        }
      }
    });
    return stacks;
  }

  SlicedConv plan_;
  Pass pass_;
  int64_t depth_;  // of the kernel
  int64_t outputs_;
  std::vector<Inner> inners_;  // by phase
  int64_t packed_bytes_ = 0;
  int64_t own_bytes_ = 0;  // The scratch memory for stacks, or for a regrouped weight. The 2-D kernels' comes after it.
  int64_t inner_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> make_sliced_kernel(const KernelSpec& spec) {
  return std::make_unique<SlicedConvolution>(std::get<Conv3d>(spec.op), spec);
}

}  // namespace convoy::cpu
