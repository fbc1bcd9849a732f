#include "forecast/forecast.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/io/json.h"
#include "base/io/progress.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/threads/thread_communicator.h"
#include "comm/together.h"
#include "forecast/link_source.h"
#include "forecast/step_timing.h"
#include "train/strategies/cost_model.h"

namespace convoy {
namespace {

constexpr int64_t kMostForecastRanks = 512;

constexpr int64_t kFewestSamplesOfNorm = 16;
// Fewer ranks are recommended if they reach this share of the best speed.
constexpr double kNearlyAsFast = 0.9;

struct Remedy {
  std::string options;
  double seconds = 0;  ///< the time of a step with these options
};

struct Prediction {
  int ranks = 1;
  double compute = 0;  ///< compute and sync are in seconds per step
  double sync = 0;
  std::optional<Remedy> remedy;

  double seconds() const { return compute + sync; }
};

/// Whether each rank would have enough samples. With averaging, batch norm sees only a rank's own samples.
bool suits_averaging(const TrainSetup& setup) {
  const int64_t least = setup.program.norms.empty() ? 1 : std::min(setup.batch_split.norm_group, kFewestSamplesOfNorm);
  return setup.timetable.batch_of(0).size() >= least * setup.rank_count;
}

class Forecaster {
 public:
  Forecaster(const TrainOptions& options, const Link& link, Communicator& ranks)
      : options_(options), link_(link), ranks_(ranks), resources_(options, ranks) {}

  const JobResources& resources() const { return resources_; }

  /// Collective.
  TrainSetup setup_for(int count) {
    Placement placement = resources_.placement;
    placement.hosts.resize(count);
    return together(ranks_, [&] {
      return TrainSetup(options_, resources_.model.info, resources_.data, nullptr, *make_thread_communicators(count)[0],
                        placement, resources_.chosen);
    });
  }

  /// Collective.
  Prediction predict(int count) {
    const TrainSetup setup = setup_for(count);
    // Timings are reused, since past some number of ranks the work of rank 0 stays the same.
    std::vector<double>& timed = timings_[{setup.batch_split.accum_steps, setup.share_of(0, 0).size()}];
    together(ranks_, [&] {
      if (timed.empty()) timed = time_steps(setup, resources_);
    });
    const double mean = expected_slowest(timed, 1);
    const double compute = std::ranges::max(all_values(ranks_, mean));
    const double lag = expected_slowest(timed, count) - mean;
    const auto sync_with = [&](const StrategyDescriptor& strategy, const SyncSettings& sync) {
      if (count == 1) return 0.0;
      return strategy.exchange_seconds(
          {setup, sync, link_, compute, lag, compression_seconds(setup, sync.compression)});
    };
    const auto steps_at_once = static_cast<double>(setup.strategy.steps_at_once(setup));
    Prediction prediction{count, compute / steps_at_once, sync_with(setup.strategy, setup.sync) / steps_at_once};
    if (2 * prediction.sync <= prediction.compute || options_.reproducible || setup.precision == Precision::F16 ||
        setup.program.updates_rows())
      return prediction;
    for (const auto& [flags, strategy, compression] : setup.strategy.alternatives(setup.sync.compression)) {
      if (strategy->parallelism == Parallelism::PartOfBatch && !suits_averaging(setup)) break;
      const double waiting = sync_with(*strategy, {.compression = compression});
      if (waiting < prediction.sync) prediction.remedy = {flags, compute + waiting};
      if (2 * waiting <= compute) break;
    }
    return prediction;
  }

 private:
  double compression_seconds(const TrainSetup& setup, const Compression& compression) {
    const auto [timed, is_new] = compressions_.try_emplace(compression.text());
    if (is_new) timed->second = time_compression(setup, compression);
    return timed->second;
  }

