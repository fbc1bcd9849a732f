#include "base/affinity.h"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <fstream>
#include <optional>

namespace convoy {
namespace {

using CpuMask = std::array<cpu_set_t, 8>;  // one cpu_set_t holds only 1024

std::atomic<bool> any_thread_was_pinned;

CpuSet cpus_of_thread() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return {0};
  CpuSet cpus;
  for (int cpu = 0; cpu < static_cast<int>(8 * sizeof(mask)); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

/// The number that starts one of the files that describe a processor. Their lists rise.
std::optional<int> cpu_fact(int cpu, const char* name) {
  std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name));
  int number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

const CpuSet& allowed_cpus() {
  static const CpuSet kCpus = cpus_of_thread();
  return kCpus;
}

void pin_thread(const CpuSet& cpus) {
  allowed_cpus();  // while no thread's mask is narrowed
  any_thread_was_pinned = true;
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  sched_setaffinity(0, sizeof(mask), mask.data());
}

void unpin_thread() {
  if (any_thread_was_pinned) pin_thread(allowed_cpus());
}

std::vector<CpuPlace> cpu_places(const CpuSet& cpus) {
  std::vector<CpuPlace> places;
  for (const int cpu : cpus) {
    const std::optional<int> core = cpu_fact(cpu, "topology/thread_siblings_list");
    if (!core) return {};
    places.push_back({cpu, *core, cpu_fact(cpu, "cache/index3/shared_cpu_list").value_or(0),
                      cpu_fact(cpu, "topology/physical_package_id").value_or(0)});
  }
  return places;
}

}  // namespace convoy
