#include "base/os/affinity.h"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>

namespace convoy {
namespace {

using CpuMask = std::array<cpu_set_t, 8>;  // one cpu_set_t holds only 1024

std::atomic<bool> any_thread_was_pinned;

CpuSet& cpus_of_process() {
  static CpuSet cpus = [] {
    const CpuSet own = cpus_of_task(0);
    return own.empty() ? CpuSet{0} : own;
  }();
  return cpus;
}

void set_affinity(pid_t task, const CpuSet& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  sched_setaffinity(task, sizeof(mask), mask.data());
}

/// The first number in one of a processor's sysfs files. Lists there are sorted, so it is the lowest.
std::optional<int> cpu_fact(int cpu, const char* name) {
  std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name));
  int number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

CpuSet cpus_of_task(pid_t task) {
  CpuMask mask{};
  if (sched_getaffinity(task, sizeof(mask), mask.data()) != 0) return {};
  CpuSet cpus;
  for (int cpu = 0; cpu < static_cast<int>(8 * sizeof(mask)); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

const CpuSet& allowed_cpus() { return cpus_of_process(); }

void set_allowed_cpus(const CpuSet& cpus) {
  if (cpus.empty()) return;
  cpus_of_process() = cpus;
  any_thread_was_pinned = true;  // so that a new thread leaves the mask that it inherits
}

void move_process(const CpuSet& cpus) {
  set_affinity(0, cpus);
  std::error_code unreadable;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", unreadable))
    set_affinity(std::stoi(task.path().filename()), cpus);
  set_allowed_cpus(cpus_of_task(0));
}

void pin_thread(const CpuSet& cpus) {
  allowed_cpus();  // record the process's mask before any thread's mask is narrowed
  any_thread_was_pinned = true;
  set_affinity(0, cpus);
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
