#include <fmt/format.h>

#include <array>
#include <cctype>

#include "base/text.h"
#include "queues/job_folder.h"
#include "queues/schedulers/dialects.h"

namespace convoy {
namespace {

// While a job is being ended its state is COMPLETING, whatever the cause, so other fields must tell.
constexpr const char* kSlurmFunctions = R"sh(
restarts=${SLURM_RESTART_COUNT:-0}
unset SLURM_RESTART_COUNT

# A job that was given a choice of clusters keeps its chain on the one that it got.
if grep -qs ';' "$job_dir/ids"; then export SBATCH_CLUSTERS=$SLURM_CLUSTER_NAME SLURM_CLUSTERS=$SLURM_CLUSTER_NAME; fi

# ask_slurm ID FIELDS
ask_slurm() (
  set -o pipefail
  timeout 10 squeue --noheader --all --states=all --jobs "$1" --Format="JobID:30,$2" |
    awk -v id="$1" '$1 == id { $1 = ""; print }'
)

meaning_of() {
  local answer state count preempted reason
  # Without an answer the chain goes on, and the successor asks again whether this job was cancelled.
  answer=$(ask_slurm "$job_id" State,RestartCnt,PreemptTime:30,Reason) || [[ $1 != TERM ]] || { echo died && return; }
  read -r state count preempted reason <<<"$answer"
  if ((${count:-0} > restarts)); then
    echo requeued
  elif [[ $preempted == *[0-9]* || $reason =~ TimeLimit|NodeDown || $1$state == TERMRUNNING ]]; then
    echo preempted
  else
    echo cancelled
  fi
}

# squeue forgets a job minutes after its end. sacct does not, where the site keeps accounts.
was_cancelled() {
  local state
  state=$(ask_slurm "$1" State 2>/dev/null)
  [[ ${state:-$(timeout 10 sacct --noheader --allocations --format=State --jobs "$1" 2>/dev/null)} == *CANCELLED* ]]
}
)sh";

/// sbatch(1)'s input variables override a script's directives. Most are named after their option.
Words variables_over(std::string_view option) {
  struct Irregular {
    std::string_view options;
    Words variables;
  };
  static const std::array<Irregular, 11> kIrregular{{
      {" -A ", {"SBATCH_ACCOUNT"}},
      {" -C ", {"SBATCH_CONSTRAINT"}},
      {" -J ", {"SBATCH_JOB_NAME"}},
      {" -m ", {"SBATCH_DISTRIBUTION"}},
      {" -p ", {"SBATCH_PARTITION"}},
      {" -q ", {"SBATCH_QOS"}},
      {" -t --time ", {"SBATCH_TIMELIMIT"}},
      {" -M --clusters ", {"SBATCH_CLUSTERS"}},
      {" --requeue --no-requeue ", {"SBATCH_REQUEUE", "SBATCH_NO_REQUEUE"}},
      {" --mem --mem-per-cpu --mem-per-gpu ", {"SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"}},
      {" --gres -G --gpus --gpus-per-node --gpus-per-task ",
       {"SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK"}},
  }};
  for (const auto& [options, variables] : kIrregular) {
    if (options.find(fmt::format(" {} ", option)) != std::string_view::npos) return variables;
  }
  if (!option.starts_with("--")) return {};
  std::string name = "SBATCH_";
  for (const unsigned char letter : option.substr(2))
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  return {name};
}

/// `command`, with the flag for the cluster of an id such as "42;north".
Words on_cluster_of(const std::string& job, Words command) {
  if (const size_t mark = job.find(';'); mark != std::string::npos)
    command.push_back(fmt::format("--clusters={}", job.substr(mark + 1)));
  return command;
}

class Slurm final : public Scheduler {
 public:
  Facts facts() const override {
    return {SchedulerKind::Slurm, "Slurm", "#SBATCH", "SLURM_JOB_ID", "SLURM_ARRAY_TASK_ID", "scancel", true};
  }

