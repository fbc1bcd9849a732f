#include <fmt/format.h>

#include "base/text.h"
#include "jobs/schedulers/dialects.h"

namespace convoy {
namespace {

class Slurm final : public Scheduler {
 public:
  Facts facts() const override {
    return {SchedulerKind::Slurm, "Slurm", "#SBATCH", "SLURM_JOB_ID", "SLURM_ARRAY_TASK_ID", "scancel", true};
  }

  std::vector<std::string> directives(const std::string& job_name, const Resources& resources) const override {
    std::vector<std::string> lines{fmt::format("--job-name={}", job_name), fmt::format("--nodes={}", resources.nodes),
                                   fmt::format("--ntasks-per-node={}", resources.ranks_per_node),
                                   fmt::format("--cpus-per-task={}", resources.cpus),
                                   fmt::format("--time={}", resources.walltime_text())};
    if (resources.gpus > 0) lines.push_back(fmt::format("--gres=gpu:{}", resources.gpus));
    if (resources.memory) lines.push_back(fmt::format("--mem={}M", resources.memory_mebibytes()));
    if (!resources.queue.empty()) lines.push_back(fmt::format("--partition={}", resources.queue));
    if (!resources.account.empty()) lines.push_back(fmt::format("--account={}", resources.account));
    return lines;
  }

  std::string mpirun_placement(const Resources& resources) const override {
    return fmt::format("--map-by ppr:{}:node", resources.ranks_per_node);
  }

  Words submit_command(const std::optional<Path>& log_folder) const override {
    return {"sbatch", "--parsable", "--open-mode=append",
            fmt::format("--output={}", log_folder ? (*log_folder / "%j.log").string() : "/dev/null")};
  }

  Words after_flags(const std::string& job) const override { return {fmt::format("--dependency=afterany:{}", job)}; }

  Words array_flags(int tasks) const override { return {fmt::format("--array=1-{}", tasks)}; }

  Words variable_flags(const std::string& variable) const override {
    return {fmt::format("--export=ALL,{}", variable)};
  }

  Words status_command(const std::string& job) const override {
    return {"squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job};
  }

  JobState read_state(const ProgramResult& status) const override {
    if (status.status != 0) return status.says("Invalid job id") ? JobState::Gone : JobState::Unknown;
    constexpr std::string_view kEnds =
        " BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT ";
    for (const std::string_view line : split(status.output, '\n')) {
      if (!trim(line).empty() && kEnds.find(fmt::format(" {} ", trim(line))) == std::string_view::npos)
        return JobState::Present;
    }
    return JobState::Gone;
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_slurm() { return std::make_unique<Slurm>(); }

}  // namespace convoy
