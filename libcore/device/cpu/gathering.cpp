// Resizing, 3-D pools and masked pools: the ops whose results read the voxels that a table lists.

#include "device/cpu/simd/gathering.h"

#include "device/cpu/kernels.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

void gather(const Gathering& job, bool takes_maxima, Pass pass, int32_t* record) {
  if (!takes_maxima) return gather_weighted_sums(job);
  pass == Pass::BackwardData ? gather_recorded(job, record) : gather_maxima(job, record);
}

/// Threads divide the result's rows.
std::unique_ptr<Kernel> gathering_kernel(const KernelSpec& spec, bool takes_maxima) {
  const int64_t values = std::max(element_count(spec.input), element_count(spec.output()));
  return kernel_from([=, taps = volume_taps(spec.op, spec.input, spec.pass), pass = spec.pass,
                      channels = spec.input[0]](const KernelArgs& args) {
    const int64_t lines = taps[0].places() * taps[1].places();
    parallel_for({0, args.samples * lines}, ceil_div(values, lines), [&](Range own) {
      gather({taps, channels, own, operand(args, source_role(pass)), operand(args, destination_role(pass))},
             takes_maxima, pass, args.record());
    });
  });
}

/// Lists each sample's counted items as the taps of a line. Threads divide the samples.
class MaskedPoolKernel final : public Kernel {
 public:
  MaskedPoolKernel(const KernelSpec& spec, bool takes_maxima)
      : pass_(spec.pass),
        takes_maxima_(takes_maxima),
        channels_(spec.input[0]),
        items_(pixel_count(spec.input)),
        tables_(thread_count(), {single_tap(), single_tap(), AxisTaps{is_backward_pass(pass_) ? 1 : items_}}) {
    for (VolumeTaps& table : tables_) {
      table[2].starts.reserve(items_ + 1);
      table[2].taps.reserve(items_);
    }
  }

  void run(const KernelArgs& args) override {
    const int64_t sources = tables_[0][2].sources;
    const int64_t places = is_backward_pass(pass_) ? items_ : 1;
    parallel_for({0, args.samples}, items_ * channels_, [&](Range samples) {
      VolumeTaps& table = tables_[thread_index()];
      for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
        list_items(operand(args, Role::Other) + sample * items_, table[2]);
        gather({table,
                channels_,
                {0, 1},
                operand(args, source_role(pass_)) + sample * sources * channels_,
                operand(args, destination_role(pass_)) + sample * places * channels_},
               takes_maxima_, pass_, args.record() == nullptr ? nullptr : args.record() + sample * channels_);
      }
    });
  }

 private:
  /// A max-pool's backward pass has no mask, and leaves the choice to its record.
  static bool counts(ConstValues mask, int64_t item) {
    if (!mask) return true;
    return mask.is_bf16() ? (mask.as<Bf16>()[item].bits & 0x7fff) != 0 : mask.as<float>()[item] != 0;
  }

  void list_items(ConstValues mask, AxisTaps& line) const {
    const bool is_backward = is_backward_pass(pass_);
    line.starts.resize(1);
    line.taps.clear();
    for (int64_t item = 0; item < items_; ++item) {
      if (counts(mask, item)) line.add(is_backward ? 0 : item, 1);
      if (is_backward || item + 1 == items_) line.end_place();
    }
    for (WeightedTap& tap : line.taps) tap.weight = 1 / static_cast<float>(line.taps.size());
  }

  Pass pass_;
  bool takes_maxima_;
  int64_t channels_;
  int64_t items_;
  std::vector<VolumeTaps> tables_;  // by thread
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Resize& /*op*/, const KernelSpec& spec) {
  return gathering_kernel(spec, false);
}

std::unique_ptr<Kernel> make_kernel(const AvgPool3d& /*op*/, const KernelSpec& spec) {
  return gathering_kernel(spec, false);
}

std::unique_ptr<Kernel> make_kernel(const MaxPool3d& /*op*/, const KernelSpec& spec) {
  return gathering_kernel(spec, true);
}

std::unique_ptr<Kernel> make_kernel(const MaskedAvgPool& /*op*/, const KernelSpec& spec) {
  return std::make_unique<MaskedPoolKernel>(spec, false);
}

std::unique_ptr<Kernel> make_kernel(const MaskedMaxPool& /*op*/, const KernelSpec& spec) {
  return std::make_unique<MaskedPoolKernel>(spec, true);
}

}  // namespace convoy::cpu
