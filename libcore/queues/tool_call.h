#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/io/file.h"
#include "base/os/shell.h"

namespace convoy {

/// What `train --dry-run` has found.
struct Rehearsal {
  std::optional<Error> fault;  ///< keeps the ErrorKind that train gave; if set, the other fields are not
  int64_t epochs = 0;
  int64_t memory_bytes = 0;
  bool uses_gpu = false;
  std::string monitor;  ///< empty without --val
};

/// Extracts the error and its hint from the `messages` of a tool that ended with `status`.
Error error_of_tool(const std::string& tool, std::string_view messages, int status);

/// The values that a command line gives an option, in any spelling: all of them if `takes_several`, or else the last.
Words given_values(const Words& arguments, const std::string& flag, bool takes_several,
                   const std::string& short_flag = {});

/// By flag, the values in a command line's --config, if that file is there yet. A relative path starts from `folder`.
std::map<std::string, Words> configured_values(const Words& arguments, const Path& folder);

/// One of convoy's tools, and the arguments that a job is to give it.
class ToolCall {
 public:
  /// `words` are what follows "--". Throws a usage Error unless they start with a tool in the folder `tools`. The
  /// tool's relative paths start from `folder`, or from the current folder if that is empty.
  ToolCall(Path tools, Words words, Path folder = {});

  const Path& tools() const { return tools_; }
  const std::string& name() const { return name_; }
  const Words& arguments() const { return arguments_; }

  bool uses_mpi() const { return name_ == "train" || name_ == "eval" || name_ == "allreduce-bench"; }
  bool takes(const std::string& flag) const;
  bool has(const std::string& flag) const;

  /// What the help shows for an option's value, such as "N". Throws a usage Error if the tool lacks the option.
  std::string placeholder_of(const std::string& flag) const;

  /// Takes an option off the command line, with its values.
  void remove(const std::string& flag, const std::string& short_flag = {});

  /// The last value given to an option, in any of its spellings.
  std::optional<std::string> value_of(const std::string& flag, const std::string& short_flag = {}) const;

  /// The value of an option in the tool's --config, if that file is there yet.
  std::optional<std::string> configured(const std::string& flag) const;

  /// The value on the command line, or else in the tool's --config.
  std::optional<std::string> setting(const std::string& flag) const;

  void append(const Words& more) { append_words(arguments_, more); }

  /// Gives an option this value, in place of any that it has.
  void replace(const std::string& flag, const std::string& value);

  /// Adds an option, if the tool takes it and the command line lacks it. The added option overrides the tool's
  /// --config.
  void add_default(const std::string& flag, const std::string& value);

  /// Throws a usage Error for a long option that is not in the tool's help.
  void check_flags() const;

  /// Runs train with --dry-run and `more` arguments. The tool must be train.
  Rehearsal rehearse(const Words& more = {}) const;

 private:
  void read_config();

  Path tools_;
  Path folder_;
  std::string name_;
  Words arguments_;
  // Each option's placeholder, by flag. Empty if the tool cannot start on this host.
  std::map<std::string, std::string> placeholders_;
  std::map<std::string, Words> configured_;  // by flag
};

}  // namespace convoy
