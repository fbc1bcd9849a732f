#include "queues/task_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include "base/exit_status.h"
#include "base/io/progress.h"
#include "base/os/machine.h"
#include "base/shape.h"
#include "queues/subprocess.h"
#include "queues/tool_call.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

// A scheduler or a terminal signals all of a job's processes, and not at the same instant.
constexpr double kSignalSpread = 1;
constexpr double kLongestNap = 0.1;
constexpr double kLongestWaitToLook = 5;

std::atomic<bool> worker_must_stop;

void request_worker_stop(int signal) {
  if (!worker_must_stop.exchange(true) || signal != SIGINT) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void nap(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

Path error_file_of(const ClaimedTask& task) { return std::filesystem::absolute(task.run / kTaskErrorFile); }

/// Whether train's ranks agreed on an error. Removes the file that says so.
bool take_error_file(const ClaimedTask& task) {
  refresh_nfs_cache(task.run);
  std::error_code absent;
  return std::filesystem::remove(error_file_of(task), absent);
}

struct RunningTask {
  RunningTask(ClaimedTask taken, int place, const Words& command, const Child::Setting& setting)
      : task(std::move(taken)), slot(place), child(command, setting) {}

  ClaimedTask task;
  int slot;
  Child child;
};

class TaskRunner {
 public:
  TaskRunner(TaskQueue& tasks, const WorkerOptions& worker) : tasks_(tasks), options_(worker) {}

  bool run() {
    start_tasks();
    int64_t left = tasks_.tasks_left();
    Progress progress("working", left, Progress::Unit::Work);
    for (Stopwatch since_news, since_look; !running_.empty() || awaits_others();) {
      // Poll the children often, and the task files less often, since reading files costs more.
      nap(std::clamp(since_news.seconds() / 50, 0.001, kLongestNap));
      const bool has_news = collect_ended();
      if (has_news) since_news = {};
      if (has_news || since_look.seconds() > std::min(since_news.seconds() / 10, kLongestWaitToLook)) {
        start_tasks();
        since_look = {};
      }
      progress.advance(left - tasks_.tasks_left());
      left = tasks_.tasks_left();
    }
    return !is_ending() || left == 0;
  }

 private:
  bool is_ending() const { return worker_must_stop || is_out_of_time_; }
  bool awaits_others() const {
    return !is_ending() && tasks_.tasks_left() > 0 && (options_.stays || tasks_.has_stages());
  }
  double seconds_left() const { return options_.time_limit.value() - time_.seconds(); }

  void start_tasks() {
    while (!is_ending() && std::ssize(running_) < options_.parallel) {
      std::optional<ClaimedTask> task = take();
      // A train takes a step and saves however little time it is given. The first task starts however late it is, so
      // that every job makes progress.
      const bool is_late =
          has_looked_ && options_.time_limit && seconds_left() < std::min(*options_.time_limit / 10, 60.0);
      has_looked_ = true;
      is_out_of_time_ = is_late && (task || awaits_others());
      if (!task) return;
      if (is_ending()) return tasks_.give_back(*task);
      int slot = 0;
      while (std::ranges::count(running_, slot, &RunningTask::slot) > 0) ++slot;
      const Words command = command_for(*task);
      take_error_file(*task);  // left by a job that was killed
      const Child::Setting setting{tasks_.work_folder(), task->run / kTaskLogFile, task->claim.descriptor(),
                                   cpus_of(slot),        error_file_of(*task),     !options_.launcher.empty()};
      running_.emplace_back(std::move(*task), slot, command, setting);
    }
  }

  /// A signal that stops this process may first kill a tool that the TaskQueue ran, and that is not a failure.
  std::optional<ClaimedTask> take() {
    try {
      return tasks_.take();
    } catch (const Error&) {
      if (!is_called_off_soon()) throw;
      return std::nullopt;
    }
  }

  Words command_for(const ClaimedTask& task) const {
    Words command = options_.launcher;
    append_words(command, {(options_.tools / "train").string(), "--threads", std::to_string(options_.threads)});
    append_words(command, task.arguments);
    append_words(command, options_.extra);
    append_words(command, {"-o", std::filesystem::absolute(task.run).string(), "--resume"});
    if (options_.time_limit)
      append_words(command, {"--time-limit", fmt::format("{:.3f}s", std::max(seconds_left(), 0.001))});
    return command;
  }

  /// Each slot has cores of its own, where there are enough.
  CpuSet cpus_of(int slot) const {
    const CpuSet& all = allowed_cpus();
    if (options_.parallel == 1 || std::ssize(all) < int64_t{options_.parallel} * options_.threads) return {};
    const Range own = Range{0, std::ssize(all)}.part(slot, options_.parallel);
    return {all.begin() + own.begin, all.begin() + own.end};
  }

  bool collect_ended() {
    const size_t ended = running_.remove_if([&](RunningTask& running) {
      if (worker_must_stop) running.child.ask_to_stop();
      const std::optional<int> status = running.child.status();
      if (status) report(running, *status);
      return status.has_value();
    });
    return ended > 0;
  }

  static bool is_called_off_soon() {
    for (const Stopwatch waited; !worker_must_stop && waited.seconds() < kSignalSpread;) nap(0.01);
    return worker_must_stop;
  }

  /// Wrong usage, or a shell's status for a program that it cannot find or run.
  static bool cannot_start(int status) { return status == kExitUsage || status == 126 || status == 127; }

  /// A host that lacks the data, a library or its GPU would fail every task that is free, and quickly.
  void check_host(const ClaimedTask& failed) {
    Words command = options_.launcher;
    append_words(command, {(options_.tools / "train").string(), "--dry-run", "--quiet"});
    append_words(command, tasks_.dry_run_arguments());
    const ProgramResult result = run_program(command, {tasks_.work_folder()});
    if (result.status == 0) return;
    tasks_.give_back(failed);
    const Error error = error_of_tool("train", result.errors, result.status);
    if (!options_.launcher.empty() && !std::string_view(error.what()).starts_with("train: ") &&
        !cannot_start(result.status))
      throw RanksLost(Error(fmt::format("the launcher can no longer start this job's ranks: {}", error.what())));
    throw Error(fmt::format("{} cannot train, so it leaves the work to others: {}", host_name(), error.what()),
                error.hint());
  }

  void report(const RunningTask& running, int status) {
    const ClaimedTask& task = running.task;
    if (status == 0) return tasks_.complete(task);
    const bool has_saved = status == kExitStopped;
    const bool is_agreed = take_error_file(task);
    if (has_saved && tasks_.has_paused(task)) return tasks_.give_back(task);
    if (has_saved && options_.time_limit) is_out_of_time_ = true;
    // mpirun gives 1 for most signals, and for a lost node. The job script judges a run of train in the same way.
    const bool is_interrupted =
        has_saved || (!is_agreed && (status > kKilledBase || (!options_.launcher.empty() && !cannot_start(status))));
    if ((has_saved && is_out_of_time_) || (is_interrupted && is_called_off_soon())) return tasks_.give_back(task);
    check_host(task);
    const Error error =
        has_saved ? Error("train was stopped by a signal") : error_of_tool("train", running.child.log_tail(), status);
    if (is_interrupted) return tasks_.interrupt(task, error);
    tasks_.fail(task, error);
  }

  TaskQueue& tasks_;
  const WorkerOptions& options_;
  Stopwatch time_;
  std::list<RunningTask> running_;
  bool has_looked_ = false;
  bool is_out_of_time_ = false;
};

}  // namespace

bool run_worker(TaskQueue& tasks, const WorkerOptions& worker) {
  for (const int signal : {SIGUSR1, SIGUSR2, SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, request_worker_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, a child would leave no status
  return TaskRunner(tasks, worker).run();
}

}  // namespace convoy
