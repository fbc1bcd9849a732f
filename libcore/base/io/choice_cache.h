#pragma once

#include <map>
#include <string>

#include "base/function_ref.h"
#include "base/io/file.h"

namespace convoy {

/// Answers that are slow to find, such as which kernel is fastest, kept in a text file for all of a user's runs. Each
/// line is a question, a tab and an answer. The first answer to a question stands, so processes that race still agree.
/// It never fails: losing the file only costs time. Not thread-safe.
class ChoiceCache {
 public:
  /// The file is in $XDG_CACHE_HOME/convoy or ~/.cache/convoy. Each value of `conditions` has a file of its own.
  ChoiceCache(std::string_view name, const std::string& conditions);

  /// Returns the cached answer, calling `find` if there is none yet. Returns "" if the file cannot be written, since
  /// the next run might then choose otherwise. Neither a question nor an answer may contain a tab or a line break.
  std::string answer(const std::string& question, FunctionRef<std::string()> find);

 private:
  void read();

  Path path_;
  std::map<std::string, std::string> answers_;
};

}  // namespace convoy
