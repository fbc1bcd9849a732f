// Batch norm's passes, with each channel's statistics replaced in between by those of its group.

#include "device/cuda/channel_norms.h"
#include "device/cuda/launch.h"
#include "device/cuda/packs.h"

namespace convoy::cuda {
namespace {

struct Groups {
  Index count;
  Index size;

  CONVOY_ANYWHERE Index channels() const { return count * size; }
  CONVOY_ANYWHERE Index first_channel(Index row) const { return row % count * size; }

  /// Where a sample's group starts among the statistics.
  CONVOY_ANYWHERE Index start(Index row) const { return row / count * 2 * channels() + first_channel(row); }
};

void pool_statistics(cudaStream_t stream, Groups groups, const KernelArgs& args) {
  float* statistics = args[Role::Statistics];
  launch_rows(stream, args.samples * groups.count, [=] CONVOY_KERNEL(Index row, const Warp& warp) {
    float* means = statistics + groups.start(row);
    float* variances = means + groups.channels();
    const auto size = static_cast<float>(groups.size);
    const float origin = means[0];
    const float mean = origin + warp.sum(groups.size, [&](Index i) { return means[i] - origin; }) / size;
    const float squares =
        warp.sum(groups.size, [&](Index i) { return variances[i] + (means[i] - mean) * (means[i] - mean); });
    warp.each(groups.size, [&](Index i) {
      means[i] = mean;
      variances[i] = squares / size;
    });
  });
}

void pool_gradient_statistics(cudaStream_t stream, Groups groups, const KernelArgs& args) {
  float* statistics = args[Role::GradientStatistics];
  const float* weights = args[Role::Weight];
  launch_rows(stream, 2 * args.samples * groups.count, [=] CONVOY_KERNEL(Index row, const Warp& warp) {
    float* means = statistics + row * groups.size;
    const float sum = warp.sum(groups.size, [&](Index i) {
      return weights == nullptr ? means[i] : means[i] * weights[groups.first_channel(row) + i];
    });
    warp.each(groups.size, [&](Index i) { means[i] = sum / static_cast<float>(groups.size); });
  });
}

class GroupNormKernel final : public Kernel {
 public:
  GroupNormKernel(const GroupNorm& op, const KernelSpec& spec, const Context& context)
      : stream_(context.stream),
        pass_(spec.pass),
        groups_{narrow_count(op.groups), narrow_count(spec.input[0] / op.groups)},
        table_bytes_(round_up(most_samples(spec) * 2 * spec.input[0] * int64_t{sizeof(float)}, kDeviceAlignment)),
        sums_(make_norm_pass(Pass::Sums, NormForm::Group, op.epsilon, spec, context)),
        gradient_sums_(make_norm_pass(Pass::BackwardSums, NormForm::Group, op.epsilon, spec, context)),
        last_(make_norm_pass(spec.pass, NormForm::Group, op.epsilon, spec, context)) {}

  int64_t scratch_bytes() const override {
    return 2 * table_bytes_ + std::max(sums_->scratch_bytes(), gradient_sums_->scratch_bytes());
  }

  void run(const KernelArgs& given) override {
    KernelArgs args = given;
    args.bind(Role::Statistics, given.scratch);
    args.bind(Role::GradientStatistics, given.scratch + table_bytes_);
    args.scratch = given.scratch + 2 * table_bytes_;
    sums_->run(args);
    if (groups_.size > 1) pool_statistics(stream_, groups_, args);
    if (pass_ == Pass::BackwardWeights || pass_ == Pass::BackwardData) gradient_sums_->run(args);
    if (pass_ == Pass::BackwardData) pool_gradient_statistics(stream_, groups_, args);
    last_->run(args);
  }

 private:
  cudaStream_t stream_;
  Pass pass_;
  Groups groups_;
  int64_t table_bytes_;
  std::unique_ptr<Kernel> sums_;
  std::unique_ptr<Kernel> gradient_sums_;
  std::unique_ptr<Kernel> last_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const GroupNorm& op, const KernelSpec& spec, const Context& context) {
  return std::make_unique<GroupNormKernel>(op, spec, context);
}

}  // namespace convoy::cuda
