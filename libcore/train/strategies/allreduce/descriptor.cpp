#include <fmt/format.h>

#include "comm/chunked_transfer.h"
#include "train/strategies/average/averaging.h"
#include "train/strategies/cost_model.h"

namespace convoy {
namespace {

// The forward and backward passes take this share of a step. The rest is the update, which follows every exchange.
constexpr double kShareOfPasses = 0.85;
// A small sum queues behind the pieces of a large one that are on their way.
constexpr int64_t kQueuedBytes = 8 * kEagerPieceBytes;
// About the size of the loss and the other scalars that end a step.
constexpr int64_t kScalarBytes = 560;

/// With row updates, every sample's entries and gradient go round a ring, which sends half of what a sum would.
double row_exchange_seconds(const CostModel& model) {
  const TrainSetup& setup = model.setup;
  if (!setup.program.updates_rows()) return 0;
  const SparsePrefix& prefix = *setup.program.sparse_prefix;
  return 2 * (setup.rank_count - 1) * model.link.latency() +
         model.sum_seconds(2 * setup.batch_of(0).size() * (prefix.values + prefix.layers[0].output[0]));
}

/// The ranks sum their gradients at every step.
class AllreduceDescriptor final : public StrategyDescriptor {
 public:
  AllreduceDescriptor() : StrategyDescriptor("allreduce", Parallelism::SharedBatch, /*exact=*/true) {}

  std::string describe(const TrainSetup& /*setup*/, const std::string& compressed) const override {
    return "the ranks sum their gradients" + compressed;
  }

  MakeStrategy open(const TrainSetup& setup, Communicator& ranks) const override {
    return open_allreduce(setup, ranks);
  }

  int64_t extra_arrays(const TrainSetup& setup) const override { return setup.sync.compression.is_lossy() ? 2 : 0; }

  std::vector<std::string> saved_arrays(const TrainSetup& setup) const override {
    if (setup.sync.compression.is_lossy()) return {kResidualArray};
    return {};
  }

  /// Follows the step's instructions. Each group of calls takes its share of the FLOPs.
  double exchange_seconds(const CostModel& model) const override {
    const TrainSetup& setup = model.setup;
    const Program& program = setup.program;
    const double passes = kShareOfPasses * model.compute_seconds;
    const double flop_seconds =
        passes / static_cast<double>(std::max<int64_t>(1, program.flops()) * setup.batch_split.accum_steps);
    // With a divided update, half of a bucket's traffic is its weights, which arrive during the next forward pass.
    const double reducing = setup.divides_update && !model.sync.compression.is_lossy() ? 0.5 : 1;
    double now = 0;
    double link_is_free = 0;
    const auto send = [&](Range bucket) {
      const CostModel::SumCost cost = model.cost_of(bucket);
      link_is_free = std::max(link_is_free, now) + reducing * cost.seconds;
      now += model.sync.overlaps ? reducing * cost.core_seconds : std::max(0.0, link_is_free - now);
    };
    for (const auto& [action, accum_step, index, bucket] : setup.step_plan.instructions) {
      const CallGroup& group = program.groups[index];
      if (action == Action::Pack && reducing < 1) {
        link_is_free += model.cost_of(bucket).seconds / 2;
        now = std::max(now + model.cost_of(bucket).core_seconds / 2, link_is_free);
      }
      for (int64_t call = group.calls.begin; call < group.calls.end && action == Action::Run; ++call)
        now += flop_seconds * static_cast<double>(program.calls[call].flops());
      if (action == Action::SyncNorm && setup.batch_split.spans_ranks(setup.batch_of(0), accum_step)) {
        const auto ranks =
            static_cast<int>(setup.batch_split.ranks_of_group(setup.batch_of(0), accum_step, 0, 0).size());
        now += std::clamp(link_is_free - now, 0.0, kQueuedBytes / model.link.bandwidth());
        now += model.link.sum_seconds(16 * program.norms[group.norm_sync.value().norm].channels, std::max(2, ranks));
      }
      if (action == Action::Reduce) send(bucket);
    }
    int64_t channels = 0;
    for (const NormLayer& norm : program.norms) channels += norm.channels;
    return model.lag_seconds + std::max(0.0, std::max(now, link_is_free) - passes) + model.sum_seconds(8 * channels) +
           model.sum_seconds(kScalarBytes) + row_exchange_seconds(model);
  }

  std::vector<SyncAlternative> alternatives(const Compression& given) const override {
    std::vector<SyncAlternative> all = averaging_alternatives(kUsualSyncEvery);
    const auto put_first = [&](const Compression& other) {
      all.insert(all.begin(), {"--compress " + other.text(), std::make_shared<AllreduceDescriptor>(), other});
    };
    if (given.kind != Compression::Kind::PowerSgd) put_first({Compression::Kind::PowerSgd, 4});
    if (!given.is_lossy()) put_first({Compression::Kind::Bf16});
    return all;
  }

  std::string slow_link_advice(const TrainSetup& setup, double wait) const override {
    const Compression& compression = setup.sync.compression;
    std::string advice = averaging_advice(wait);
    if (compression.kind != Compression::Kind::PowerSgd) advice = "--compress powersgd:4 or " + advice;
    if (!compression.is_lossy() && wait <= 1) advice = "--compress bf16";
    if (const BatchSplit& split = setup.batch_split; split.norm_group > 0 && split.spans_ranks(setup.batch_of(0), 0))
      advice += fmt::format(", and a --batch-size that is a multiple of {},", split.norm_group * setup.rank_count);
    return advice;
  }
};

}  // namespace

std::shared_ptr<StrategyDescriptor> make_allreduce_descriptor() { return std::make_shared<AllreduceDescriptor>(); }

}  // namespace convoy
