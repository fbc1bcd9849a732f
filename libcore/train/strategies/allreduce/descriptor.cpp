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

/// The rows of statistics that the ranks sum in each batch norm of an accumulation step.
int64_t synced_groups(const TrainSetup& setup, int64_t accum_step) {
  const BatchSplit& split = setup.batch_split;
  const Range batch = setup.batch_of(0);
  if (split.norm_group == 0 || !split.spans_ranks(batch, accum_step)) return 0;
  if (setup.is_reproducible()) return split.leaves(batch).count();
  return NormGroups{batch, split.norm_group}.touched_by(split.positions_of(batch, accum_step)).size();
}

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

  /// Follows a step segment by segment, each of which takes its share of the FLOPs.
  double exchange_seconds(const CostModel& model) const override {
    const Program& program = model.setup.program;
    const int64_t accum_steps = model.setup.batch_split.accum_steps;
    const std::vector<Range> buckets = model.setup.buckets();
    const double passes = kShareOfPasses * model.compute_seconds;
    const double flop_seconds = passes / static_cast<double>(std::max<int64_t>(1, program.flops()) * accum_steps);
    double now = 0;
    double link_is_free = 0;
    size_t next_bucket = 0;
    for (int64_t accum_step = 0; accum_step < accum_steps; ++accum_step) {
      const int64_t groups = synced_groups(model.setup, accum_step);
      for (const Segment& segment : program.segments) {
        for (int64_t call = segment.calls.begin; call < segment.calls.end; ++call)
          now += flop_seconds * static_cast<double>(program.calls[call].flops());
        if (segment.norm_sync && groups > 0) {
          now += std::clamp(link_is_free - now, 0.0, kQueuedBytes / model.link.bandwidth());
          now += model.sum_seconds(16 * groups * program.norms[segment.norm_sync->norm].channels);
        }
        if (accum_step + 1 < accum_steps || (segment.bucket.empty() && &segment != &program.segments.back())) continue;
        const CostModel::SumCost cost = model.cost_of(buckets[next_bucket++]);
        link_is_free = std::max(link_is_free, now) + cost.seconds;
        now = model.sync.overlaps ? now + cost.core_seconds : link_is_free;
      }
    }
    int64_t channels = 0;
    for (const NormLayer& norm : program.norms) channels += norm.channels;
    return model.lag_seconds + std::max(0.0, std::max(now, link_is_free) - passes) + model.sum_seconds(16 * channels) +
           model.sum_seconds(model.setup.clip_norm > 0 ? 8 : 0) + row_exchange_seconds(model);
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
