#include "base/os/machine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "base/os/affinity.h"
#include "base/os/allocation.h"
#include "base/text.h"

namespace convoy {
namespace {

/// The folders whose limits on `controller` bind this process, in version 1 or 2 of control groups.
std::vector<std::filesystem::path> control_groups(std::string_view controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = split(fields[1], ',');
    if (!fields[1].empty() && std::ranges::find(controllers, controller) == controllers.end()) continue;
    folders.push_back(std::filesystem::path("/sys/fs/cgroup") / fields[1]);
    for (const auto& name : std::filesystem::path(fields[2]).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

/// The positive numbers at the start of a file. Empty for "max" or -1, which mean that there is no limit.
std::vector<double> limits_in(const std::filesystem::path& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<double> cpu_quota() {
  std::optional<double> least;
  for (const auto& folder : control_groups("cpu")) {
    std::vector<double> quota = limits_in(folder / "cpu.max");
    if (quota.empty()) {
      quota = limits_in(folder / "cpu.cfs_quota_us");
      for (const double period : limits_in(folder / "cpu.cfs_period_us")) quota.push_back(period);
    }
    if (quota.size() == 2) least = std::min(least.value_or(HUGE_VAL), quota[0] / quota[1]);
  }
  return least;
}

int usable_cores() {
  const auto cpus = static_cast<double>(allowed_cpus().size());
  const int cores = std::max(1, static_cast<int>(std::min(cpus, cpu_quota().value_or(cpus))));
  const int granted = granted_cores(host_name());
  return granted > 0 ? std::min(cores, granted) : cores;
}

int64_t memory_limit() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto& folder : control_groups("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      for (const double limit : limits_in(folder / name)) least = std::min(least, limit);
    }
  }
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0) least = std::min(least, static_cast<double>(address_space.rlim_cur));
  return static_cast<int64_t>(least);
}

int64_t peak_resident_bytes() {
  // getrusage would count the peak of the program that ran before exec, such as a large Python parent.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    int64_t kibibytes = 0;
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return 0;
}

void allow_many_open_files() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace convoy
