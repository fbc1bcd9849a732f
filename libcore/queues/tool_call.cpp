#include "queues/tool_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/exit_status.h"
#include "base/io/config_file.h"
#include "base/io/json.h"
#include "base/text.h"
#include "queues/subprocess.h"

namespace convoy {
namespace {

Words submittable_tools(const Path& folder) {
  Words names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (entry.is_regular_file() && name != "convoy" && name != "submit") names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

void check_tool_name(const std::string& name, const Words& names) {
  if (std::ranges::count(names, name) > 0) return;
  std::string hint = fmt::format("the tools are {}", list_text(names));
  if (const std::optional<std::string> meant = closest_word(name, names))
    hint = fmt::format("did you mean {}?", *meant);
  if (name == "mpirun" || name == "mpiexec" || name == "srun")
    hint = "leave the launcher out, and give submit --nodes and --ranks-per-node";
  throw usage_error(fmt::format("{} is not a tool that can be submitted", in_quotes(name)), hint);
}

std::map<std::string, std::string> placeholders_of(const Path& tool) {
  std::map<std::string, std::string> placeholders;
  const std::string list = run_program({tool.string(), "--list-options"}).output;
  for (const std::string_view line : split(list, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() > 1) placeholders.emplace(fields[0], fields[1] == "-" ? "" : fields[1]);
  }
  return placeholders;
}

std::string flag_in(const std::string& argument) { return argument.substr(0, argument.find('=')); }

Error stream_error(const std::string& what) {
  return usage_error(fmt::format("{} is a stream, which a job cannot read", what), "save it to a file, and name that");
}

/// A shell's <(...) and the like, which exist only for this process.
void refuse_streams(const Words& arguments) {
  for (const std::string& argument : arguments) {
    const std::string value = argument.starts_with("--") ? argument.substr(argument.find('=') + 1) : argument;
    if (value == "/dev/stdin" || value.starts_with("/dev/fd/") || value.starts_with("/proc/self/fd/"))
      throw stream_error(in_quotes(value));
  }
}

}  // namespace

Words given_values(const Words& arguments, const std::string& flag, bool takes_several, const std::string& short_flag) {
  Words values;
  for (size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string& argument = arguments[i];
    const bool is_short = !short_flag.empty() && argument.starts_with(short_flag);
    if (!is_short && flag_in(argument) != flag) continue;
    if (argument != flag && argument != short_flag) {
      values.push_back(argument.substr(is_short ? short_flag.size() : flag.size() + 1));
    } else if (++i < arguments.size()) {
      values.push_back(arguments[i]);
    }
    while (takes_several && i + 1 < arguments.size() && !arguments[i + 1].starts_with('-'))
      values.push_back(arguments[++i]);
  }
  return takes_several || values.empty() ? values : Words{values.back()};
}

std::map<std::string, Words> configured_values(const Words& arguments, const Path& folder) {
  std::map<std::string, Words> values;
  for (const std::string& file : given_values(arguments, "--config", false)) {
    if (std::error_code absent; !std::filesystem::is_regular_file(folder / file, absent)) continue;
    for (const ConfigEntry& entry : parse_config(read_text_file(folder / file), file))
      values["--" + entry.key] = entry.values;
  }
  return values;
}

ToolCall::ToolCall(Path tools, Words words, Path folder)
    : tools_(std::move(tools)), folder_(std::move(folder)), arguments_(std::move(words)) {
  if (!arguments_.empty() && arguments_.front() == "convoy") arguments_.erase(arguments_.begin());
  if (arguments_.empty())
    throw usage_error("there is nothing to submit", "end the command with -- and a tool, as in `-- train --data ...`");
  name_ = arguments_.front();
  arguments_.erase(arguments_.begin());
  check_tool_name(name_, submittable_tools(tools_));
  placeholders_ = placeholders_of(tools_ / name_);
  refuse_streams(arguments_);
  read_config();
}

void ToolCall::read_config() {
  const std::optional<std::string> file = value_of("--config");
  if (!file) return;
  std::error_code absent;
  if (is_standard_stream(*file) || std::filesystem::is_fifo(*file, absent))
    throw stream_error(fmt::format("--config {}", in_quotes(*file)));
  configured_ = configured_values(arguments_, folder_);
}

std::optional<std::string> ToolCall::configured(const std::string& flag) const {
  const auto found = configured_.find(flag);
  return found == configured_.end() || found->second.size() != 1 ? std::nullopt : std::optional(found->second[0]);
}

bool ToolCall::takes(const std::string& flag) const { return placeholders_.contains(flag); }

std::string ToolCall::placeholder_of(const std::string& flag) const {
  if (takes(flag)) return placeholders_.at(flag);
  Words flags;
  for (const auto& [known, placeholder] : placeholders_) flags.push_back(known);
  const std::optional<std::string> meant = closest_word(flag, flags);
  throw usage_error(
      fmt::format("{}: unknown option {}", name_, printable(flag)),
      meant ? fmt::format("did you mean {}?", *meant)
            : fmt::format("`convoy {} --help` lists the options; submit's and sweep's own go before --", name_));
}

void ToolCall::remove(const std::string& flag, const std::string& short_flag) {
  Words kept;
  int64_t values_to_drop = 0;
  for (const std::string& argument : arguments_) {
    const bool is_option = argument.starts_with('-') && !parse_number(argument) && argument != "-";
    if (flag_in(argument) == flag || (!short_flag.empty() && argument.starts_with(short_flag))) {
      const std::string placeholder = takes(flag) ? placeholders_.at(flag) : "X";
      const bool has_value = placeholder.empty() || (argument != flag && argument != short_flag);
      values_to_drop = placeholder.ends_with("...") ? std::ssize(arguments_) : (has_value ? 0 : 1);
    } else if (is_option || values_to_drop-- <= 0) {
      kept.push_back(argument);
      values_to_drop = 0;
    }
  }
  arguments_ = kept;
}

bool ToolCall::has(const std::string& flag) const {
  return std::any_of(arguments_.begin(), std::ranges::find(arguments_, "--"),
                     [&](const std::string& argument) { return flag_in(argument) == flag; });
}

std::optional<std::string> ToolCall::value_of(const std::string& flag, const std::string& short_flag) const {
  const Words values = given_values(arguments_, flag, false, short_flag);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::optional<std::string> ToolCall::setting(const std::string& flag) const {
  return has(flag) ? value_of(flag).value_or("") : configured(flag);
}

void ToolCall::replace(const std::string& flag, const std::string& value) {
  remove(flag);
  add_default(flag, value);
}

void ToolCall::add_default(const std::string& flag, const std::string& value) {
  if (takes(flag) && !has(flag)) arguments_.insert(arguments_.begin(), {flag, value});
}

void ToolCall::check_flags() const {
  for (const std::string& argument : arguments_) {
    if (argument == "--" || placeholders_.empty()) return;
    if (argument.starts_with("--")) placeholder_of(flag_in(argument));
  }
}

Rehearsal ToolCall::rehearse(const Words& more) const {
  // The added flags go first, or a last option that lacks its value would take one of them as the value.
  Words command{(tools_ / name_).string(), "--resume", "--dry-run", "--quiet", "--json"};
  append_words(command, arguments_);
  append_words(command, more);
  const ProgramResult result = run_program(command, {folder_});
  if (result.status != 0) return {error_of_tool(name_, result.errors, result.status)};
  const ParsedJson report = ParsedJson::parse(result.output, nullptr, false);
  if (!report.is_object()) return {};  // as for --help
  const bool validates = report.contains("monitor") && report["monitor"].is_string();
  return {std::nullopt, report.value("epochs", int64_t{0}), report.value("memory_bytes", int64_t{0}),
          report.value("gpu_memory_bytes", int64_t{0}) > 0, validates ? report["monitor"].get<std::string>() : ""};
}

Error error_of_tool(const std::string& tool, std::string_view messages, int status) {
  constexpr std::string_view kHintStart = "  hint: ";
  if (status > kKilledBase) return Error(fmt::format("{} was killed by signal {}", tool, status - kKilledBase));
  std::string message = fmt::format("{} ended with status {}", tool, status);
  std::string hint;
  bool is_from_tool = false;  // rather than from mpirun or the system
  for (const std::string_view line : split(messages, '\n')) {
    if (line.starts_with(kHintStart)) {
      hint = line.substr(kHintStart.size());
    } else if (!line.empty() && !line.starts_with(tool + ": warning: ") &&
               (!is_from_tool || line.starts_with(tool + ": "))) {
      is_from_tool = line.starts_with(tool + ": ");
      message = line;
      hint.clear();
    }
  }
  return Error(message, hint, status == kExitUsage ? ErrorKind::Usage : ErrorKind::Failed);
}

}  // namespace convoy
