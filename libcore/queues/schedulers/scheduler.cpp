#include "queues/schedulers/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/error.h"
#include "base/shape.h"
#include "base/text.h"
#include "queues/schedulers/dialects.h"

namespace convoy {
namespace {

void check_site_name(const char* option, const std::string& name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_.-+@,:/*").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(name, is_allowed) && !name.starts_with('-')) return;
  throw usage_error(fmt::format("{} {} is not a name", option, in_quotes(name)),
                    "a name has letters, digits and _.-+@,:/* and starts with no dash; --directive takes any other");
}

void check_directive(const std::string& text) {
  const std::string given = fmt::format("--directive {}", in_quotes(text));
  // PBS joins the next line to one that ends with a backslash.
  if (printable(text) != text || text.find_first_of("\n\r") != std::string::npos || trim(text).ends_with('\\'))
    throw usage_error(given + " is not one line of text", "give --directive once for each line");
  if (!trim(text).starts_with('-')) {
    throw usage_error(given + " does not start with an option",
                      "give what follows #SBATCH, #PBS or #$, as in --directive='-m ae'");
  }
}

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

int64_t Resources::memory_mebibytes() const { return ceil_div(memory.value(), 1 << 20); }

std::string Resources::walltime_text() const {
  return fmt::format("{:02}:{:02}:{:02}", walltime / 3600, walltime / 60 % 60, walltime % 60);
}

int64_t parse_walltime(const std::string& text) {
  constexpr double kShortest = 3;
  constexpr double kLongest = 365 * 24 * 3600;
  const double seconds = parse_duration(text, "--walltime");
  if (seconds >= kShortest && seconds <= kLongest) return static_cast<int64_t>(seconds);
  throw usage_error(fmt::format("--walltime {} is too {}", in_quotes(text), seconds < kShortest ? "short" : "long"),
                    "give from 3s to 8760h, which is a year");
}

void check_resources(const Resources& resources) {
  check_site_name("--queue", resources.queue);
  check_site_name("--account", resources.account);
  check_site_name("--pe", resources.parallel_environment);
  for (const std::string& text : resources.directives) check_directive(text);
}

std::unique_ptr<Scheduler> make_scheduler(SchedulerKind kind) {
  switch (kind == SchedulerKind::Auto ? detect_scheduler() : kind) {
    case SchedulerKind::PbsPro: return make_pbs_pro();
    case SchedulerKind::Torque: return make_torque();
    case SchedulerKind::GridEngine: return make_grid_engine();
    default: return make_slurm();
  }
}

}  // namespace convoy
