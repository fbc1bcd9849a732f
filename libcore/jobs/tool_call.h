#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "jobs/shell.h"

namespace convoy {

/// One of convoy's tools, and the arguments that a job is to give it.
class ToolCall {
 public:
  /// `words` are what follows "--". Throws a usage Error unless they start with a tool in the folder `tools`.
  ToolCall(Path tools, Words words);

  const Path& tools() const { return tools_; }
  const std::string& name() const { return name_; }
  const Words& arguments() const { return arguments_; }

  bool uses_mpi() const { return name_ == "train" || name_ == "eval" || name_ == "allreduce-bench"; }
  bool takes(const std::string& flag) const;
  bool has(const std::string& flag) const;

  /// The last value given to an option, in any of its spellings.
  std::optional<std::string> value_of(const std::string& flag, const std::string& short_flag = {}) const;

  /// The value of an option in the tool's --config, if that file is there yet.
  std::optional<std::string> configured(const std::string& flag) const;

  /// Gives the tool an option, if it takes it and does not have it on its command line. That overrides its --config.
  void add_default(const std::string& flag, const std::string& value);

  /// Throws a usage Error for a long option that is not in the tool's help.
  void check_flags() const;

  /// For train: what its --dry-run finds wrong, as an Error of the same kind.
  std::optional<Error> rehearse() const;

 private:
  void read_config();

  Path tools_;
  std::string name_;
  Words arguments_;
  Words flags_;                                    // from the help; none if the tool cannot start on this host
  std::map<std::string, std::string> configured_;  // by flag
};

}  // namespace convoy
