#include "data/schema_merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

void check_schemas_agree(const ShardReader& first, const ShardReader& other) {
  const Schema& expected = first.schema();
  const Schema& found = other.schema();
  const bool same_targets = expected.targets.kind == TargetKind::Class ? found.targets.kind == TargetKind::Class
                                                                       : found.targets == expected.targets;
  const bool shape_may_vary = expected.kind == InputKind::Image || expected.kind == InputKind::Sparse;
  if (!same_targets || found.kind != expected.kind || found.dtype != expected.dtype ||
      (found.shape != expected.shape && !shape_may_vary)) {
    throw Error(
        fmt::format("{} holds {}, but {} holds {}", other.name(), found.describe(), first.name(), expected.describe()),
        "use together only data sets that were sharded alike");
  }
  const auto describe = [](const Column& column) {
    return fmt::format("{} ({})", in_quotes(column.name), column.is_categorical() ? "categories" : "numbers");
  };
  for (size_t i = 0; i < found.columns.size(); ++i) {
    if (found.columns[i].name == expected.columns[i].name &&
        found.columns[i].is_categorical() == expected.columns[i].is_categorical())
      continue;
    throw Error(fmt::format("column {} is {} in {}, but {} in {}", i + 1, describe(found.columns[i]), other.name(),
                            describe(expected.columns[i]), first.name()),
                "shard the second with --like the first");
  }
}

void unite_names(std::vector<std::string>& names, const std::vector<std::string>& more) {
  if (names == more) return;
  std::set<std::string> all(names.begin(), names.end());
  all.insert(more.begin(), more.end());
  names.assign(all.begin(), all.end());
  sort_class_names(names);
}

void widen(Schema& merged, const Schema& other) {
  merged.has_lists |= other.has_lists;
  if (merged.targets.kind == TargetKind::Class) unite_names(merged.targets.names, other.targets.names);
  for (size_t i = 0; i < merged.columns.size(); ++i)
    unite_names(merged.columns[i].categories, other.columns[i].categories);
  if (merged.kind == InputKind::Image) {
    if (merged.shape[1] != other.shape[1] || merged.shape[2] != other.shape[2]) merged.shape[1] = merged.shape[2] = 0;
    if (merged.resize != other.resize) merged.resize = 0;
    merged.shape[0] = std::max(merged.channels(), other.channels());
  }
  if (merged.kind == InputKind::Sparse) {
    const int64_t end = std::max(merged.first_index + merged.channels(), other.first_index + other.channels());
    merged.first_index = std::min(merged.first_index, other.first_index);
    merged.shape = {end - merged.first_index};
  }
}

std::vector<int32_t> new_numbers(const std::vector<std::string>& own, const std::vector<std::string>& merged) {
  return own == merged ? std::vector<int32_t>() : match_names(own, merged);
}

void move_counts(std::vector<int64_t>& counts, const std::vector<int32_t>& numbers, size_t size) {
  if (numbers.empty()) return;
  std::vector<int64_t> moved(size);
  for (size_t i = 0; i < numbers.size(); ++i) moved[numbers[i]] += counts[i];
  counts = std::move(moved);
}

}  // namespace

Schema merge_schemas(const std::vector<const ShardReader*>& shards) {
  Schema merged = shards.front()->schema();
  merged.sources.clear();
  for (const ShardReader* shard : shards) {
    check_schemas_agree(*shards.front(), *shard);
    widen(merged, shard->schema());
  }
  return merged;
}

Renumbering renumbering_for(const Schema& own, const Schema& merged) {
  Renumbering renumbering{.classes = new_numbers(own.targets.names, merged.targets.names)};
  for (size_t i = 0; i < own.columns.size(); ++i)
    renumbering.categories.push_back(new_numbers(own.columns[i].categories, merged.columns[i].categories));
  return renumbering;
}

Statistics renumber(Statistics statistics, const Renumbering& renumbering, const Schema& merged) {
  move_counts(statistics.class_counts, renumbering.classes, merged.targets.names.size());
  for (size_t i = 0; i < merged.columns.size(); ++i) {
    move_counts(statistics.category_counts[i], renumbering.categories[i], merged.columns[i].categories.size());
  }
  return statistics;
}

}  // namespace convoy
