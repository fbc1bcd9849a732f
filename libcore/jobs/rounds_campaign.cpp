#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/console.h"
#include "base/text.h"
#include "jobs/campaign.h"
#include "jobs/round_merger.h"
#include "model/metrics_log.h"
#include "model/run_files.h"

namespace convoy {
namespace {

constexpr int64_t kMostPartAttempts = 3;

class RoundsCampaign final : public Campaign {
 public:
  RoundsCampaign(Path run, Path tools, int threads)
      : run_(std::move(run)), plan_(read_rounds_plan(run_).value()), tools_(std::move(tools)), threads_(threads) {}

  Path work_folder() const override { return plan_.work_folder; }
  bool has_stages() const override { return true; }
  bool has_paused(const Task& /*task*/) const override { return false; }

  std::optional<Task> take() override {
    for (catch_up(); round_ <= plan_.rounds; catch_up()) {
      for (int64_t part = 1; part <= plan_.parts; ++part) {
        if (std::optional<Task> task = take_part(part)) return task;
      }
      if (std::ssize(done_) < plan_.parts) break;
      const int64_t round = round_;
      const std::optional<Claim> merging = Claim::try_take(round_folder(run_, round));
      if (!merging) break;
      catch_up();
      if (round_ == round) merge_round(run_, plan_, round, tools_, threads_);
    }
    return std::nullopt;
  }

  void complete(const Task& task) override { write_part(task.run, {.is_done = true}); }

  void give_back(const Task& task) override {
    PartRecord record = read_part(task.run);
    --record.attempts;
    write_part(task.run, record);
  }

  void fail(const Task& task, const Error& error) override {
    const PartRecord record{false, read_part(task.run).attempts, error.what()};
    write_part(task.run, record);
    if (record.attempts < kMostPartAttempts)
      warn(fmt::format("part {} of round {} failed, and will be tried again: {}", task.number, round_, error.what()));
  }

  int64_t tasks_left() const override {
    // Each merge counts too.
    return (plan_.rounds + 1 - round_) * (plan_.parts + 1) - std::ssize(done_);
  }

  void forgive() override {
    catch_up();
    for (int64_t part = 1; part <= plan_.parts; ++part) {
      const Path folder = part_folder(run_, round_, part);
      if (read_part(folder).attempts == 0) continue;
      const std::optional<Claim> claim = Claim::try_take(folder);
      if (claim && !read_part(folder).is_done) write_part(folder, {});
    }
  }

  Outcome results() override {
    catch_up();
    const bool has_finished = round_ > plan_.rounds;
    const std::vector<LoggedStep> log = read_metrics_log(run_ / kMetricsFile);
    const Path model = run_ / kFinalModelFile;
    std::vector<std::vector<std::string>> rows{
        {"averaged", fmt::format("{} of {}, of {} each", round_ - 1, count_text(plan_.rounds, "round"),
                                 count_text(plan_.parts, "part"))}};
    if (!log.empty()) rows.push_back({"loss", fmt::format("{:#.4g}", log.back().loss)});
    const std::map<std::string, double> scores = log.empty() ? LoggedStep().scores : log.back().scores;
    std::vector<std::string> usual;
    for (const char* key : {"loss", "accuracy", "rmse"}) {
      if (scores.contains(key)) usual.push_back(fmt::format("{} {:#.4g}", key, scores.at(key)));
    }
    if (!usual.empty()) rows.push_back({"validation", list_text(usual)});
    if (has_finished) rows.push_back({"model", model.string()});
    return {table_text(rows, "l"),
            json_text({{"parts", plan_.parts},
                       {"rounds", plan_.rounds},
                       {"rounds_done", round_ - 1},
                       {"finished", has_finished},
                       {"loss", log.empty() ? Json() : Json(log.back().loss)},
                       {"val", scores.empty() ? Json() : Json(scores)},
                       {"model", has_finished ? Json(model.string()) : Json()}}),
            has_finished ? std::nullopt : failure_of_round()};
  }

 private:
  void catch_up() {
    look_afresh(run_);
    const int64_t round = std::min(std::ssize(read_metrics_log(run_ / kMetricsFile)), plan_.rounds) + 1;
    if (std::exchange(round_, round) != round) done_.clear();
  }

  std::optional<Task> take_part(int64_t part) {
    const Path folder = part_folder(run_, round_, part);
    if (done_.contains(part)) return std::nullopt;
    std::optional<Claim> claim = Claim::try_take(folder);
    if (!claim) return std::nullopt;
    PartRecord record = read_part(folder);
    if (record.is_done) {
      done_.insert(part);
      return std::nullopt;
    }
    if (record.attempts >= kMostPartAttempts) throw failure_of(part, record);
    write_part(folder, {false, record.attempts + 1});
    Words arguments = plan_.arguments;
    append_words(arguments,
                 {fmt::format("--part={}/{}", part, plan_.parts), fmt::format("--round={}/{}", round_, plan_.rounds)});
    if (round_ > 1) {
      look_afresh(round_folder(run_, round_ - 1));
      append_words(arguments,
                   {"--init", std::filesystem::absolute(round_folder(run_, round_ - 1) / kFinalModelFile).string()});
    }
    note(fmt::format("part {} of round {} begins", part, round_));
    return Task{std::move(*claim), part, folder, arguments};
  }

  Error failure_of(int64_t part, const PartRecord& record) const {
    return Error(fmt::format("part {} of round {} failed {} times: {}", part, round_, record.attempts,
                             record.error.empty() ? "its job was killed" : record.error),
                 fmt::format("see {}; the same submit command goes on from there",
                             (part_folder(run_, round_, part) / kTaskLogFile).string()));
  }

  std::optional<Error> failure_of_round() const {
    for (int64_t part = 1; part <= plan_.parts; ++part) {
      const PartRecord record = read_part(part_folder(run_, round_, part));
      if (record.attempts >= kMostPartAttempts && !record.error.empty()) return failure_of(part, record);
    }
    return std::nullopt;
  }

  Path run_;
  RoundsPlan plan_;
  Path tools_;
  int threads_;
  int64_t round_ = 1;       // the first that is not merged
  std::set<int64_t> done_;  // of its parts
};

}  // namespace

std::unique_ptr<Campaign> open_rounds(const Path& folder, const Path& tools, int threads) {
  return std::make_unique<RoundsCampaign>(folder, tools, threads);
}

}  // namespace convoy
