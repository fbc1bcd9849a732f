#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "base/text.h"
#include "train/strategies/average/averaging.h"
#include "train/strategies/cost_model.h"

namespace convoy {
namespace {

constexpr int64_t kMostSyncEvery = 1'000'000'000;
constexpr int64_t kLongestAdvisedInterval = 1024;
constexpr int64_t kIntervalsPerDelay = 4;
// More is untested, and would carry the weights on for many averages after the rate has fallen.
constexpr double kMostUsualMomentum = 0.7;

/// A --sync-every, as a power of two, whose default delay hides an exchange that takes as long as `steps` steps.
int64_t interval_to_hide(double steps) {
  const auto every = static_cast<uint64_t>(std::min(kIntervalsPerDelay * steps, double{kMostSyncEvery}));
  return std::max(kUsualSyncEvery, static_cast<int64_t>(std::bit_ceil(every)));
}

class AverageDescriptor final : public StrategyDescriptor {
 public:
  explicit AverageDescriptor(std::optional<int64_t> every = {})
      : StrategyDescriptor("average", Parallelism::PartOfBatch), every_(every) {}

  void declare_options(cli::Command& command) override {
    command.option("--sync-every", every_, cli::whole_number(1, kMostSyncEvery),
                   "With --sync average: the steps between averages (default: 32)");
    command.option("--sync-delay", delay_, cli::whole_number(0),
                   "Steps to take while an average is on its way (default: a quarter of --sync-every)");
    command.option("--exact-start", exact_start_, cli::text("INTERVAL"),
                   "Sum gradients exactly for this long before averaging begins, as in 500steps");
    command.option("--outer-lr", outer_lr_, cli::non_negative_number(),
                   "Learning rate that is applied to the averaged change (default: 1)");
    command.option("--outer-momentum", outer_momentum_, cli::non_negative_number(),
                   "Nesterov momentum that is applied to the averaged change (default: by the ranks)");
  }

  void check_options(const TrainOptions& /*options*/) const override {
    if (exact_start_) parse_interval(*exact_start_, "--exact-start", 0);
    if (outer_momentum_ >= 1) throw usage_error("--outer-momentum must be below 1");
    if (outer_lr_ == 0) throw usage_error("--outer-lr must be above 0", "1 takes the plain average");
    if (delay_ >= every()) {
      throw usage_error(
          fmt::format("--sync-delay must be below --sync-every, {}: an average lands before the next begins", every()));
    }
  }

  std::map<std::string, std::string> resolved_options(const TrainSetup& setup) const override {
    const AveragingSettings own = settings(setup);
    return {{"--sync-every", std::to_string(own.every)},
            {"--sync-delay", std::to_string(own.delay)},
            {"--exact-start", fmt::format("{}steps", own.exact_steps)},
            {"--outer-lr", fmt::format("{}", own.outer_lr)},
            {"--outer-momentum", fmt::format("{}", own.outer_momentum)}};
  }

  std::string describe(const TrainSetup& setup, const std::string& compressed) const override {
    const int64_t exact_steps = settings(setup).exact_steps;
    return fmt::format("the ranks average their weights every {}{}{}", count_text(every(), "step"), compressed,
                       exact_steps > 0 ? ", after " + count_text(exact_steps, "exact step") : "");
  }

  MakeStrategy open(const TrainSetup& setup, Communicator& ranks) const override {
    return open_averaging(setup, settings(setup), ranks);
  }

  int64_t extra_arrays(const TrainSetup& setup) const override {
    return 5 + (outer_momentum(setup) > 0 ? 2 : 0) + (setup.sync.compression.is_lossy() ? 1 : 0) +
           setup.optimizer_arrays();
  }

  std::vector<std::string> saved_arrays(const TrainSetup& setup) const override {
    if (outer_momentum(setup) > 0) return {kAnchorArray, kOuterVelocityArray};
    return {kAnchorArray};
  }

  double exchange_seconds(const CostModel& model) const override {
    const int64_t values = model.setup.program.gradient_values;
    const CostModel::SumCost cost = model.cost_of({0, values});
    const double hidden = static_cast<double>(delay()) * model.compute_seconds;
    return std::max(cost.core_seconds, cost.seconds - hidden) / static_cast<double>(every()) +
           model.setup.milestones.models_per_step() * model.sum_seconds(4 * values);
  }

  std::vector<SyncAlternative> alternatives(const Compression& /*compression*/) const override {
    return averaging_alternatives(2 * every());
  }

  std::string slow_link_advice(const TrainSetup& setup, double wait) const override {
    const double exchange = static_cast<double>(delay()) + wait * static_cast<double>(every());
    const int64_t longer = std::max(interval_to_hide(exchange), every());
    return fmt::format("--sync-every {} --sync-delay {}{}", longer, longer / kIntervalsPerDelay,
                       setup.sync.compression.is_lossy() ? "" : ", or --compress bf16,");
  }

 private:
  int64_t every() const { return every_.value_or(kUsualSyncEvery); }
  int64_t delay() const { return delay_.value_or(every() / kIntervalsPerDelay); }

  /// Adam divides by the noise of one rank's gradient, so the mean of R ranks' steps is about sqrt(R) times shorter
  /// than an exact step. A momentum of m makes it 1 / (1 - m) times longer again. A run keeps the value that it began
  /// with.
  double outer_momentum(const TrainSetup& setup) const {
    if (outer_momentum_) return *outer_momentum_;
    if (const auto found = setup.recorded.find("--outer-momentum"); found != setup.recorded.end())
      return parse_number(found->second).value_or(0);
    if (outer_lr_ || !setup.rule.needs_exp_avg_sq()) return 0;
    return std::min(kMostUsualMomentum, std::round(100 - 100 / std::sqrt(setup.rank_count)) / 100);
  }

  AveragingSettings settings(const TrainSetup& setup) const {
    return {every(), delay(), setup.timetable.steps_in(parse_interval(exact_start_.value_or("0"), "--exact-start", 0)),
            outer_lr_.value_or(1), outer_momentum(setup)};
  }

  std::optional<int64_t> every_;
  std::optional<int64_t> delay_;
  std::optional<std::string> exact_start_;
  std::optional<double> outer_lr_;
  std::optional<double> outer_momentum_;
};

}  // namespace

std::shared_ptr<StrategyDescriptor> make_average_descriptor() { return std::make_shared<AverageDescriptor>(); }

std::vector<SyncAlternative> averaging_alternatives(int64_t first_every) {
  std::vector<SyncAlternative> all;
  for (int64_t every = first_every; every <= kLongestAdvisedInterval; every *= 2) {
    all.push_back({fmt::format("--sync average --sync-every {} --compress bf16", every),
                   std::make_shared<AverageDescriptor>(every), Compression{Compression::Kind::Bf16}});
  }
  return all;
}

std::string averaging_advice(double steps) {
  return fmt::format("--sync average --sync-every {}", interval_to_hide(steps));
}

}  // namespace convoy
