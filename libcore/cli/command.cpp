#include "cli/command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/config_file.h"
#include "base/io/console.h"
#include "base/io/output_checks.h"
#include "base/text.h"
#include "cli/arguments.h"

namespace convoy::cli {
namespace {

bool is_stdout(const Path& path) {
  std::error_code unknown;
  return is_standard_stream(path) || path == "/dev/stdout" || std::filesystem::equivalent(path, "/dev/stdout", unknown);
}

}  // namespace

Command::Command(std::string name, std::string summary, std::string examples)
    : name_(std::move(name)), summary_(std::move(summary)), examples_(std::move(examples)) {}

Option& Command::add(Option option) {
  option.group = group_;
  option.default_toml = option.to_toml();
  return options_.emplace_back(std::move(option));
}

Option& Command::flag(std::string names, bool& variable, std::string help) {
  const auto assign = [&variable](const std::string& value) {
    if (value != "true" && value != "false") throw usage_error("is neither true nor false");
    variable = value == "true";
  };
  return add({.names = std::move(names),
              .help = std::move(help),
              .arity = Option::Arity::Flag,
              .assign = assign,
              .to_toml = [&variable] { return variable ? "true" : "false"; }});
}

void Command::add_common_options() {
  group("Every tool");
  flag("--json", json_, "Print the results as one JSON object").unrecorded();
  flag("-q,--quiet", quiet_, "Print no progress or notes").unrecorded();
  option("--config", config_path_, path("FILE"), "Read options from a TOML file; flags override it").unrecorded();
}

std::optional<std::string> Command::parse(int argc, const char* const* argv) {
  add_common_options();
  const Arguments arguments = split_arguments({name_, summary_, examples_}, options_, argc, argv);
  for (const auto& [flag, values] : arguments.values) given_[flag] = {values};
  assign_one(options_.back());  // --config
  return arguments.answer;
}

std::string Command::read_config() const { return config_path_.empty() ? "" : read_text_file(config_path_); }

std::set<std::string> Command::merge_config(const std::string& config, const std::string& name) {
  std::vector<std::string> keys;
  for (const Option& option : options_) {
    if (!option.is_positional() && option.key() != "config") keys.push_back(option.key());
  }
  const std::map<std::string, Given> earlier = given_;
  std::set<std::string> added;
  for (const ConfigEntry& entry : parse_config(config, name)) {
    if (std::ranges::count(keys, entry.key) == 0) {
      const std::optional<std::string> meant = closest_word(entry.key, keys);
      throw usage_error(fmt::format("{}: unknown key {}", entry.place, in_quotes(entry.key)),
                        meant ? fmt::format("did you mean {}?", *meant)
                              : fmt::format("the keys are the long options in `convoy {} --help`", name_));
    }
    const Option& option = *std::ranges::find_if(
        options_, [&](const Option& each) { return !each.is_positional() && each.key() == entry.key; });
    if (entry.values.size() != 1 && (option.arity == Option::Arity::One || option.arity == Option::Arity::Flag)) {
      throw usage_error(fmt::format("{}: {} takes one value", entry.place, entry.key));
    }
    if (earlier.contains(option.flag()) || earlier.contains(option.rival) || entry.values.empty()) continue;
    if (!given_.emplace(option.flag(), Given{entry.values, entry.place}).second)
      throw usage_error(fmt::format("{}: {} is set twice", entry.place, entry.key));
    added.insert(entry.key);
  }
  return added;
}

void Command::assign_one(const Option& option) const {
  const auto given = given_.find(option.flag());
  if (given == given_.end()) {
    if (option.is_required)
      throw usage_error(option.flag() + " is required", fmt::format("`convoy {} --help` has examples", name_));
    return;
  }
  const std::string& place = given->second.place;
  const std::string name = place.empty() ? option.flag() : fmt::format("{}: {}", place, option.key());
  if (given_.contains(option.rival))
    throw usage_error(fmt::format("{} and {} cannot go together", name, option.rival), "give one of them");
  for (const std::string& value : given->second.values) {
    try {
      option.assign(value);
    } catch (const Error& error) {
      throw usage_error(fmt::format("{} {} {}", name, in_quotes(value), error.what()), error.hint());
    }
  }
}

void Command::assign(const std::string& config) {
  const std::string name = input_name(config_path_);
  if (!config_path_.empty() && parse_config(config, name).empty()) warn(fmt::format("{} sets no option", name));
  merge_config(config, name);
  for (const Option& option : options_) assign_one(option);
  for (const Path* output : data_outputs_) refuse_to_replace_inputs({*output}, {config_path_});
}

std::set<std::string> Command::inherit(const std::string& config, const std::string& name) {
  std::set<std::string> keys = merge_config(config, name);
  for (const Option& option : options_) {
    if (!option.is_positional() && keys.contains(option.key())) assign_one(option);
  }
  return keys;
}

std::string Command::config_text() const {
  std::string text = fmt::format("# For `convoy {} --config`.\n{} = {}\n", name_, kConfigVersionKey, kConfigVersion);
  for (const Option& option : options_) {
    if (option.is_positional() || !option.is_recorded) continue;
    if (const std::optional<std::string> value = option.to_toml())
      text += fmt::format("{} = {}\n", option.key(), *value);
  }
  return text;
}

std::vector<OptionValue> Command::option_values() const {
  std::vector<OptionValue> values;
  for (const Option& option : options_) {
    const std::optional<std::string> value = option.to_toml();
    values.push_back({option.flag(), option.effect, value == option.default_toml ? "" : value.value_or("")});
  }
  return values;
}

void Command::print(const Outcome& outcome) const {
  const bool stdout_is_taken =
      std::ranges::any_of(data_outputs_, [](const Path* output) { return is_stdout(*output); });
  File stream(dup(stdout_is_taken ? STDERR_FILENO : STDOUT_FILENO), "the results");
  stream.write(bytes_of(json_ && !outcome.json.empty() ? outcome.json + '\n' : outcome.text));
}

}  // namespace convoy::cli
