#include <fmt/format.h>

#include "base/text.h"
#include "queues/schedulers/dialects.h"

namespace convoy {
namespace {

/// What PBS Pro and Torque have kept in common.
class Pbs : public Scheduler {
 public:
  std::vector<std::string> directives(const std::string& job_name, const Resources& resources) const override {
    std::vector<std::string> lines{fmt::format("-N {}", job_name), "-S /bin/bash", "-j oe", "-r y",
                                   fmt::format("-l walltime={}", resources.walltime_text())};
    for (const std::string& request : node_requests(resources)) lines.push_back(fmt::format("-l {}", request));
    if (!resources.queue.empty()) lines.push_back(fmt::format("-q {}", resources.queue));
    if (!resources.account.empty()) lines.push_back(fmt::format("-A {}", resources.account));
    return lines;
  }

  /// Open MPI is often built without support for PBS. Torque's file has a line for each core, not for each rank.
  std::string mpirun_placement(const Resources& /*resources*/) const override {
    return R"(--hostfile "$PBS_NODEFILE" --map-by node --rank-by slot)";
  }

  Words submit_command(const std::optional<Path>& log_folder) const override {
    return {"qsub", "-o", log_folder ? (*log_folder / "").string() : "/dev/null"};
  }

  Words after_flags(const std::string& job) const override { return {"-W", fmt::format("depend=afterany:{}", job)}; }

  Words variable_flags(const std::string& variable) const override { return {"-v", variable}; }

  JobState read_state(const ProgramResult& status) const override {
    for (const char* end : {"Unknown Job Id", "Unknown Array ID", "unable to find array", "Job has finished"}) {
      if (status.says(end)) return JobState::Gone;
    }
    if (status.status != 0) return JobState::Unknown;
    // An array has a state for each task.
    for (const std::string_view line : split(status.output, '\n')) {
      const std::string_view field = trim(line);
      if (field.starts_with("job_state = ") && !field.ends_with('C') && !field.ends_with('F')) return JobState::Present;
    }
    return JobState::Gone;
  }

 private:
  virtual std::vector<std::string> node_requests(const Resources& resources) const = 0;
};

class PbsPro final : public Pbs {
 public:
  Facts facts() const override {
    return {SchedulerKind::PbsPro, "PBS Pro", "#PBS", "PBS_JOBID", "PBS_ARRAY_INDEX", "qdel"};
  }

  Words array_flags(int tasks) const override { return {"-J", fmt::format("1-{}", tasks)}; }

  Words status_command(const std::string& job) const override { return {"qstat", "-f", job}; }

 private:
  std::vector<std::string> node_requests(const Resources& resources) const override {
    std::string chunks = fmt::format("select={}:ncpus={}:mpiprocs={}:ompthreads={}", resources.nodes,
                                     resources.cores_per_node(), resources.ranks_per_node, resources.cpus);
    if (resources.gpus > 0) chunks += fmt::format(":ngpus={}", resources.gpus);
    if (resources.memory) chunks += fmt::format(":mem={}mb", resources.memory_mebibytes());
    if (resources.nodes == 1) return {chunks};
    return {chunks, "place=scatter"};
  }
};

class Torque final : public Pbs {
 public:
  Facts facts() const override { return {SchedulerKind::Torque, "Torque", "#PBS", "PBS_JOBID", "PBS_ARRAYID", "qdel"}; }

  Words array_flags(int tasks) const override { return {"-t", fmt::format("1-{}", tasks)}; }

  /// Without -t, the server answers for an array with every job that it has.
  Words status_command(const std::string& job) const override { return {"qstat", "-f", "-t", job}; }

 private:
  std::vector<std::string> node_requests(const Resources& resources) const override {
    std::string nodes = fmt::format("nodes={}:ppn={}", resources.nodes, resources.cores_per_node());
    if (resources.gpus > 0) nodes += fmt::format(":gpus={}", resources.gpus);
    if (!resources.memory) return {nodes};
    // Torque's mem is for the whole job. pmem would limit a rank of many threads to one core's share.
    return {nodes, fmt::format("mem={}mb", resources.nodes * resources.memory_mebibytes())};
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_pbs_pro() { return std::make_unique<PbsPro>(); }
std::unique_ptr<Scheduler> make_torque() { return std::make_unique<Torque>(); }

}  // namespace convoy
