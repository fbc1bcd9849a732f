#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"

namespace convoy {

constexpr const char* kJobsFolder = "jobs";  // the subfolder of a run or a sweep that holds its submissions
constexpr const char* kJobScriptFile = "job.sh";
constexpr const char* kJobIdsFile = "ids";
constexpr const char* kJobHistoryFile = "history";
constexpr const char* kStandbyFile = "standby";

/// Slurm's id of a job on a chosen cluster is "42;north". The job itself, its log and the user know it as "42".
inline std::string without_cluster(const std::string& job) { return job.substr(0, job.find(';')); }

/// A line that a job has added to the history. convoy-submit(1) lists the events.
struct JobEvent {
  int64_t number = 0;  ///< the job's place in its chain, from 1
  std::string job;
  std::string name;
  int64_t value = 0;
};

/// The folder with the script, the logs and the records of one submission. Jobs and the login node share it. The job
/// ids and the history are separate files, so that no two hosts append to one file at once.
class JobFolder {
 public:
  explicit JobFolder(Path path) : path_(std::move(path)), script_(path_ / kJobScriptFile) {}

  /// Submissions are numbered folders in `parent`. Neither latest_in() nor next_in() creates a folder.
  static std::optional<JobFolder> latest_in(const Path& parent);
  static JobFolder next_in(const Path& parent);

  const Path& path() const { return path_; }
  const Path& script() const { return script_; }
  Path log_of(const std::string& job) const { return path_ / (without_cluster(job) + ".log"); }

  /// Each task of an array begins a chain, which has a folder inside the submission's.
  JobFolder of_task(int task) const;
  int task() const { return task_; }  ///< from 1, or 0 if this is not a task's folder

  /// The folders of the submission's chains: one for each task of an array, or else this folder itself.
  std::vector<JobFolder> chains() const;

  /// The folder's path, if it is safe to pass to a scheduler. Each scheduler treats %, $, commas and colons
  /// differently.
  std::optional<Path> for_scheduler() const;

  /// The ids of the jobs that have been queued, in order.
  std::vector<std::string> ids() const;
  void add_id(const std::string& job) const;

  /// ids(), followed by the standby job, which waits to take over if the last job dies.
  std::vector<std::string> ids_with_standby() const;

  std::optional<JobEvent> last_event() const;

 private:
  Path path_;
  Path script_;
  int task_ = 0;
};

}  // namespace convoy
