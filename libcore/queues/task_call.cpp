#include "queues/task_call.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "queues/submit_options.h"
#include "workdir/sweep_files.h"

namespace convoy {

ToolCall call_for_tasks(const Path& tools, const Words& command, const std::string& owner, const Path& folder) {
  const size_t first = !command.empty() && command[0] == "convoy" ? 1 : 0;
  if (command.size() <= first)
    throw usage_error(owner + " needs a run of train", "end the command with -- train --data ...");
  ToolCall call(tools, command, folder);
  if (call.name() != "train")
    throw usage_error(fmt::format("{} runs train, and not {}", owner, call.name()),
                      "end the command with -- train --data ...");
  check_repeatable(call);
  call.check_flags();
  for (const char* flag : {"--time-limit", "--pause-after", "--dry-run", "--forecast", "--help", "-h", "--version"}) {
    if (!call.has(flag) && call.configured(flag).value_or("false") == "false") continue;
    throw usage_error(fmt::format("train's {} cannot go with {}", flag, owner),
                      flag == std::string_view("--time-limit")
                          ? "leave it out; each job sets it from its --walltime, and sweep has one of its own"
                          : "leave it out");
  }
  if (std::ranges::count(call.arguments(), "-") > 0)
    throw usage_error("standard input cannot serve several runs of train", "save it to a file, and name that");
  require_utf8(call.arguments());
  call.remove("--resume");
  return call;
}

Path folder_for_tasks(const std::optional<Path>& earlier) {
  const Path here = std::filesystem::current_path();
  std::error_code gone;
  Path folder = earlier && std::filesystem::is_directory(*earlier, gone) ? *earlier : here;
  if (folder != here) note(fmt::format("train's paths still start from {}", folder.string()));
  if (earlier && folder != *earlier)
    warn(fmt::format("{} is gone, so train's paths now start from here", earlier->string()));
  require_utf8({folder.string()});
  return folder;
}

void require_utf8(const Words& texts) {
  for (const std::string& text : texts) {
    if (is_utf8(text)) continue;
    throw usage_error(fmt::format("{} is not UTF-8, so it cannot be passed on to jobs", in_quotes(text)), "rename it");
  }
}

bool is_same_training(const Path& tools, const Words& one, const Words& other) {
  const auto essence = [&](Words words) {
    words.insert(words.begin(), "train");
    ToolCall call(tools, words);
    for (const char* flag : kIncidentalFlags) call.remove(flag);
    return call.arguments();
  };
  return one == other || essence(one) == essence(other);
}

}  // namespace convoy
