#include "model/class_order.h"

#include <algorithm>
#include <numeric>

#include "data/format/schema.h"

namespace convoy {

std::vector<std::string> other_class_order(const std::vector<std::string>& names) {
  std::vector<std::string> by_value = names;
  sort_class_names(by_value);
  if (std::ranges::is_sorted(names)) return by_value;
  std::vector<std::string> other = names;
  if (names == by_value) std::ranges::sort(other);
  return other;
}

bool fits_other_class_order(const std::vector<std::string>& names, const std::vector<std::vector<int64_t>>& confusion) {
  const std::vector<int32_t> outputs = match_names(names, other_class_order(names));
  int64_t moved = 0;
  int64_t right = 0;
  for (int64_t label = 0; label < std::ssize(confusion); ++label) {
    if (outputs[label] == label) continue;
    moved += std::reduce(confusion[label].begin(), confusion[label].end());
    right += confusion[label][outputs[label]];
  }
  return 2 * right > moved;
}

}  // namespace convoy
