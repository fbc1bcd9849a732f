#include "comm/allocation.h"

#include <algorithm>
#include <limits>
#include <map>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace convoy {
namespace {

std::optional<int> allocated_count(const std::optional<std::string>& text) {
  constexpr int64_t kLargestCount = 1'000'000;
  const int64_t count = parse_integer(text.value_or("")).value_or(0);
  return count >= 1 && count <= kLargestCount ? std::optional(static_cast<int>(count)) : std::nullopt;
}

/// PBS repeats a host's name for each of its slots. Grid Engine has "HOST SLOTS QUEUE ..." for each queue on a host.
std::map<std::string, int64_t> slots_by_host(const Path& node_file) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(node_file, unreadable)) return {};
  std::istringstream lines;
  try {
    lines.str(read_text_file(node_file));
  } catch (const Error&) {
    return {};
  }
  std::map<std::string, int64_t> slots;
  for (std::string line; std::getline(lines, line);) {
    std::string host;
    std::string count;
    std::istringstream(line) >> host >> count;
    if (!host.empty()) slots[host] += allocated_count(count).value_or(1);
  }
  return slots;
}

std::optional<Allocation> from_node_file(const Environment& environment, const char* scheduler, const char* variable) {
  const std::map<std::string, int64_t> slots = slots_by_host(environment(variable).value_or(""));
  if (slots.empty()) return std::nullopt;
  int64_t fewest = std::numeric_limits<int>::max();
  for (const auto& [host, count] : slots) fewest = std::min(fewest, count);
  return Allocation{scheduler, variable, static_cast<int>(slots.size()), static_cast<int>(fewest), ""};
}

}  // namespace

std::optional<Allocation> find_allocation(const Environment& environment) {
  // Slurm comes first, since its PBS wrappers set PBS_NODEFILE too.
  if (const std::optional<int> nodes = allocated_count(environment("SLURM_JOB_NUM_NODES"))) {
    return Allocation{"Slurm", "SLURM_JOB_NUM_NODES", *nodes, allocated_count(environment("SLURM_CPUS_ON_NODE")), ""};
  }
  if (std::optional<Allocation> pbs = from_node_file(environment, "PBS", "PBS_NODEFILE")) {
    // Torque lists a host once for each core. PBS Pro lists it once for each rank, and gives the cores in NCPUS.
    pbs->cores_per_node = std::max(pbs->cores_per_node, allocated_count(environment("NCPUS")));
    pbs->mpirun_flags = R"(--hostfile "$PBS_NODEFILE" )";  // Open MPI is often built without support for PBS
    return pbs;
  }
  return from_node_file(environment, "Grid Engine", "PE_HOSTFILE");
}

}  // namespace convoy
