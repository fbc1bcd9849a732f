#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/io/console.h"
#include "queues/parts/round_merger.h"
#include "queues/task_queue.h"
#include "report/descriptions.h"
#include "workdir/metrics_log.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

/// Attempts count against a part only while its checkpoint stands still.
PartRecord part_with_progress(const Path& folder) {
  PartRecord record = read_part(folder);
  if (record.is_done) return record;
  const int64_t step = saved_steps(folder);
  if (step > std::exchange(record.step, step)) record.attempts = 0;
  return record;
}

class RoundsTaskQueue final : public TaskQueue {
 public:
  RoundsTaskQueue(Path run, Path tools, int threads)
      : run_(std::move(run)), plan_(read_rounds_plan(run_).value()), tools_(std::move(tools)), threads_(threads) {}

  Path work_folder() const override { return plan_.work_folder; }
  Words dry_run_arguments() const override { return plan_.arguments; }
  bool has_stages() const override { return true; }
  bool has_paused(const ClaimedTask& /*task*/) const override { return false; }

  std::optional<ClaimedTask> take() override {
    for (catch_up(); round_ <= plan_.rounds; catch_up()) {
      for (int64_t part = 1; part <= plan_.parts; ++part) {
        if (std::optional<ClaimedTask> task = take_part(part)) return task;
      }
      if (std::ssize(done_) < plan_.parts) break;
      const int64_t round = round_;
      const std::optional<TaskLock> merging = TaskLock::try_take(round_folder(run_, round));
      if (!merging) break;
      catch_up();
      if (round_ == round) merge_round(run_, plan_, round, tools_, threads_);
    }
    return std::nullopt;
  }

  void complete(const ClaimedTask& task) override { write_part(task.run, {.is_done = true}); }

  void give_back(const ClaimedTask& task) override {
    PartRecord record = read_part(task.run);
    --record.attempts;
    write_part(task.run, record);
  }

  void fail(const ClaimedTask& task, const Error& error) override {
    PartRecord record = part_with_progress(task.run);
    record.error = error.what() + (error.hint().empty() ? "" : "; " + error.hint());
    write_part(task.run, record);
    if (!record.is_out_of_attempts())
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
      const std::optional<TaskLock> claim = TaskLock::try_take(folder);
      if (claim && !read_part(folder).is_done) write_part(folder, {});
    }
  }

  Outcome results() override {
    catch_up();
    return describe_rounds(run_);
  }

 private:
  void catch_up() {
    refresh_nfs_cache(run_);
    const int64_t round = std::min(std::ssize(read_metrics_log(run_ / kMetricsFile)), plan_.rounds) + 1;
    if (std::exchange(round_, round) != round) done_.clear();
  }

  std::optional<ClaimedTask> take_part(int64_t part) {
    const Path folder = part_folder(run_, round_, part);
    if (done_.contains(part)) return std::nullopt;
    std::optional<TaskLock> claim = TaskLock::try_take(folder);
    if (!claim) return std::nullopt;
    PartRecord record = part_with_progress(folder);
    if (record.is_done) {
      done_.insert(part);
      return std::nullopt;
    }
    if (record.is_out_of_attempts()) throw failure_of_part(run_, round_, part, record);
    write_part(folder, {.attempts = record.attempts + 1, .step = record.step});
    Words arguments = with_sample_order(plan_.arguments, plan_.sample_order);
    append_words(arguments,
                 {fmt::format("--part={}/{}", part, plan_.parts), fmt::format("--round={}/{}", round_, plan_.rounds)});
    if (round_ > 1) {
      refresh_nfs_cache(round_folder(run_, round_ - 1));
      append_words(arguments,
                   {"--init", std::filesystem::absolute(round_folder(run_, round_ - 1) / kFinalModelFile).string()});
    }
    note(fmt::format("part {} of round {} begins", part, round_));
    return ClaimedTask{std::move(*claim), part, folder, arguments};
  }

  Path run_;
  RoundsPlan plan_;
  Path tools_;
  int threads_;
  int64_t round_ = 1;       // the first round that is not merged
  std::set<int64_t> done_;  // the finished parts of round_
};

}  // namespace

std::unique_ptr<TaskQueue> open_rounds(const Path& folder, const Path& tools, int threads) {
  return std::make_unique<RoundsTaskQueue>(folder, tools, threads);
}

}  // namespace convoy
