#include "data/format/schema_merge.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

bool is_same_name(const std::string& one, const std::string& other) {
  return one == other || fold_case(one) == fold_case(other);
}

/// Whether the inputs are stored as float32 or float64 only as each command's values called for.
bool can_widen(const Schema& schema) {
  return (schema.dtype == DType::F32 || schema.dtype == DType::F64) && !schema.has_lists;
}

void check_schemas_agree(const ShardReader& first, const ShardReader& other, const Schema& merged) {
  const Schema& expected = first.schema();
  const Schema& found = other.schema();
  const bool same_targets = found.targets.kind == expected.targets.kind &&
                            (found.targets.kind == TargetKind::Class ||
                             std::ranges::equal(found.targets.names, expected.targets.names, is_same_name));
  const bool same_type =
      (found.dtype == expected.dtype && found.dtype == merged.dtype) || (can_widen(found) && can_widen(merged));
  const bool shape_may_vary = expected.kind == InputKind::Image || expected.kind == InputKind::Sparse;
  if (!same_targets || found.kind != expected.kind || !same_type ||
      (found.shape != expected.shape && !shape_may_vary)) {
    throw Error(
        fmt::format("{} holds {}, but {} holds {}", other.name(), found.describe(), first.name(), expected.describe()),
        "use together only data sets that were sharded alike");
  }
  const auto describe = [](const Column& column) {
    return fmt::format("{} ({})", in_quotes(column.name), column.describe_values());
  };
  for (size_t i = 0; i < found.columns.size(); ++i) {
    if (is_same_name(found.columns[i].name, expected.columns[i].name) && found.columns[i].is_like(expected.columns[i]))
      continue;
    throw Error(fmt::format("column {} is {} in {}, but {} in {}", i + 1, describe(found.columns[i]), other.name(),
                            describe(expected.columns[i]), first.name()),
                "shard the second with --like the first");
  }
}

void unite_names(std::vector<std::string>& names, const std::vector<std::string>& more) {
  if (names == more) return;
  const std::vector<int32_t> known = match_distinct_names(more, names);
  for (size_t i = 0; i < more.size(); ++i) {
    if (known[i] < 0) names.push_back(more[i]);
  }
  sort_class_names(names);
}

void widen(Schema& merged, const Schema& other) {
  merged.has_lists |= other.has_lists;
  merged.has_class_folders &= other.has_class_folders;
  if (other.dtype == DType::F64) merged.dtype = DType::F64;
  if (other.target_dtype == DType::F64) merged.target_dtype = DType::F64;
  if (merged.decimal.empty()) merged.decimal = other.decimal;
  if (merged.targets.kind == TargetKind::Class) unite_names(merged.targets.names, other.targets.names);
  for (size_t i = 0; i < merged.columns.size(); ++i) {
    Column& column = merged.columns[i];
    unite_names(column.categories, other.columns[i].categories);
    if (other.columns[i].time == TimeKind::DateTime) column.time = TimeKind::DateTime;
    if (column.spelling.empty()) column.spelling = other.columns[i].spelling;
  }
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
  if (own == merged) return {};
  std::vector<int32_t> numbers = match_typed_names(own, merged);
  const auto lost = std::ranges::find(numbers, -1);
  if (lost == numbers.end()) return numbers;
  throw Error(fmt::format("one data set has the name {}, and the others have several that differ from it only in case",
                          in_quotes(own[lost - numbers.begin()])),
              "spell the name alike in all of them");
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
    check_schemas_agree(*shards.front(), *shard, merged);
    widen(merged, shard->schema());
  }
  return merged;
}

Renumbering renumbering_for(const Schema& own, const Schema& merged) {
  Renumbering renumbering;
  if (own.targets.kind == TargetKind::Class) renumbering.classes = new_numbers(own.targets.names, merged.targets.names);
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
