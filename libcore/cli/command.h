#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/outcome.h"
#include "cli/option.h"

namespace convoy::cli {

/// A tool's command line: options bound to typed variables, and the flags that every tool has. The variables must
/// outlive the Command. A variable's value when it is bound is the default that the help shows.
class Command {
 public:
  Command(std::string name, std::string summary, std::string examples);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  /// Starts a heading in the help.
  void group(std::string heading) { group_ = std::move(heading); }

  Option& flag(std::string names, bool& variable, std::string help);

  /// Binds an option to `variable`, which is a Value, a std::optional of one, or a std::vector of them.
  template <typename Variable, typename Value>
  Option& option(const std::string& names, Variable& variable, const Syntax<Value>& syntax, const std::string& help) {
    constexpr bool kIsList = std::is_same_v<Variable, std::vector<Value>>;
    return add({.names = names,
                .placeholder = syntax.placeholder,
                .choices = syntax.choices,
                .help = help,
                .arity = kIsList ? Option::Arity::Repeated : Option::Arity::One,
                .assign = [&variable, syntax](const std::string& text) { put(variable, syntax.parse(text)); },
                .to_toml = [&variable, syntax] { return toml_of(variable, syntax); }});
  }

  /// Sends the results to stderr if `output` turns out to be stdout.
  void writes_data_to(const Path& output) { data_outputs_.push_back(&output); }

  const std::string& name() const { return name_; }
  const Path& config_path() const { return config_path_; }
  bool quiet() const { return quiet_; }
  const std::deque<Option>& options() const { return options_; }

  /// Splits the command line. Returns the text to print if it asks for the help or the version. Throws a usage Error.
  std::optional<std::string> parse(int argc, const char* const* argv);

  /// Returns the text of the --config file, or an empty string. Call it after parse().
  std::string read_config() const;

  /// Sets the variables from the command line, and the rest from `config`. Call it after parse(). Throws a usage Error.
  void assign(const std::string& config);

  /// Sets the options that are still unset from an earlier command's config file, and returns their keys. Call it after
  /// assign(). `name` is the file's name in error messages.
  std::set<std::string> inherit(const std::string& config, const std::string& name);

  /// A config file with the variables' present values.
  std::string config_text() const;

  /// Each option's effect, and its variable's present value.
  std::vector<OptionValue> option_values() const;

  /// Prints the results in the form that was asked for. Throws Error if they cannot be written.
  void print(const Outcome& outcome) const;

 private:
  template <typename Value>
  static void put(std::vector<Value>& variable, Value value) {
    variable.push_back(std::move(value));
  }
  template <typename Variable, typename Value>
  static void put(Variable& variable, Value value) {
    variable = std::move(value);
  }

  template <typename Value>
  static std::optional<std::string> toml_of(const Value& variable, const Syntax<Value>& syntax) {
    if constexpr (requires { variable.empty(); }) {
      if (variable.empty()) return std::nullopt;
    }
    return syntax.to_toml(variable);
  }
  template <typename Value>
  static std::optional<std::string> toml_of(const std::optional<Value>& variable, const Syntax<Value>& syntax) {
    return variable ? toml_of(*variable, syntax) : std::nullopt;
  }
  template <typename Value>
  static std::optional<std::string> toml_of(const std::vector<Value>& variable, const Syntax<Value>& syntax) {
    std::string items;
    for (const Value& value : variable) items += (items.empty() ? "[" : ", ") + syntax.to_toml(value);
    return items.empty() ? std::nullopt : std::optional(items + ']');
  }

  /// An option's values, and where they came from.
  struct Given {
    std::vector<std::string> values;
    std::string place;  ///< empty for the command line
  };

  Option& add(Option option);
  void add_common_options();

  /// Adds the config file's options, except any that was already given or whose rival was. Returns the added keys.
  std::set<std::string> merge_config(const std::string& config, const std::string& name);

  void assign_one(const Option& option) const;

  std::string name_;
  std::string summary_;
  std::string examples_;
  std::string group_ = "Options";
  std::deque<Option> options_;
  std::map<std::string, Given> given_;  // by flag
  std::vector<const Path*> data_outputs_;
  bool json_ = false;
  bool quiet_ = false;
  Path config_path_;
};

}  // namespace convoy::cli
