#include "forecast/sync_model.h"

#include <algorithm>

#include "comm/chunked_transfer.h"
#include "train/step/gradient_reducer.h"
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
  SyncModel(const TrainSetup& setup, const SyncSettings& sync, const Link& link, OwnSeconds own)
      : setup_(setup), sync_(sync), link_(link), own_(own), ranks_(setup.rank_count) {}

  /// Follows a step segment by segment, each of which takes its share of the FLOPs.
  double of_allreduce() const {
    const Program& program = setup_.program;
    const int64_t accum_steps = setup_.batch_split.accum_steps;
    const std::vector<Range> buckets = setup_.buckets();
    const double passes = kShareOfPasses * own_.compute;
    double now = 0;
    double link_is_free = 0;
    size_t next_bucket = 0;
    for (int64_t accum_step = 0; accum_step < accum_steps; ++accum_step) {
      const int64_t groups = synced_groups(accum_step);
      for (const Segment& segment : program.segments) {
        now += passes * share_of(segment) / static_cast<double>(accum_steps);
        if (segment.norm_sync && groups > 0) {
          now += std::clamp(link_is_free - now, 0.0, kQueuedBytes / link_.bandwidth());
          now += link_.sum_seconds(16 * groups * program.norms[segment.norm_sync->norm].channels, ranks_);
        }
        if (accum_step + 1 < accum_steps || (segment.bucket.empty() && &segment != &program.segments.back())) continue;
        const ExchangeCost cost = cost_of(buckets[next_bucket++]);
        link_is_free = std::max(link_is_free, now) + cost.seconds;
        now = sync_.overlaps ? now + cost.core_seconds : link_is_free;
      }
    }
    int64_t channels = 0;
    for (const NormLayer& norm : program.norms) channels += norm.channels;
    const double clipping = setup_.clip_norm > 0 ? link_.sum_seconds(8, ranks_) : 0;
    return std::max(0.0, std::max(now, link_is_free) - passes) + link_.sum_seconds(16 * channels, ranks_) + clipping +
           of_rows();
  }

  double of_averaging() const {
    const ExchangeCost cost = cost_of({0, setup_.program.gradient_values});
    const double hidden = static_cast<double>(sync_.delay) * own_.compute;
    return std::max(cost.core_seconds, cost.seconds - hidden) / static_cast<double>(sync_.every) +
           setup_.models_per_step * link_.sum_seconds(4 * setup_.program.gradient_values, ranks_);
  }

  /// A gradient goes out and weights come back during the rank's next step, if the staleness allows.
  double of_parameter_server() const {
    const int64_t bytes = 4 * setup_.program.gradient_values;
    const auto sent = static_cast<double>(allreduce_bytes(bytes, ranks_));
    const double round_trip = 2 * link_.latency() + sent / link_.bandwidth_for(bytes);
    const bool may_go_on = sync_.staleness + 1 >= kTicketsInHand * ranks_;
    return std::max(sent / kCoreBandwidth, round_trip - (may_go_on ? own_.compute : 0));
  }

 private:
  /// Every sample's entries and gradient go round a ring, which sends half of what a sum would.
  double of_rows() const {
    if (!setup_.program.updates_rows()) return 0;
    const SparsePrefix& sparse_prefix = *setup_.program.sparse_prefix;
    return 2 * (ranks_ - 1) * link_.latency() +
           link_.sum_seconds(2 * setup_.batch_of(0).size() * (sparse_prefix.values + sparse_prefix.layers[0].output[0]),
                             ranks_);
  }

  ExchangeCost cost_of(Range part) const {
    const double compression =
        own_.compression * static_cast<double>(part.size()) / static_cast<double>(setup_.program.gradient_values);
    ExchangeCost cost{compression, compression};
    for (const int64_t bytes : setup_.gradient_layout.message_bytes(sync_.compression, part)) {
      const double seconds = link_.sum_seconds(bytes, ranks_);
      cost.seconds += seconds;
      cost.core_seconds += std::min(seconds, static_cast<double>(allreduce_bytes(bytes, ranks_)) / kCoreBandwidth);
    }
    return cost;
  }

  double share_of(const Segment& segment) const {
    int64_t flops = 0;
    for (int64_t call = segment.calls.begin; call < segment.calls.end; ++call)
      flops += setup_.program.calls[call].flops();
    return static_cast<double>(flops) / static_cast<double>(std::max<int64_t>(1, flops_));
  }

  /// The rows of statistics that the ranks sum in each of the round's batch norms.
  int64_t synced_groups(int64_t accum_step) const {
    const BatchSplit& split = setup_.batch_split;
    const Range batch = setup_.batch_of(0);
    if (split.norm_group == 0 || !split.spans_ranks(batch, accum_step)) return 0;
    if (setup_.is_reproducible()) return split.leaves(batch).count();
    return NormGroups{batch, split.norm_group}.touched_by(split.positions_of(batch, accum_step)).size();
  }

  const TrainSetup& setup_;
  const SyncSettings& sync_;
  const Link& link_;
  OwnSeconds own_;
  int ranks_;
  int64_t flops_ = setup_.program.flops();
};

}  // namespace

double predict_sync_seconds(const TrainSetup& setup, const SyncSettings& sync, const Link& link, OwnSeconds own) {
  if (setup.rank_count == 1) return 0;
  const SyncModel model(setup, sync, link, own);
  if (sync.kind == SyncKind::Average) return model.of_averaging();
  return sync.kind == SyncKind::Async ? model.of_parameter_server() : own.lag + model.of_allreduce();
}

}  // namespace convoy
