#include "plan/split/norm_groups.h"

namespace convoy {

Range NormGroups::positions(Range groups) const {
  const auto start = [&](int64_t group) { return group < count() ? batch.part(group, count()).begin : batch.end; };
  return {start(groups.begin), start(groups.end)};
}

Range NormGroups::touched_by(Range positions) const {
  if (positions.empty()) return {};
  const int64_t smaller = batch.size() / count();
  const int64_t larger_groups = batch.size() % count();
  const auto group_of = [&](int64_t position) {
    const int64_t offset = position - batch.begin;
    return std::max(offset / (smaller + 1), (offset - larger_groups) / smaller);
  };
  return {group_of(positions.begin), group_of(positions.end - 1) + 1};
}

}  // namespace convoy
