#include "comm/launch.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"

namespace convoy {
namespace {

struct LauncherVariables {
  const char* launcher;
  const char* variable;
  const char* rank;
  bool holds_count = true;  ///< whether `variable` holds the number of ranks
};

/// The innermost launcher comes first: mpirun inside a Slurm step sets both. A batch script's own shell has
/// SLURM_NTASKS and SLURM_PROCID though nothing was launched, so only a step's count is believed.
constexpr std::array<LauncherVariables, 5> kLaunchers{{
    {"Open MPI's launcher", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"MVAPICH's launcher", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
    {"MPICH's Hydra, with -pmi-port,", "PMI_PORT", "PMI_ID", false},
    {"a PMI launcher, such as MPICH's or Intel MPI's,", "PMI_SIZE", "PMI_RANK"},
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
}};

}  // namespace

std::optional<Launch> find_launch(const Environment& environment) {
  for (const LauncherVariables& names : kLaunchers) {
    const std::optional<std::string> value = environment(names.variable);
    const std::optional<int64_t> rank = parse_integer(environment(names.rank).value_or(""));
    if (!value) continue;
    if (!names.holds_count) {
      if (rank) return Launch{names.launcher, names.variable, std::nullopt, *rank, true};
      continue;
    }
    const bool is_bare_srun = &names == &kLaunchers.back() && !environment("PMIX_RANK");
    return Launch{names.launcher, names.variable, parse_integer(*value).value_or(1), rank.value_or(0), is_bare_srun};
  }
  return std::nullopt;
}

Error wrong_launcher(const Launch& launch, int seen, std::string_view library) {
  return Error(fmt::format("{} started {} ({}), but MPI sees {}, so they would not work as one job", launch.launcher,
                           launch.ranks ? count_text(*launch.ranks, "rank") : "the ranks", launch.variable, seen),
               fmt::format("use the mpirun of {}, which convoy was built with, or `srun --mpi=pmix`; "
                           "if you meant to run one process, unset {}",
                           library, launch.variable));
}

}  // namespace convoy
