#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "queues/sweep/sweep_inputs.h"
#include "queues/sweep/sweep_replacement.h"
#include "queues/task_queue.h"
#include "workdir/metrics_log.h"
#include "workdir/ranking.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {
namespace {

// A trial that always crashes, or takes its job down with it, must not hold up the sweep for ever.
constexpr int64_t kMostLostAttempts = 3;

class SweepTaskQueue final : public TaskQueue {
 public:
  explicit SweepTaskQueue(Path sweep) : sweep_(std::move(sweep)) { take_turn(); }

  Path work_folder() const override { return plan_.work_folder; }
  Words dry_run_arguments() const override { return plan_.arguments_for(first_point(plan_.search.space)); }
  bool has_stages() const override { return false; }

  std::optional<ClaimedTask> take() override {
    const TaskLock turn = take_turn();
    for (int64_t number = 1; number <= plan_.trials; ++number) {
      if (trials_.contains(number) && trials_.at(number).is_settled()) continue;
      std::optional<TaskLock> claim = TaskLock::try_take(trial_folder(folder_, number));
      if (!claim) continue;
      require_same_inputs(sweep_, plan_);
      if (!prepare(number)) continue;
      const Trial& trial = trials_.at(number);
      Words arguments = plan_.arguments_for(trial.point);
      if (const std::optional<int64_t> rung = next_rung(number))
        arguments.push_back(fmt::format("--pause-after={}", *rung));
      return ClaimedTask{std::move(*claim), number, trial_folder(folder_, number), arguments};
    }
    adopt_if_whole();
    return std::nullopt;
  }

  bool has_paused(const ClaimedTask& task) const override { return has_reached_rung(task.number); }

  void complete(const ClaimedTask& task) override {
    const std::optional<double> value = best_score(task.number);
    if (!value) return fail(task, Error(fmt::format("{} is undefined on the validation data", plan_.monitor)));
    settle(task.number, TrialState::Finished, value);
  }

  void give_back(const ClaimedTask& task) override {
    trials_.at(task.number).attempts = 0;
    save(task.number);
  }

  void interrupt(const ClaimedTask& task, const Error& error) override {
    trials_.at(task.number).error = error.what();
    save(task.number);
    warn(fmt::format("trial {} was interrupted: {}", task.number, error.what()));
  }

  void fail(const ClaimedTask& task, const Error& error) override {
    trials_.at(task.number).error = error.what();
    settle(task.number, TrialState::Failed, std::nullopt);
  }

  int64_t tasks_left() const override {
    return plan_.trials - std::ranges::count_if(trials_, [&](const auto& entry) {
             return entry.first <= plan_.trials && entry.second.is_settled();
           });
  }

  void forgive() override {
    const TaskLock turn = take_turn();
    for (const auto& [number, seen] : trials_) {
      const std::optional<TaskLock> claim =
          seen.is_settled() ? std::nullopt : TaskLock::try_take(trial_folder(folder_, number));
      std::optional<Trial> trial = claim ? read_trial(folder_, number, plan_) : std::nullopt;
      if (trial && std::exchange(trial->attempts, 0) > 0) write_trial(folder_, number, plan_, *trial);
    }
  }

  Outcome results() override {
    trials_.clear();
    const TaskLock turn = take_turn();
    adopt_if_whole();
    Outcome outcome = describe_sweep(folder_);
    if (tasks_left() > 0 || has_score()) return outcome;
    if (folder_ != sweep_) note(fmt::format("the earlier sweep in {} is not replaced", sweep_.string()));
    outcome.failure = Error(fmt::format("every trial failed, the first thus: {}", trials_.begin()->second.error),
                            fmt::format("see {}; --resume --retry-failed tries them again",
                                        (trial_folder(folder_, trials_.begin()->first) / kTaskLogFile).string()));
    return outcome;
  }

 private:
  /// One job chooses at a time, so that it knows all the points that are taken.
  TaskLock take_turn() {
    TaskLock turn = TaskLock::wait_for(sweep_);
    complete_adoption(sweep_);
    catch_up();
    return turn;
  }

  /// Another command may have extended the sweep, begun a replacement, or moved one into place.
  void catch_up() {
    const Path current = current_sweep_folder(sweep_);
    refresh_nfs_cache(current);
    std::error_code reported_by_reading;
    const auto written = std::filesystem::last_write_time(current / kSweepFile, reported_by_reading);
    if (written < plan_written_ && current != folder_ && !folder_.empty())
      throw Error(fmt::format("{} was removed while this job worked on it", folder_.string()));
    if (current != folder_ || written != plan_written_) {
      plan_ = read_fingerprinted_plan(current);
      folder_ = current;
      plan_written_ = written;
      trials_.clear();
    }
    trials_ = read_trials(folder_, plan_, std::move(trials_));
  }

