#include "queues/job_folder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/os/shell.h"
#include "base/text.h"

namespace convoy {
namespace {

int64_t latest_submission(const Path& parent) {
  constexpr int64_t kLargest = 1'000'000;
  int64_t latest = 0;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(parent, absent)) {
    const int64_t number = parse_integer(entry.path().filename().string()).value_or(0);
    if (number < kLargest) latest = std::max(latest, number);
  }
  return latest;
}

/// A line that a job is still writing has no newline yet, and is left out.
std::vector<std::string> whole_lines_of(const Path& file) {
  if (!std::filesystem::exists(file)) return {};
  const std::string text = read_text_file(file);
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end() - 1};
}

}  // namespace

std::optional<JobFolder> JobFolder::latest_in(const Path& parent) {
  const int64_t number = latest_submission(parent);
  return number > 0 ? std::optional(JobFolder(parent / std::to_string(number))) : std::nullopt;
}

JobFolder JobFolder::next_in(const Path& parent) {
  return JobFolder(parent / std::to_string(latest_submission(parent) + 1));
}

JobFolder JobFolder::of_task(int task) const {
  JobFolder folder(path_ / fmt::format("task-{}", task));
  folder.script_ = script_;
  folder.task_ = task;
  return folder;
}

std::vector<JobFolder> JobFolder::chains() const {
  std::vector<JobFolder> folders;
  for (int task = 1; std::filesystem::exists(of_task(task).path()); ++task) folders.push_back(of_task(task));
  if (folders.empty()) folders.push_back(*this);
  return folders;
}

std::optional<Path> JobFolder::for_scheduler() const {
  return is_plain_word(path_.native()) ? std::optional(path_) : std::nullopt;
}

std::vector<std::string> JobFolder::ids() const { return whole_lines_of(path_ / kJobIdsFile); }

std::vector<std::string> JobFolder::ids_with_standby() const {
  // A job adds the standby to the ids and then removes its file, so reading the file first misses no job.
  std::string standby;
  std::ifstream(path_ / kStandbyFile) >> standby;
  std::vector<std::string> jobs = ids();
  if (!standby.empty() && std::ranges::count(jobs, standby) == 0) jobs.push_back(standby);
  return jobs;
}

void JobFolder::add_id(const std::string& job) const {
  File file = File::open_to_append(path_ / kJobIdsFile);
  file.write(bytes_of(job + '\n'));
  file.sync_and_close();
}

std::optional<JobEvent> JobFolder::last_event() const {
  const std::vector<std::string> lines = whole_lines_of(path_ / kJobHistoryFile);
  if (lines.empty()) return std::nullopt;
  JobEvent event;
  if (std::istringstream fields(lines.back()); fields >> event.number >> event.job >> event.name >> event.value)
    return event;
  throw Error(fmt::format("{}: line {} is not a job's record: {}", (path_ / kJobHistoryFile).string(), lines.size(),
                          in_quotes(lines.back())),
              "remove that line; the logs beside the file say how the jobs ended");
}

}  // namespace convoy
