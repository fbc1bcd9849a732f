#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/os/shell.h"
#include "base/outcome.h"
#include "queues/task_lock.h"

namespace convoy {

/// In a task's folder for an instant, when train has failed; see kErrorFileVariable.
constexpr const char* kTaskErrorFile = ".convoy-error";

/// One run of train, for a trial or a part.
struct Task {
  TaskLock claim;
  int64_t number = 0;  ///< of the trial or the part
  Path run;
  Words arguments;  ///< without -o and --resume
};

/// Work that any number of jobs share through a folder: a sweep, or a run in parts. A job may die at any instant.
class TaskQueue {
 public:
  virtual ~TaskQueue() = default;

  /// Where train is to run.
  virtual Path work_folder() const = 0;

  /// Arguments for which train's --dry-run passes on any host that is fit for the work.
  virtual Words sound_arguments() const = 0;

  /// The next task that no job holds. Throws Error if the campaign has failed.
  virtual std::optional<Task> take() = 0;

  /// Whether a task that train has left with status 75 stopped where its arguments said.
  virtual bool has_paused(const Task& task) const = 0;

  // One of these four follows each task.
  virtual void complete(const Task& task) = 0;
  virtual void give_back(const Task& task) = 0;
  virtual void fail(const Task& task, const Error& error) = 0;
  /// The task's train was killed, or lost a rank or a node, and may go on from its checkpoint.
  virtual void interrupt(const Task& task, const Error& error) { fail(task, error); }

  /// As of the last take().
  virtual int64_t tasks_left() const = 0;

  /// Whether tasks that are held now can make way for new ones, so that an idle job should stay.
  virtual bool has_stages() const = 0;

  /// Forgets the lost and failed attempts at tasks that are still to do.
  virtual void forgive() = 0;

  /// With a failure, if the campaign has ended in one.
  virtual Outcome results() = 0;
};

/// `tools` is the folder of convoy's tools, which get `threads` for what the campaign does between tasks.
std::unique_ptr<TaskQueue> open_sweep(const Path& folder);
std::unique_ptr<TaskQueue> open_rounds(const Path& folder, const Path& tools, int threads);

}  // namespace convoy
