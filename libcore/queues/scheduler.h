#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "queues/resources.h"
#include "queues/subprocess.h"

namespace convoy {

enum class SchedulerKind : uint8_t { Auto, PbsPro, Torque, GridEngine, Slurm, Local };
constexpr EnumNames<SchedulerKind, 6> kSchedulerNames{{"auto", "pbspro", "torque", "sge", "slurm", "local"}};

enum class JobState : uint8_t {
  Present,  ///< waiting, running or ending
  Gone,
  Cancelled,  ///< gone, and the scheduler says that a user wanted it so
  Broken,     ///< the scheduler keeps it, but will not start it
  Unknown,    ///< the scheduler did not answer
};

inline bool has_left_queue(JobState state) { return state == JobState::Gone || state == JobState::Cancelled; }

/// How one batch system is spoken to. It makes and reads texts, and queues nothing.
class Scheduler {
 public:
  struct Facts {
    SchedulerKind kind;
    std::string title;
    std::string directive_prefix;
    std::string job_id_variable;
    std::string task_variable;  ///< of a job in an array
    std::string cancel_program;
    bool passes_environment = false;  ///< whether a job gets the submitter's variables
    std::string warning_directive;    ///< asks for a signal before the kill, where none comes unasked
  };

  virtual ~Scheduler() = default;

  virtual Facts facts() const = 0;

  /// Without their prefix, and without the user's own.
  virtual std::vector<std::string> directives(const std::string& job_name, const Resources& resources) const = 0;

  /// Variables of the user's that would override those directives or the user's own, or hide a job from its commands.
  virtual Words interfering_variables(const Resources& /*resources*/) const { return {}; }

  /// Shell text that defines two functions for a job of a chain. `meaning_of SIGNAL` prints the event that the signal
  /// stands for: cancelled, requeued, preempted, or died if unknown. `was_cancelled ID` is for a job that has ended.
  virtual std::string job_functions() const {
    return "\nmeaning_of() { echo cancelled; }\nwas_cancelled() { false; }\n";
  }

  /// Shell text: the flags with which Open MPI's mpirun puts each rank on its node.
  virtual std::string mpirun_placement(const Resources& resources) const = 0;

  /// It prints the id of the script that follows it. The scheduler's own messages about the job go to `log_folder`,
  /// which must be a plain word, or nowhere.
  virtual Words submit_command(const std::optional<Path>& log_folder) const = 0;

  /// For that command: start once `job` has ended, in any way.
  virtual Words after_flags(const std::string& job) const = 0;

  /// For that command: an array of tasks from 1 to `tasks`, which are at least two.
  virtual Words array_flags(int tasks) const = 0;

  /// For that command: give the job variables, as "NAME=VALUE,NAME=VALUE".
  virtual Words variable_flags(const std::string& variable) const = 0;

  virtual Words status_command(const std::string& job) const = 0;
  virtual JobState read_state(const ProgramResult& status) const = 0;

  virtual Words cancel_command(const std::string& job) const { return {facts().cancel_program, job}; }
};

/// Not for Local. For Auto, the one whose commands are on PATH. Throws Error if there is none, or no telling which.
std::unique_ptr<Scheduler> make_scheduler(SchedulerKind kind);

}  // namespace convoy
