#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/os/shell.h"
#include "base/outcome.h"
#include "queues/task_lock.h"

namespace convoy {

/// The file that a failed train leaves in its task's folder, until the runner removes it; see kErrorFileVariable.
constexpr const char* kTaskErrorFile = ".convoy-error";

/// One run of train, for a trial or a part.
struct ClaimedTask {
  TaskLock claim;
  int64_t number = 0;  ///< the trial's or the part's number
  Path run;
  Words arguments;  ///< train's arguments, without -o and --resume
};

/// Work that any number of jobs share through a folder: a sweep, or a run in parts. A job may die at any instant.
class TaskQueue {
 public:
  virtual ~TaskQueue() = default;

  /// The working directory for train.
  virtual Path work_folder() const = 0;

  /// Arguments for which train's --dry-run passes on any host that is fit for the work.
  virtual Words dry_run_arguments() const = 0;

  /// Locks and returns the next task that no job holds. Throws Error if the sweep or run has failed.
  virtual std::optional<ClaimedTask> take() = 0;

  /// For a task whose train exited with status 75: whether it stopped at the pause that its arguments asked for.
  virtual bool has_paused(const ClaimedTask& task) const = 0;

  // Each task from take() ends with one call of complete(), give_back(), fail() or interrupt().
  virtual void complete(const ClaimedTask& task) = 0;
  virtual void give_back(const ClaimedTask& task) = 0;
  virtual void fail(const ClaimedTask& task, const Error& error) = 0;
  /// The task's train was killed, or lost a rank or a node, and may go on from its checkpoint.
  virtual void interrupt(const ClaimedTask& task, const Error& error) { fail(task, error); }

  /// The number of unfinished tasks, as of the last take().
  virtual int64_t tasks_left() const = 0;

  /// Whether finishing the tasks that other jobs hold can make new tasks available, so that an idle job should wait.
  virtual bool has_stages() const = 0;

  /// Forgets the lost and failed attempts at tasks that are still to do.
  virtual void forgive() = 0;

  /// The results so far. The outcome has a failure if the sweep or run has ended in one.
  virtual Outcome results() = 0;
};

/// Open the TaskQueue of a sweep, or of a run in parts. `tools` is the folder of convoy's tools, which get `threads`
/// threads to merge and validate each round.
std::unique_ptr<TaskQueue> open_sweep(const Path& folder);
std::unique_ptr<TaskQueue> open_rounds(const Path& folder, const Path& tools, int threads);

}  // namespace convoy