  std::vector<std::string> directives(const std::string& job_name, const Resources& resources) const override {
    std::vector<std::string> lines{fmt::format("--job-name={}", job_name),
                                   fmt::format("--nodes={}", resources.nodes),
                                   fmt::format("--ntasks-per-node={}", resources.ranks_per_node),
                                   fmt::format("--cpus-per-task={}", resources.cpus),
                                   fmt::format("--time={}", resources.walltime_text()),
                                   "--requeue"};
    if (resources.gpus > 0) lines.push_back(fmt::format("--gres=gpu:{}", resources.gpus));
    if (resources.memory) lines.push_back(fmt::format("--mem={}M", resources.memory_mebibytes()));
    if (!resources.queue.empty()) lines.push_back(fmt::format("--partition={}", resources.queue));
    if (!resources.account.empty()) lines.push_back(fmt::format("--account={}", resources.account));
    return lines;
  }

  Words interfering_variables(const Resources& resources) const override {
    Words names{"SBATCH_ARRAY_INX", "SBATCH_ERROR", "SBATCH_EXPORT", "SBATCH_WAIT", "SCANCEL_INTERACTIVE"};
    for (const char* filter : {"ACCOUNT", "FORMAT", "FORMAT2", "LICENSES", "NAMES", "PARTITION", "QOS", "USERS"})
      names.push_back(fmt::format("SQUEUE_{}", filter));
    for (const char* filter : {"ACCOUNT", "BATCH", "FULL", "NAME", "PARTITION", "QOS", "STATE", "USER", "WCKEY"})
      names.push_back(fmt::format("SCANCEL_{}", filter));
    std::vector<std::string> lines = directives("", resources);
    append_words(lines, resources.directives);
    for (const std::string& line : lines) {
      for (const std::string_view word : split(line, ' '))
        append_words(names, variables_over(word.substr(0, word.starts_with("--") ? word.find('=') : 2)));
    }
    return names;
  }

  std::string job_functions() const override { return kSlurmFunctions; }

  std::string mpirun_placement(const Resources& resources) const override {
    return fmt::format("--map-by ppr:{}:node", resources.ranks_per_node);
  }

  Words submit_command(const std::optional<Path>& log_folder) const override {
    return {"sbatch", "--parsable", "--open-mode=append",
            fmt::format("--output={}", log_folder ? (*log_folder / "%j.log").string() : "/dev/null")};
  }

  Words after_flags(const std::string& job) const override {
    return on_cluster_of(job, {fmt::format("--dependency=afterany:{}", without_cluster(job))});
  }

  Words array_flags(int tasks) const override { return {fmt::format("--array=1-{}", tasks)}; }

  Words variable_flags(const std::string& variable) const override {
    return {fmt::format("--export=ALL,{}", variable)};
  }

  Words status_command(const std::string& job) const override {
    return on_cluster_of(
        job, {"squeue", "--noheader", "--all", "--states=all", "--format=%T", "--jobs", without_cluster(job)});
  }

  JobState read_state(const ProgramResult& status) const override {
    if (status.status != 0) return status.says("Invalid job id") ? JobState::Gone : JobState::Unknown;
    constexpr std::string_view kEnds =
        " BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT ";
    for (const std::string_view line : split(status.output, '\n')) {
      if (line.starts_with("CLUSTER: ")) continue;
      if (!trim(line).empty() && kEnds.find(fmt::format(" {} ", trim(line))) == std::string_view::npos)
        return JobState::Present;
    }
    return status.says("CANCELLED") ? JobState::Cancelled : JobState::Gone;
  }

  Words cancel_command(const std::string& job) const override {
    Words command = on_cluster_of(job, {"scancel"});
    command.push_back(without_cluster(job));
    return command;
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_slurm() { return std::make_unique<Slurm>(); }

}  // namespace convoy
