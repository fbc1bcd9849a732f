#pragma once

#include <optional>

#include "queues/task_queue.h"

namespace convoy {

/// How one process runs the tasks of a TaskQueue.
struct WorkerOptions {
  Path tools;
  int parallel = 1;  ///< tasks at once
  int threads = 1;   ///< for each task, unless its arguments say otherwise
  std::optional<double> time_limit;
  Words launcher;     ///< the command that starts each train, such as mpirun; may be empty
  Words extra;        ///< more arguments for train, after the task's own
  bool stays = true;  ///< wait for other jobs' tasks, even if no new task can follow them
};

/// Thrown by run_worker() when its launcher has lost a node. Another job, on other nodes, can go on with the work.
class RanksLost : public Error {
 public:
  static constexpr int kStatus = 69;  ///< EX_UNAVAILABLE, which the job script counts as a death

  explicit RanksLost(const Error& error) : Error(error) {}
};

/// Runs tasks until none is left. Returns false if a signal or the time limit stops it first; the running tasks then
/// save a checkpoint and are given back. It installs handlers for SIGUSR1, SIGUSR2, SIGINT, SIGTERM and SIGHUP.
bool run_worker(TaskQueue& tasks, const WorkerOptions& worker);

}  // namespace convoy
