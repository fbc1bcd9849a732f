#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace convoy {

/// Numbers names in the order that they are first seen. Classes are sorted only once all are known.
class NameIndex {
 public:
  int32_t add(std::string_view name) {
    if (const auto known = indices_.find(name); known != indices_.end()) return known->second;
    indices_.emplace(name, static_cast<int32_t>(names_.size()));
    names_.emplace_back(name);
    counts_.push_back(0);
    return static_cast<int32_t>(names_.size() - 1);
  }

  /// Records occurrences of the name at `index`. add() records none.
  void count(int32_t index, int64_t times = 1) { counts_[index] += times; }

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<int64_t>& counts() const { return counts_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, int32_t, Hash, std::equal_to<>> indices_;
  std::vector<std::string> names_;
  std::vector<int64_t> counts_;
};

/// Returns the final spelling of each name `seen` in a column. Names that differ only in case all get the
/// spelling with the highest count, and a note that names `column` says so. Names of one or two letters, such as a and
/// A, stay apart.
std::vector<std::string> unify_case(const NameIndex& seen, const std::string& column);

/// Warns of the first two `names` that differ only in case, spaces, underscores, hyphens or a final period.
void warn_of_similar_names(const std::vector<std::string>& names, const std::string& column);

/// Returns `names`, with each name that match_typed_names() finds in `known` spelled as it is there.
std::vector<std::string> spell_as_known(std::vector<std::string> names, const std::vector<std::string>& known);

}  // namespace convoy
