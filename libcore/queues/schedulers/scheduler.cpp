#include "queues/schedulers/scheduler.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.h"
#include "queues/schedulers/dialects.h"

namespace convoy {
namespace {

constexpr const char* kNameSchedulerHint = "name it with --scheduler pbspro, torque, sge or slurm";

/// Three schedulers have a qsub, and Slurm can imitate one.
std::optional<SchedulerKind> owner_of_qsub(const Path& qsub) {
  for (const Path& program : {qsub.parent_path() / "qstat", qsub}) {
    if (!std::filesystem::exists(program)) continue;
    const ProgramResult answer = run_program({program.string(), "--version"});
    if (answer.says("pbs_version")) return SchedulerKind::PbsPro;
    // Grid Engine has no --version, and answers with "SGE 8.1.9" or the like over its usage, or misses its qmaster.
    if (answer.says("GE ") || answer.says("SGE_ROOT") || answer.says("qmaster")) return SchedulerKind::GridEngine;
    if (answer.says("Version: ") || answer.says("version: ")) return SchedulerKind::Torque;
  }
  return std::getenv("SGE_ROOT") != nullptr ? std::optional(SchedulerKind::GridEngine) : std::nullopt;
}

SchedulerKind detect_scheduler() {
  const std::optional<Path> first = find_program({"qsub", "sbatch"});
  if (!first) {
    throw Error("there is no scheduler here: neither sbatch nor qsub is on PATH",
                "run this on a login node of the cluster; to see a script, give --print and --scheduler; sweeps and "
                "--parts also take --scheduler local");
  }
  if (first->filename() == "sbatch") return SchedulerKind::Slurm;
  const std::optional<Path> sbatch = find_program({"sbatch"});
  const bool is_tied = sbatch && sbatch->parent_path() == first->parent_path();
  if (is_tied && std::getenv("SLURM_CONF") != nullptr) return SchedulerKind::Slurm;
  if (is_tied && std::getenv("SGE_ROOT") != nullptr) return SchedulerKind::GridEngine;
  const std::optional<SchedulerKind> owner = owner_of_qsub(*first);
  if (!owner && sbatch) return SchedulerKind::Slurm;
  if (!owner) throw Error(fmt::format("cannot tell which scheduler {} is of", first->string()), kNameSchedulerHint);
  if (!is_tied) return *owner;
  throw Error(fmt::format("cannot tell which scheduler is in use: {} has the commands of both slurm and {}",
                          first->parent_path().string(), kSchedulerNames.name(*owner)),
              kNameSchedulerHint);
}

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(SchedulerKind kind) {
  switch (kind == SchedulerKind::Auto ? detect_scheduler() : kind) {
    case SchedulerKind::PbsPro: return make_pbs_pro();
    case SchedulerKind::Torque: return make_torque();
    case SchedulerKind::GridEngine: return make_grid_engine();
    default: return make_slurm();
  }
}

}  // namespace convoy
