#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "queues/subprocess.h"

namespace convoy {

/// What one job asks of a scheduler.
struct Resources {
  int nodes = 1;
  int ranks_per_node = 1;
  int cpus = 1;                   ///< for each rank
  int gpus = 0;                   ///< for each node
  std::optional<int64_t> memory;  ///< bytes for each node
  int64_t walltime = 3600;        ///< seconds
  std::string queue;
  std::string account;
  std::string parallel_environment;     ///< --pe, for Grid Engine only
  std::vector<std::string> directives;  ///< the user's --directive lines

  int64_t ranks() const { return int64_t{nodes} * ranks_per_node; }
  int64_t cores_per_node() const { return int64_t{ranks_per_node} * cpus; }
  int64_t memory_mebibytes() const;

  /// "HH:MM:SS"
  std::string walltime_text() const;
};

/// Parses --walltime into whole seconds. Throws a usage Error if it is malformed, too short or too long.
int64_t parse_walltime(const std::string& text);

/// Throws a usage Error if a name or a directive could break out of its line or its option in the job script.
void check_resources(const Resources& resources);

enum class SchedulerKind : uint8_t { Auto, PbsPro, Torque, GridEngine, Slurm, Local };
constexpr EnumNames<SchedulerKind, 6> kSchedulerNames{{"auto", "pbspro", "torque", "sge", "slurm", "local"}};

enum class JobState : uint8_t {
  Present,  ///< waiting, running or ending
  Gone,
  Cancelled,  ///< gone, and the scheduler says that a user cancelled it
  Broken,     ///< the scheduler keeps it, but will not start it
  Unknown,    ///< the scheduler did not answer
};

inline bool has_left_queue(JobState state) { return state == JobState::Gone || state == JobState::Cancelled; }

/// The dialect of one batch system. It builds commands and script text and parses their output, but queues nothing.
class Scheduler {
 public:
  struct Facts {
    SchedulerKind kind;
    std::string title;
    std::string directive_prefix;
    std::string job_id_variable;
    std::string task_variable;  ///< holds a job's index in its array
    std::string cancel_program;
    bool passes_environment = false;  ///< whether a job gets the submitter's variables
    std::string warning_directive;    ///< requests a signal before the kill, where none is sent by default
  };

  virtual ~Scheduler() = default;

  virtual Facts facts() const = 0;

  /// The directives that request `resources`, without their prefix and without the user's --directive lines.
  virtual std::vector<std::string> directives(const std::string& job_name, const Resources& resources) const = 0;

  /// The environment variables that would override the script's directives, or hide a job from the scheduler's
  /// commands.
  virtual Words interfering_variables(const Resources& /*resources*/) const { return {}; }

  /// Shell text that defines two functions for a job of a chain. `meaning_of SIGNAL` prints the event that the signal
  /// stands for: cancelled, requeued, preempted, or died if unknown. `was_cancelled ID` is for a job that has ended.
  virtual std::string job_functions() const {
    return "\nmeaning_of() { echo cancelled; }\nwas_cancelled() { false; }\n";
  }

  /// Shell text: the flags with which Open MPI's mpirun puts each rank on its node.
  virtual std::string mpirun_placement(const Resources& resources) const = 0;

  /// The command that queues a script and prints the job's id. The caller appends flags and the script. The scheduler's
  /// own messages about the job go to `log_folder`, which must pass is_plain_word(), or else are discarded.
  virtual Words submit_command(const std::optional<Path>& log_folder) const = 0;

  /// Flags for submit_command() that start the job once `job` has ended, in any way.
  virtual Words after_flags(const std::string& job) const = 0;

  /// Flags for submit_command() that make an array with tasks 1 to `tasks`, which must be at least two.
  virtual Words array_flags(int tasks) const = 0;

  /// Flags for submit_command() that set the job's environment variables, given as "NAME=VALUE,NAME=VALUE".
  virtual Words variable_flags(const std::string& variable) const = 0;

  virtual Words status_command(const std::string& job) const = 0;
  virtual JobState read_state(const ProgramResult& status) const = 0;

  virtual Words cancel_command(const std::string& job) const { return {facts().cancel_program, job}; }
};

/// `kind` must not be Local. Auto picks the scheduler whose commands are on PATH, and throws Error if there is none or
/// it cannot tell which.
std::unique_ptr<Scheduler> make_scheduler(SchedulerKind kind);

}  // namespace convoy