  const TrainOptions& options_;
  const Link& link_;
  Communicator& ranks_;
  JobResources resources_;
  std::map<std::pair<int64_t, int64_t>, std::vector<double>> timings_;  // by accumulation steps and samples
  std::map<std::string, double> compressions_;
};

std::string step_time_text(double seconds) {
  return seconds >= 1 ? fmt::format("{:.2f} s", seconds)
                      : fmt::format("{:.{}f} ms", 1e3 * seconds, seconds < 0.01 ? 2 : 1);
}

/// The fewest ranks that are nearly as fast as any, with or without their remedies.
Prediction recommended_ranks(const std::vector<Prediction>& predictions, bool takes_remedies) {
  const auto seconds = [&](const Prediction& one) {
    return takes_remedies && one.remedy ? one.remedy->seconds : one.seconds();
  };
  const double least = seconds(std::ranges::min(predictions, {}, seconds));
  return *std::ranges::find_if(predictions,
                               [&](const Prediction& one) { return kNearlyAsFast * seconds(one) <= least; });
}

/// `predictions[0]` must be the prediction for one rank.
std::string recommendation(const std::vector<Prediction>& predictions, int64_t batch_size,
                           const StrategyDescriptor& strategy) {
  const double alone = predictions[0].seconds();
  const Prediction plain = recommended_ranks(predictions, false);
  const Prediction helped = recommended_ranks(predictions, true);
  std::string text = plain.ranks == 1
                         ? "With these options, stay on one rank."
                         : fmt::format("With these options, use {} ranks, for {:.2f} times the speed of one.",
                                       plain.ranks, alone / plain.seconds());
  if (helped.remedy && helped.remedy->seconds < kNearlyAsFast * plain.seconds()) {
    text += fmt::format(
        "\nWith {}, {} ranks give {:.2f} times the speed of one; convoy-performance(7) has the cost in accuracy.",
        helped.remedy->options, helped.ranks, alone / helped.remedy->seconds);
  }
  if (strategy.assigns_whole_steps())
    return text +
           fmt::format("\nWith --sync {}, more ranks cost more accuracy; try a short run first.\n", strategy.name);
  if (predictions.back().ranks > batch_size)
    text += fmt::format("\nA batch of {} leaves ranks past that many idle; raise --batch-size.", batch_size);
  return text + '\n';
}

Json prediction_json(const Prediction& one, double alone) {
  return {{"ranks", one.ranks},
          {"compute_seconds", one.compute},
          {"sync_seconds", one.sync},
          {"speedup", alone / one.seconds()},
          {"advice",
           one.remedy ? Json{{"options", one.remedy->options}, {"speedup", alone / one.remedy->seconds}} : Json()}};
}

}  // namespace

std::vector<int> parse_rank_counts(const std::string& text) {
  std::set<int> counts;
  for (const std::string_view word : split(text, ',')) {
    const int64_t count = parse_integer(trim(word)).value_or(0);
    if (count < 1 || count > kMostForecastRanks) {
      throw usage_error(
          fmt::format("--forecast {} is not a list of rank counts from 1 to {}", in_quotes(text), kMostForecastRanks),
          "write it as 1,2,4,8");
    }
    counts.insert(static_cast<int>(count));
  }
  return {counts.begin(), counts.end()};
}

Outcome forecast_training(const TrainOptions& options, Communicator& ranks) {
  const StrategyDescriptor& strategy = options.sync.strategy();
  const std::vector<int> counts = together(ranks, [&] {
    if (strategy.parallelism == Parallelism::StepPerThread)
      throw usage_error(fmt::format("--forecast is for ranks, and --sync {} has only one", strategy.name),
                        "leave out one of the two");
    return parse_rank_counts(options.forecast.value());
  });
  require_same_options({{"--link", options.link ? "given" : "none"}}, ranks);
  const Link link = find_link(options.link, ranks);
  Forecaster forecaster(options, link, ranks);
  if (strategy.parallelism == Parallelism::PartOfBatch) forecaster.setup_for(counts.back());  // may refuse the batch
  Progress progress("timing", std::ssize(counts), Progress::Unit::Work);
  std::vector<Prediction> predictions{forecaster.predict(1)};
  const double alone = predictions[0].seconds();
  std::vector<std::vector<std::string>> rows{{"ranks", "computing", "waiting", "step", "speedup", "or", "with"}};
  Json entries = Json::array();
  for (const int count : counts) {
    if (count > 1) predictions.push_back(forecaster.predict(count));
    const Prediction& one = predictions.back();
    rows.push_back({std::to_string(count), step_time_text(one.compute), step_time_text(one.sync),
                    step_time_text(one.seconds()), fmt::format("{:.2f}", alone / one.seconds()),
                    one.remedy ? fmt::format("{:.2f}", alone / one.remedy->seconds) : "",
                    one.remedy ? one.remedy->options : ""});
    entries.push_back(prediction_json(one, alone));
    progress.advance(1);
  }
  if (std::ranges::none_of(predictions, [](const Prediction& one) { return one.remedy.has_value(); })) {
    for (std::vector<std::string>& row : rows) row.resize(5);
  }
  const JobResources& resources = forecaster.resources();
  const int64_t batch_size =
      std::min(batch_size_for(options, resources.model.info.preprocessing),
               view_for_model(resources.data, resources.model.info.preprocessing, Cover::Random)->samples());
  const std::string heading =
      fmt::format("A prediction for steps of {}. Each rank is a host with {}, {}, like this one.\nThe link has {}.\n\n",
                  count_text(batch_size, "sample"), count_text(resources.placement.threads, "thread"),
                  resources.chosen.device->describe(), link.describe());
  return {heading + table_text(rows, "rrrrrrl") + '\n' + recommendation(predictions, batch_size, strategy),
          json_text({{"forecast", entries},
                     {"recommended_ranks", recommended_ranks(predictions, false).ranks},
                     {"threads", resources.placement.threads},
                     {"latency_us", 1e6 * link.latency()},
                     {"bandwidth_gbytes_s", link.bandwidth() / 1e9}})};
}

}  // namespace convoy
