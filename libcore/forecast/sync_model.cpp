#include "forecast/sync_model.h"

#include <algorithm>

#include "comm/shipment.h"
#include "train/step/sync_strategy.h"
#include "train/strategies/async/server_messages.h"

namespace convoy {
namespace {

// What a core sends and receives over TCP, in bytes a second. That work does not hide behind computing.
constexpr double kCoreBandwidth = 3e9;
// Of a step. The rest is the update, which follows every exchange.
constexpr double kShareOfPasses = 0.85;
// A small sum queues behind the pieces of a large one that are on their way.
constexpr int64_t kQueuedBytes = 8 * kEagerPieceBytes;

struct ExchangeCost {
  double seconds = 0;
  double core_seconds = 0;  ///< of those
};

class SyncModel {
 public:
  SyncModel(const TrainingPlan& plan, const SyncSettings& sync, const Link& link, OwnSeconds own)
      : plan_(plan), sync_(sync), link_(link), own_(own), ranks_(plan.rank_count) {}

  /// Follows a step segment by segment, each of which takes its share of the FLOPs.
  double of_allreduce() const {
    const Plan& plan = plan_.plan;
    const int64_t rounds = plan_.rounds.rounds;
    const std::vector<Range> buckets = plan_.buckets();
    const double passes = kShareOfPasses * own_.compute;
    double now = 0;
    double link_is_free = 0;
    size_t next_bucket = 0;
    for (int64_t round = 0; round < rounds; ++round) {
      const int64_t groups = pooled_groups(round);
      for (const Segment& segment : plan.segments) {
        now += passes * share_of(segment) / static_cast<double>(rounds);
        if (segment.pooling && groups > 0) {
          now += std::clamp(link_is_free - now, 0.0, kQueuedBytes / link_.bandwidth());
          now += link_.sum_seconds(16 * groups * plan.norms[segment.pooling->norm].channels, ranks_);
        }
        if (round + 1 < rounds || (segment.bucket.empty() && &segment != &plan.segments.back())) continue;
        const ExchangeCost cost = cost_of(buckets[next_bucket++]);
        link_is_free = std::max(link_is_free, now) + cost.seconds;
        now = sync_.overlaps ? now + cost.core_seconds : link_is_free;
      }
    }
    int64_t channels = 0;
    for (const NormLayer& norm : plan.norms) channels += norm.channels;
    const double clipping = plan_.clip_norm > 0 ? link_.sum_seconds(8, ranks_) : 0;
    return std::max(0.0, std::max(now, link_is_free) - passes) + link_.sum_seconds(16 * channels, ranks_) + clipping +
           of_rows();
  }

  double of_averaging() const {
    const ExchangeCost cost = cost_of({0, plan_.plan.gradient_values});
    const double hidden = static_cast<double>(sync_.delay) * own_.compute;
    return std::max(cost.core_seconds, cost.seconds - hidden) / static_cast<double>(sync_.every) +
           plan_.models_per_step * link_.sum_seconds(4 * plan_.plan.gradient_values, ranks_);
  }

  /// A gradient goes out and weights come back during the rank's next step, if the staleness allows.
  double of_parameter_server() const {
    const int64_t bytes = 4 * plan_.plan.gradient_values;
    const auto sent = static_cast<double>(allreduce_bytes(bytes, ranks_));
    const double round_trip = 2 * link_.latency() + sent / link_.bandwidth_for(bytes);
    const bool may_go_on = sync_.staleness + 1 >= kTicketsInHand * ranks_;
    return std::max(sent / kCoreBandwidth, round_trip - (may_go_on ? own_.compute : 0));
  }

 private:
  /// Every sample's entries and gradient go round a ring, which sends half of what a sum would.
  double of_rows() const {
    if (!plan_.plan.updates_rows()) return 0;
    const SparseStem& stem = *plan_.plan.stem;
    return 2 * (ranks_ - 1) * link_.latency() +
           link_.sum_seconds(2 * plan_.batch_of(0).size() * (stem.values + stem.layers[0].output[0]), ranks_);
  }

  ExchangeCost cost_of(Range part) const {
    const double compression =
        own_.compression * static_cast<double>(part.size()) / static_cast<double>(plan_.plan.gradient_values);
    ExchangeCost cost{compression, compression};
    for (const int64_t bytes : plan_.gradient_layout.message_bytes(sync_.compression, part)) {
      const double seconds = link_.sum_seconds(bytes, ranks_);
      cost.seconds += seconds;
      cost.core_seconds += std::min(seconds, static_cast<double>(allreduce_bytes(bytes, ranks_)) / kCoreBandwidth);
    }
    return cost;
  }

  double share_of(const Segment& segment) const {
    int64_t flops = 0;
    for (int64_t call = segment.calls.begin; call < segment.calls.end; ++call) flops += plan_.plan.calls[call].flops();
    return static_cast<double>(flops) / static_cast<double>(std::max<int64_t>(1, flops_));
  }

  /// The rows of statistics that the ranks sum in each of the round's batch norms.
  int64_t pooled_groups(int64_t round) const {
    const BatchSplit& split = plan_.rounds;
    const Range batch = plan_.batch_of(0);
    if (split.norm_group == 0 || !split.spans_ranks(batch, round)) return 0;
    if (plan_.is_reproducible()) return split.leaves(batch).count();
    return NormGroups{batch, split.norm_group}.touched_by(split.round_of(batch, round)).size();
  }

  const TrainingPlan& plan_;
  const SyncSettings& sync_;
  const Link& link_;
  OwnSeconds own_;
  int ranks_;
  int64_t flops_ = plan_.plan.flops();
};

}  // namespace

double predict_sync_seconds(const TrainingPlan& plan, const SyncSettings& sync, const Link& link, OwnSeconds own) {
  if (plan.rank_count == 1) return 0;
  const SyncModel model(plan, sync, link, own);
  if (sync.kind == SyncKind::Average) return model.of_averaging();
  return sync.kind == SyncKind::Async ? model.of_parameter_server() : own.lag + model.of_allreduce();
}

}  // namespace convoy
