#include "comm/launch.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "base/text.h"

namespace convoy {
namespace {

struct LauncherVariables {
  const char* launcher;
  const char* ranks;
  const char* rank;
};

/// The innermost launcher comes first: mpirun inside a Slurm step sets both. A batch script's own shell has
/// SLURM_NTASKS and SLURM_PROCID though nothing was launched, so only a step's count is believed.
constexpr std::array<LauncherVariables, 4> kLaunchers{{
    {"Open MPI's launcher", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"MVAPICH's launcher", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
    {"a PMI launcher, such as MPICH's or Intel MPI's,", "PMI_SIZE", "PMI_RANK"},
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
}};

struct ProcessStatus {
  std::string name;
  pid_t parent = 0;  ///< 0 if there is none, or if the process cannot be seen
};

ProcessStatus process_status(pid_t process) {
  ProcessStatus status;
  std::ifstream file(fmt::format("/proc/{}/status", process));
  for (std::string word; file >> word;) {
    if (word == "Name:") file >> status.name;
    if (word == "PPid:") file >> status.parent;
  }
  return status;
}

/// mpirun starts the ranks of its own host, and a daemon those of each other host.
bool starts_open_mpi_ranks(std::string_view name) {
  constexpr std::array kNames{"mpirun", "mpiexec", "orterun", "orted", "prte"};
  return std::ranges::any_of(kNames, [&](const char* start) { return name.starts_with(start); });
}

int cpu_count_of(pid_t process) {
  std::array<cpu_set_t, 8> mask{};
  return sched_getaffinity(process, sizeof(mask), mask.data()) == 0 ? CPU_COUNT_S(sizeof(mask), mask.data()) : 0;
}

}  // namespace

std::optional<Launch> find_launch(const Environment& environment) {
  for (const LauncherVariables& names : kLaunchers) {
    const std::optional<std::string> ranks = environment(names.ranks);
    if (!ranks) continue;
    return Launch{names.launcher, names.ranks, parse_integer(*ranks).value_or(1),
                  parse_integer(environment(names.rank).value_or("")).value_or(0),
                  &names == &kLaunchers.back() && !environment("PMIX_RANK")};
  }
  return std::nullopt;
}

Error wrong_launcher(const Launch& launch, int seen, std::string_view library) {
  return Error(fmt::format("{} started {} ranks ({}), but MPI sees {}, so they would not work as one job",
                           launch.launcher, launch.ranks, launch.variable, seen),
               fmt::format("use the mpirun of {}, which convoy was built with, or `srun --mpi=pmix`; "
                           "if you meant to run one process, unset {}",
                           library, launch.variable));
}

bool cores_were_chosen(const Environment& environment) {
  constexpr std::array kCoreLists{"OMPI_MCA_hwloc_base_cpu_set", "OMPI_MCA_hwloc_base_cpu_list",
                                  "OMPI_MCA_orte_rankfile", "OMPI_MCA_rmaps_rank_file_path",
                                  "OMPI_MCA_rmaps_base_cpus_per_rank"};
  if (std::ranges::any_of(kCoreLists, [&](const char* name) { return environment(name).has_value(); })) return true;

  std::string mapping = environment("OMPI_MCA_rmaps_base_mapping_policy").value_or("");
  std::ranges::transform(mapping, mapping.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (mapping.find("pe=") != std::string::npos) return true;

  // If mpirun bound nothing, or ran a tool that binds, then the mask is not its doing.
  const std::string command = environment("OMPI_COMMAND").value_or("");
  return environment("OMPI_MCA_hwloc_base_binding_policy").value_or("").starts_with("none") || command == "taskset" ||
         command == "numactl" || command == "hwloc-bind";
}

int cores_before_binding() {
  if (!process_environment("OMPI_COMM_WORLD_SIZE") || cores_were_chosen(process_environment)) return 0;
  // The launcher's own mask has what taskset or a cpuset left to the job. Scripts may stand between it and us.
  constexpr int kMostWrappers = 8;
  pid_t process = getppid();
  for (int wrappers = 0; wrappers <= kMostWrappers && process > 0; ++wrappers) {
    const ProcessStatus status = process_status(process);
    if (starts_open_mpi_ranks(status.name)) return cpu_count_of(process);
    if (cpu_count_of(process) != cpu_count_of(0)) return 0;  // the script chose our cores
    process = status.parent;
  }
  return 0;
}

std::optional<pid_t> own_mpirun() {
  if (!process_environment("OMPI_COMM_WORLD_SIZE")) return std::nullopt;
  for (pid_t process = getppid(); process > 1;) {
    const auto [name, parent] = process_status(process);
    if (name == "mpirun" || name == "mpiexec" || name == "orterun" || name == "prterun") return process;
    if (name == "orted" || name == "prted") break;
    process = parent;
  }
  return std::nullopt;
}

}  // namespace convoy
