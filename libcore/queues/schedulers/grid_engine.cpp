#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <sstream>

#include "base/shape.h"
#include "base/text.h"
#include "queues/schedulers/dialects.h"

namespace convoy {
namespace {

// -notify gives the same signal for qdel as for a requeue. A job's state has d after qdel, and R after a requeue.
constexpr const char* kGridEngineFunctions = R"sh(
meaning_of() {
  local states
  states=$(timeout 10 qstat | awk -v id="$job_id" '$1 == id { printf $5 }')
  if [[ $states == *R* && $states != *d* ]]; then echo requeued; else echo cancelled; fi
}

was_cancelled() { false; }
)sh";

/// Whether a request for `gpu` is multiplied by the job's slots. It is unless the site's complex says JOB or HOST.
bool counts_gpus_by_slot() {
  if (!find_program({"qconf"})) return true;
  const std::string complexes = run_program({"qconf", "-sc"}).output;
  for (const std::string_view line : split(complexes, '\n')) {
    std::istringstream stream{std::string(line)};
    const Words fields{std::istream_iterator<std::string>(stream), {}};
    // name, shortcut, type, relop, requestable, consumable
    if (fields.size() > 5 && (fields[0] == "gpu" || fields[1] == "gpu")) return fields[5] == "YES";
  }
  return true;
}

/// A slot's share is rounded down, or a node's slots would ask for more GPUs than it has.
double gpu_request(const Resources& resources) {
  if (resources.cores_per_node() == 1 || !counts_gpus_by_slot()) return resources.gpus;
  return std::floor(1e6 * resources.gpus / static_cast<double>(resources.cores_per_node())) / 1e6;
}

class GridEngine final : public Scheduler {
 public:
  Facts facts() const override {
    return {SchedulerKind::GridEngine, "Grid Engine", "#$", "JOB_ID", "SGE_TASK_ID", "qdel", false, "-notify"};
  }

  std::vector<std::string> directives(const std::string& job_name, const Resources& resources) const override {
    std::vector<std::string> lines{fmt::format("-N {}", job_name), "-S /bin/bash", "-j y", "-r y",
                                   fmt::format("-l h_rt={}", resources.walltime_text())};
    // A slot is a core.
    const int64_t slots = resources.ranks() * resources.cpus;
    const std::string& chosen = resources.parallel_environment;
    if (slots > 1 || !chosen.empty()) lines.push_back(fmt::format("-pe {} {}", chosen.empty() ? "mpi" : chosen, slots));
    if (resources.gpus > 0) lines.push_back(fmt::format("-l gpu={}", gpu_request(resources)));
    // Not h_vmem, which limits address space.
    if (resources.memory)
      lines.push_back(
          fmt::format("-l mem_free={}M", ceil_div(resources.memory_mebibytes(), resources.cores_per_node())));
    if (!resources.queue.empty()) lines.push_back(fmt::format("-q {}", resources.queue));
    if (!resources.account.empty()) lines.push_back(fmt::format("-A {}", resources.account));
    return lines;
  }

  std::string job_functions() const override { return kGridEngineFunctions; }

  /// The parallel environment spreads the slots as it likes, so a rank goes to the host of its first slot.
  std::string mpirun_placement(const Resources& resources) const override {
    return fmt::format(
        R"sh(--host "$(awk '{{ while ($2-- > 0) if (slot++ % {} == 0) print $1 }}' "$PE_HOSTFILE" | paste -sd,)")sh",
        resources.cpus);
  }

  Words submit_command(const std::optional<Path>& log_folder) const override {
    return {"qsub", "-terse", "-o", log_folder ? (*log_folder / "$JOB_ID.log").string() : "/dev/null"};
  }

  Words after_flags(const std::string& job) const override { return {"-hold_jid", job}; }

  Words array_flags(int tasks) const override { return {"-t", fmt::format("1-{}", tasks)}; }

  Words variable_flags(const std::string& variable) const override { return {"-v", variable}; }

  Words status_command(const std::string& job) const override { return {"qstat", "-j", job}; }

  JobState read_state(const ProgramResult& status) const override {
    if (status.status != 0) return status.says("do not exist") ? JobState::Gone : JobState::Unknown;
    return status.says("\nerror reason") ? JobState::Broken : JobState::Present;
  }
};

}  // namespace

std::unique_ptr<Scheduler> make_grid_engine() { return std::make_unique<GridEngine>(); }

}  // namespace convoy
