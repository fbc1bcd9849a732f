#include "base/text.h"
#include "train/strategies/async/async_strategy.h"
#include "train/strategies/async/server_messages.h"
#include "train/strategies/average/averaging.h"
#include "train/strategies/cost_model.h"

namespace convoy {
namespace {

constexpr int64_t kMostStaleness = 100'000;
// Enough for a rank that runs at a quarter of the others' speed and holds kTicketsInHand steps.
constexpr int64_t kUsualStalenessPerRank = 8;
// The weights move fastest at the start, where a late gradient does lasting harm.
constexpr int64_t kStalenessRampSteps = 300;

class AsyncDescriptor final : public StrategyDescriptor {
 public:
  AsyncDescriptor() : StrategyDescriptor("async", Parallelism::StepPerRank) {}

  void declare_options(cli::Command& command) override {
    command
        .option("--staleness", given_, cli::whole_number(0, kMostStaleness),
                "With --sync async: how many earlier steps a step may miss (default: grows to 8 for each rank)")
        .affects(cli::Effect::None);
  }

  void check_options(const TrainOptions& options) const override {
    if (!parse_compression(options.sync.compress).is_lossy()) return;
    throw usage_error("--compress is for sums over all ranks, and --sync async makes none",
                      "leave it out, or use --sync average on a slow link");
  }

  std::map<std::string, std::string> resolved_options(const TrainSetup& setup) const override {
    return {{"--staleness", std::to_string(staleness(setup).most)}};
  }

  std::string describe(const TrainSetup& setup, const std::string& /*compressed*/) const override {
    return "each step goes whole to a free rank, whose weights may lack up to " +
           count_text(setup.rank_count > 1 ? staleness(setup).most : 0, "earlier step");
  }

  MakeStrategy open(const TrainSetup& setup, Communicator& ranks) const override {
    return ranks.size() > 1 ? open_parameter_server(setup, staleness(setup), ranks) : open_allreduce(setup, ranks);
  }

  int64_t extra_arrays(const TrainSetup& setup) const override {
    return setup.rank_count > 1 ? 4 + setup.optimizer_arrays() : 0;
  }

  int64_t steps_at_once(const TrainSetup& setup) const override {
    return std::min({int64_t{setup.rank_count}, staleness(setup).most + 1, setup.timetable.steps_per_epoch()});
  }

  /// A gradient goes out and weights come back during the rank's next step, if the staleness allows.
  double exchange_seconds(const CostModel& model) const override {
    const int64_t bytes = 4 * model.setup.program.gradient_values;
    const auto sent = static_cast<double>(allreduce_bytes(bytes, model.setup.rank_count));
    const double round_trip = 2 * model.link.latency() + sent / model.link.bandwidth_for(bytes);
    const bool may_go_on = staleness(model.setup).most + 1 >= kTicketsInHand * model.setup.rank_count;
    return std::max(sent / CostModel::kCoreBandwidth, round_trip - (may_go_on ? model.compute_seconds : 0));
  }

  std::string slow_link_advice(const TrainSetup& /*setup*/, double wait) const override {
    return averaging_advice(wait);
  }

  std::string stall_advice(const TrainSetup& setup, bool has_slow_rank) const override {
    return has_slow_rank || staleness(setup).most < kTicketsInHand * setup.rank_count ? "a larger --staleness" : "";
  }

  bool waits_by_design(const TrainSetup& setup, int64_t step) const override {
    return staleness(setup).at(step) < staleness(setup).most;
  }

  std::string divergence_advice() const override { return "; or lower --staleness"; }

 private:
  Staleness staleness(const TrainSetup& setup) const {
    return {given_.value_or(kUsualStalenessPerRank * setup.rank_count), given_ ? 0 : kStalenessRampSteps};
  }

  std::optional<int64_t> given_;
};

}  // namespace

std::shared_ptr<StrategyDescriptor> make_async_descriptor() { return std::make_shared<AsyncDescriptor>(); }

}  // namespace convoy
