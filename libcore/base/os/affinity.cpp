#include "base/os/affinity.h"

#include <sched.h>

#include <array>
#include <atomic>
#include <filesystem>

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

}  // namespace convoy
