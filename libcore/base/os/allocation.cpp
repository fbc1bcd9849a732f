#include "base/os/allocation.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/io/file.h"
#include "base/os/machine.h"
#include "base/text.h"

namespace convoy {
namespace {

std::optional<int> allocated_count(const std::optional<std::string>& text) {
  constexpr int64_t kLargestCount = 1'000'000;
  const int64_t count = parse_integer(text.value_or("")).value_or(0);
  return count >= 1 && count <= kLargestCount ? std::optional(static_cast<int>(count)) : std::nullopt;
}

std::string without_domain(const std::string& host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return is_address ? host : host.substr(0, host.find('.'));
}

/// PBS repeats a host's name for each of its slots. Grid Engine has "HOST SLOTS QUEUE ..." for each queue on a host.
std::map<std::string, int> slots_by_host(const Path& node_file) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(node_file, unreadable)) return {};
  std::istringstream lines;
  try {
    lines.str(read_text_file(node_file));
  } catch (const Error&) {
    return {};
  }
  std::map<std::string, int> slots;
  for (std::string line; std::getline(lines, line);) {
    std::string host;
    std::string count;
    std::istringstream(line) >> host >> count;
    if (!host.empty()) slots[without_domain(host)] += allocated_count(count).value_or(1);
  }
  return slots;
}

std::optional<Allocation> from_node_file(const Environment& environment, const char* scheduler, const char* variable) {
  const std::map<std::string, int> slots = slots_by_host(environment(variable).value_or(""));
  if (slots.empty()) return std::nullopt;
  return Allocation{scheduler, variable, static_cast<int>(slots.size()), slots, ""};
}

}  // namespace

std::optional<int> Allocation::cores_on(const std::string& host) const {
  const auto found = cores.find(without_domain(host));
  return found == cores.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Allocation> find_allocation(const Environment& environment) {
  // Slurm comes first, since its PBS wrappers set PBS_NODEFILE too.
  if (const std::optional<int> nodes = allocated_count(environment("SLURM_JOB_NUM_NODES"))) {
    Allocation slurm{"Slurm", "SLURM_JOB_NUM_NODES", *nodes, {}, ""};
    if (const std::optional<int> cores = allocated_count(environment("SLURM_CPUS_ON_NODE")))
      slurm.cores[without_domain(host_name())] = *cores;
    return slurm;
  }
  if (std::optional<Allocation> pbs = from_node_file(environment, "PBS", "PBS_NODEFILE")) {
    // Torque lists a host once for each core. PBS Pro lists it once for each rank, and gives the cores in NCPUS.
    for (auto& [host, cores] : pbs->cores) cores = std::max(cores, allocated_count(environment("NCPUS")).value_or(1));
    pbs->mpirun_flags = R"(--hostfile "$PBS_NODEFILE" )";  // Open MPI is often built without support for PBS
    return pbs;
  }
  return from_node_file(environment, "Grid Engine", "PE_HOSTFILE");
}

int granted_cores(const std::string& host) {
  static const std::optional<Allocation> kAllocation = find_allocation(process_environment);
  return kAllocation ? kAllocation->cores_on(host).value_or(0) : 0;
}

}  // namespace convoy
