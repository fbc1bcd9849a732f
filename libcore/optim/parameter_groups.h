#pragma once

#include <algorithm>
#include <vector>

#include "base/shape.h"
#include "optim/optimizer.h"

namespace convoy {

struct ParameterGroup {
  Range place;  ///< in the optimiser's state arrays, which begin like the flat gradient
  GroupSettings settings;
};

/// The table from which every updater learns the settings of a weight. Its groups follow each other from 0, without
/// gaps. Neighbours differ in their settings, so a run that treats all tensors alike has one group.
class ParameterGroups {
 public:
  /// Gives `settings` to the values from the table's end up to `end`.
  void extend(int64_t end, GroupSettings settings) {
    const int64_t begin = groups_.empty() ? 0 : groups_.back().place.end;
    if (groups_.empty() || groups_.back().settings != settings) groups_.push_back({{begin, end}, settings});
    groups_.back().place.end = end;
  }

  /// The group that has the value at `place`, which must lie in the table.
  const ParameterGroup& at(int64_t place) const {
    return *std::upper_bound(groups_.begin(), groups_.end(), place,
                             [](int64_t value, const ParameterGroup& group) { return value < group.place.end; });
  }

  /// The groups that overlap `range`, each cut down to it.
  std::vector<ParameterGroup> within(Range range) const {
    std::vector<ParameterGroup> parts;
    for (int64_t begin = range.begin; begin < range.end; begin = parts.back().place.end) {
      const ParameterGroup& group = at(begin);
      parts.push_back({{begin, std::min(range.end, group.place.end)}, group.settings});
    }
    return parts;
  }

 private:
  std::vector<ParameterGroup> groups_;
};

}  // namespace convoy
