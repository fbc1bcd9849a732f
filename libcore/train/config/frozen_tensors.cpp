#include "train/config/frozen_tensors.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

bool is_exception(const std::string& pattern) { return pattern.starts_with('!'); }

/// The name of a layer or a block stands for all that is in it.
bool names_tensor(const std::string& pattern, const std::string& tensor) {
  const std::string glob = pattern.substr(is_exception(pattern) ? 1 : 0);
  return glob == tensor || fnmatch(glob.c_str(), tensor.c_str(), 0) == 0 ||
         fnmatch((glob + ".*").c_str(), tensor.c_str(), 0) == 0;
}

}  // namespace

std::set<std::string> choose_frozen(const std::vector<std::string>& patterns, const ParameterLayout& layout) {
  if (patterns.empty()) return {};
  std::vector<std::string> tensors;
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.spec.trained) tensors.push_back(parameter.name());
  }
  std::set<std::string> frozen;
  std::set<std::string> excepted;
  if (std::ranges::all_of(patterns, is_exception)) frozen.insert(tensors.begin(), tensors.end());
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const std::string& tensor) { return names_tensor(pattern, tensor); };
    if (std::ranges::none_of(tensors, matches)) {
      throw usage_error(fmt::format("--freeze {} matches no tensor that is trained", in_quotes(pattern)),
                        "put each pattern in quotes of its own; the tensors are " + list_text(tensors));
    }
    std::set<std::string>& chosen = is_exception(pattern) ? excepted : frozen;
    std::ranges::copy_if(tensors, std::inserter(chosen, chosen.end()), matches);
  }
  std::erase_if(frozen, [&](const std::string& tensor) { return excepted.contains(tensor); });
  if (frozen.size() < tensors.size()) return frozen;
  throw usage_error("--freeze leaves nothing to train",
                    fmt::format("to train only the last tensor, write --freeze '!{}'", printable(tensors.back())));
}

}  // namespace convoy