  bool has_score() const {
    return std::ranges::any_of(trials_, [](const auto& entry) { return entry.second.value.has_value(); });
  }

  void adopt_if_whole() {
    if (folder_ == sweep_ || tasks_left() > 0 || !has_score()) return;
    adopt_replacement(sweep_);
    folder_ = sweep_;
  }

  /// Call it with the trial's TaskLock held. Returns whether the trial is to be trained.
  bool prepare(int64_t number) {
    std::optional<Trial> found = read_trial(folder_, number, plan_);
    if (!found) {
      trials_.erase(number);
      found = Trial{plan_.search.next_point(number, observations())};
      note(fmt::format("trial {} begins: {}", number, point_text(plan_.search.space, found->point)));
    }
    Trial& trial = trials_[number] = *found;
    while (!trial.is_settled() && has_reached_rung(number)) judge(number);
    if (trial.is_settled()) return false;
    const int64_t steps = saved_steps(trial_folder(folder_, number));
    if (std::exchange(trial.steps, steps) < steps) trial.attempts = 0;
    if (trial.attempts >= kMostLostAttempts) {
      trial.error = fmt::format("{} tries in a row ended without progress; the last time, {}", trial.attempts,
                                trial.error.empty() ? "its job was killed" : trial.error);
      settle(number, TrialState::Failed, std::nullopt);
      return false;
    }
    trial.error.clear();
    ++trial.attempts;
    save(number);
    return true;
  }

  std::vector<Observation> observations() const {
    std::vector<Observation> seen;
    for (const auto& [number, trial] : trials_)
      seen.push_back({trial.point, trial.value ? std::optional(plan_.cost(*trial.value)) : std::nullopt});
    return seen;
  }

  std::vector<LoggedStep> log_of(int64_t number) const {
    return read_metrics_log(trial_folder(folder_, number) / kMetricsFile);
  }

  std::optional<double> best_score(int64_t number, int64_t validations = INT64_MAX) const {
    return best_logged(log_of(number), plan_.monitor, validations);
  }

  std::optional<int64_t> next_rung(int64_t number) const {
    return plan_.halving.rung(std::ssize(trials_.at(number).rungs));
  }

  bool has_reached_rung(int64_t number) const {
    const std::optional<int64_t> rung = next_rung(number);
    return rung && !std::filesystem::exists(trial_folder(folder_, number) / kFinalModelFile) &&
           std::ranges::count(log_of(number), true, &LoggedStep::is_validated) >= *rung;
  }

  void judge(int64_t number) {
    const auto cost_of = [&](std::optional<double> score) { return score ? plan_.cost(*score) : HUGE_VAL; };
    Trial& trial = trials_.at(number);
    const size_t rung = trial.rungs.size();
    std::vector<double> earlier;
    for (const auto& [other_number, other] : trials_) {
      if (other.rungs.size() > rung) earlier.push_back(cost_of(other.rungs[rung]));
    }
    const std::optional<double> score = best_score(number, next_rung(number).value());
    trial.rungs.push_back(score);
    if (!plan_.halving.spares(cost_of(score), earlier)) settle(number, TrialState::Dropped, score);
  }

  void settle(int64_t number, TrialState state, std::optional<double> value) {
    Trial& trial = trials_.at(number);
    trial.state = state;
    trial.value = value;
    trial.attempts = 0;
    save(number);
    if (state == TrialState::Failed) return warn(fmt::format("trial {} failed: {}", number, trial.error));
    note(fmt::format("trial {} {}, with {} {}", number, state == TrialState::Dropped ? "is dropped" : "has finished",
                     plan_.monitor, value ? fmt::format("{:#.5g}", *value) : "undefined"));
  }

  void save(int64_t number) const { write_trial(folder_, number, plan_, trials_.at(number)); }

  Path sweep_;
  Path folder_;  // of the plan and the trials: sweep_, or its replacement
  SweepPlan plan_;
  std::filesystem::file_time_type plan_written_;
  Trials trials_;
};

}  // namespace

std::unique_ptr<TaskQueue> open_sweep(const Path& folder) { return std::make_unique<SweepTaskQueue>(folder); }

}  // namespace convoy
