#pragma once

#include <optional>
#include <string>

#include "queues/task_queue.h"

namespace convoy {

/// How one process works on a campaign.
struct WorkerOptions {
  Path tools;
  int parallel = 1;  ///< tasks at once
  int threads = 1;   ///< of each, unless its arguments say otherwise
  std::optional<double> time_limit;
  Words launcher;     ///< what each train is started by, if anything
  Words extra;        ///< for train, after a task's arguments
  bool stays = true;  ///< whether it waits for the tasks of other jobs, even if none can follow
};

/// Ends a shift whose launcher has lost a node. Another job, on other nodes, can go on.
class RanksLost : public Error {
 public:
  static constexpr int kStatus = 69;  ///< EX_UNAVAILABLE, which the job script counts as a death

  explicit RanksLost(const Error& error) : Error(error) {}
};

/// Takes tasks until there are none. Returns false if a signal or the time limit ends it first; its tasks then save a
/// checkpoint and are given back. It takes over SIGUSR1, SIGUSR2, SIGINT, SIGTERM and SIGHUP.
bool run_worker(TaskQueue& tasks, const WorkerOptions& worker);

}  // namespace convoy
