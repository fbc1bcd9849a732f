#include "stand_in/counts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "stand_in/calls.h"
#include "stand_in/settings.h"

namespace stand_in {
namespace {

struct Counts {
  std::mutex mutex;
  std::map<std::string, int64_t> by_name{{"graph_launches", 0}, {"host_waits", 0}, {"kernels_outside_graphs", 0}};
  std::map<std::pair<std::string, int64_t>, int64_t> copies;
  std::set<int64_t> compute_streams;
};

void append_counts() {
  auto& counts = immortal<Counts>();
  const std::lock_guard lock(counts.mutex);
  auto all = counts.by_name;
  for (const auto& [key, count] : counts.copies) {
    all[fmt::format("{}_on_{}_stream", key.first, counts.compute_streams.contains(key.second) ? "compute" : "copy")] +=
        count;
  }
  std::string line = fmt::format("{{\"pid\": {}", getpid());
  for (const auto& [name, count] : all) line += fmt::format(", \"{}\": {}", name, count);
  line += "}\n";
  // One write, so that the lines of ranks do not mix.
  const int file = open(settings().counts_file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0 || write(file, line.data(), line.size()) != std::ssize(line)) {
    fmt::print(stderr, "stand-in: cannot append to {}\n", settings().counts_file);
  }
  if (file >= 0) close(file);
}

bool counts_are_wanted() {
  static const bool kWanted = !settings().counts_file.empty() && std::atexit(append_counts) == 0;
  return kWanted;
}

template <typename Change>
void change_counts(Change change) {
  if (!counts_are_wanted()) return;
  auto& counts = immortal<Counts>();
  const std::lock_guard lock(counts.mutex);
  change(counts);
}

}  // namespace

void tally(std::string_view name) {
  change_counts([&](Counts& counts) { ++counts.by_name[std::string(name)]; });
}

void tally_copy(std::string_view name, int64_t stream) {
  change_counts([&](Counts& counts) { ++counts.copies[{std::string(name), stream}]; });
}

void note_compute_stream(int64_t stream) {
  change_counts([&](Counts& counts) { counts.compute_streams.insert(stream); });
}

}  // namespace stand_in
