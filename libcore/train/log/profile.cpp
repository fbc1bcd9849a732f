#include "train/log/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/names.h"
#include "base/text.h"

namespace convoy {
namespace {

// Limits that keep the table within one screen.
constexpr size_t kMostOpsShown = 16;
constexpr double kLeastShareShown = 0.005;

struct PhaseName {
  const char* key;
  const char* text;
};

constexpr std::array<PhaseName, kPhaseCount> kPhaseNames =
    by_enum<ProfilePhase, PhaseName>({{ProfilePhase::Copying, {"copying", "copying in and out"}},
                                      {ProfilePhase::Packing, {"packing", "packing weights"}},
                                      {ProfilePhase::SyncingNorms, {"pooling_statistics", "syncing batch norm"}},
                                      {ProfilePhase::Summing, {"summing_gradients", "summing gradients"}},
                                      {ProfilePhase::Updating, {"updating", "updating"}},
                                      {ProfilePhase::AwaitingData, {"waiting_for_data", "waiting for data"}},
                                      {ProfilePhase::AwaitingWorkers, {"waiting_for_workers", "waiting for workers"}},
                                      {ProfilePhase::AwaitingRanks, {"waiting_for_ranks", "waiting for ranks"}},
                                      {ProfilePhase::Other, {"other", "other"}}});

/// Totals over all the timed steps.
struct Cost {
  double seconds = 0;
  double flops = 0;

  void operator+=(const Cost& other) {
    seconds += other.seconds;
    flops += other.flops;
  }
  double rate() const { return seconds > 0 ? flops / seconds : 0; }
};

struct TimedOp {
  const Call* call;
  Cost cost;
};

/// A line of the table.
struct ProfileRow {
  std::vector<std::string> labels;
  Cost cost;
};

class ProfileReport {
 public:
  ProfileReport(const Profile& profile, std::span<const Call> calls)
      : times_(profile.times), peak_(profile.peak_flops), whole_{times_.seconds()} {
    for (size_t i = 0; i < calls.size(); ++i) {
      const auto flops = static_cast<double>(calls[i].flops());
      ops_.push_back({&calls[i], {times_.calls[i], flops * static_cast<double>(times_.samples)}});
      whole_.flops += ops_.back().cost.flops;
    }
    std::ranges::stable_sort(ops_, std::greater(), [](const TimedOp& op) { return op.cost.seconds; });
  }

  std::string text() const {
    std::vector<std::vector<std::string>> rows{{"layer", "op", "input", "pass", "ms", "share", "GFLOP/s", "of peak"}};
    for (const ProfileRow& row : op_rows()) rows.push_back(cells_of(row));
    for (size_t i = 0; i < kPhaseCount; ++i) rows.push_back(cells_of({{"", kPhaseNames[i].text}, {times_.phases[i]}}));
    rows.push_back(cells_of({{"", "whole step"}, whole_}));
    return fmt::format(
        "{}\nThe mean of {}, without the first. The vector units' peak is {:.1f} GFLOP/s.\nFLOPs are those of the "
        "direct algorithm, so Winograd, skipping zeros or AMX may pass 100%.\n"
        "For {:.2f}% of a step, one thread works alone.\n",
        table_text(rows, "llllr"), count_text(times_.steps, "step"), peak_ / 1e9,
        100 * share_of({times_.serial_seconds}));
  }

  Json json() const {
    Json ops = Json::array();
    for (const auto& [call, cost] : ops_) {
      ops.push_back({{"layer", call->layer},
                     {"op", call->describe()},
                     {"input", call->input},
                     {"pass", kPassNames.name(call->pass)},
                     {"seconds", cost.seconds},
                     {"share", share_of(cost)}});
      ops.back().update(speed_json(cost));
    }
    Json phases;
    for (size_t i = 0; i < kPhaseCount; ++i)
      phases[kPhaseNames[i].key] = {{"seconds", times_.phases[i]}, {"share", share_of({times_.phases[i]})}};
    Json all{{"steps", times_.steps}, {"samples", times_.samples}, {"seconds", whole_.seconds}};
    all.update(speed_json(whole_));
    all.update({{"peak_flops_per_second", peak_},
                {"serial_share", share_of({times_.serial_seconds})},
                {"ops", ops},
                {"overheads", phases}});
    return all;
  }

 private:
  double share_of(const Cost& cost) const { return cost.seconds / whole_.seconds; }

  Json speed_json(const Cost& cost) const {
    return {{"flops", cost.flops}, {"flops_per_second", cost.rate()}, {"share_of_peak", cost.rate() / peak_}};
  }

  static ProfileRow row_of(const TimedOp& op) {
    const Call& call = *op.call;
    return {{call.layer, call.describe(), shape_text(call.input), kPassNames.name(call.pass)}, op.cost};
  }

  /// The costliest ops, and then the rest summed by kind. Ops with FLOPs get a row for each pass, since speeds differ.
  std::vector<ProfileRow> op_rows() const {
    std::vector<ProfileRow> rows;
    std::map<std::pair<std::string, std::string>, std::vector<TimedOp>> small;
    for (const TimedOp& op : ops_) {
      if (rows.size() < kMostOpsShown && share_of(op.cost) >= kLeastShareShown) {
        rows.push_back(row_of(op));
        continue;
      }
      const std::string name = describe(op.call->op);
      const std::string pass = op.cost.flops > 0 ? kPassNames.name(op.call->pass) : "";
      small[{name.substr(0, name.find_first_of(" ,")), pass}].push_back(op);
    }
    const auto shown = std::ssize(rows);
    for (const auto& [kind, ops] : small) {
      ProfileRow sum{{fmt::format("({} more)", count_text(std::ssize(ops))), kind.first, "", kind.second}, {}};
      for (const TimedOp& op : ops) sum.cost += op.cost;
      rows.push_back(ops.size() == 1 ? row_of(ops[0]) : sum);
    }
    std::ranges::stable_sort(rows.begin() + shown, rows.end(), std::greater(),
                             [](const ProfileRow& row) { return row.cost.seconds; });
    return rows;
  }

  std::vector<std::string> cells_of(const ProfileRow& row) const {
    std::vector<std::string> cells = row.labels;
    cells.resize(4);
    cells.push_back(fmt::format("{:.3f}", 1e3 * row.cost.seconds / static_cast<double>(times_.steps)));
    cells.push_back(fmt::format("{:.1f}%", 100 * share_of(row.cost)));
    if (row.cost.flops == 0) return cells;
    cells.push_back(fmt::format("{:.1f}", row.cost.rate() / 1e9));
    cells.push_back(fmt::format("{:.0f}%", 100 * row.cost.rate() / peak_));
    return cells;
  }

  const StepTimes& times_;
  double peak_;
  Cost whole_;
  std::vector<TimedOp> ops_;  // the costliest first
};

}  // namespace

Outcome with_profile(Outcome results, const Profile& profile, std::span<const Call> calls) {
  Json json = Json::parse(results.json);
  json["profile"] = nullptr;
  if (profile.times.steps > 0) {
    const ProfileReport report(profile, calls);
    results.text += '\n' + report.text();
    json["profile"] = report.json();
  } else {
    warn("--profile leaves out the first step, and there was no other; take more --steps");
  }
  results.json = json_text(json);
  return results;
}

}  // namespace convoy
