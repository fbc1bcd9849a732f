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

bool is_float(DType dtype) { return dtype == DType::F32 || dtype == DType::F64; }

/// Whether the inputs are stored as float32 or float64 only as each command's values called for.
bool can_widen(const InputForm& form) {
  return is_float(form.dtype) && !form.has_lists && form.kind != InputKind::Raster;
}

bool inputs_agree(const InputForm& found, const InputForm& expected, const InputForm& merged) {
  const bool same_type =
      (found.dtype == expected.dtype && found.dtype == merged.dtype) || (can_widen(found) && can_widen(merged));
  const bool shape_may_vary = is_one_of(expected.kind, InputKind::Image, InputKind::Sparse, InputKind::Tokens) ||
                              (expected.kind == InputKind::Raster && found.channels() == expected.channels());
  return found.name == expected.name && found.kind == expected.kind && same_type &&
         found.shape.size() == expected.shape.size() && (found.shape == expected.shape || shape_may_vary);
}

bool schemas_agree(const Schema& found, const Schema& expected, const Schema& merged) {
  const Targets& targets = expected.targets;
  if (found.inputs.size() != expected.inputs.size() || found.has_weights != expected.has_weights ||
      found.targets.kind != targets.kind || found.targets.per_pixel != targets.per_pixel ||
      (targets.per_pixel && found.target_dtype != expected.target_dtype) ||
      (targets.kind == TargetKind::Numbers && !std::ranges::equal(found.targets.names, targets.names, is_same_name)))
    return false;
  for (size_t i = 0; i < found.inputs.size(); ++i) {
    if (!inputs_agree(found.inputs[i], expected.inputs[i], merged.inputs[i])) return false;
  }
  return true;
}

void check_schemas_agree(const ShardReader& first, const ShardReader& other, const Schema& merged) {
  if (first.schema().input().is_text() && other.schema().input().is_text())
    require_same_tokenizer(other.schema().input().text, other.name(), first.schema().input().text, first.name());
  if (!schemas_agree(other.schema(), first.schema(), merged)) {
    throw Error(fmt::format("{} holds {}, but {} holds {}", other.name(), other.schema().describe(), first.name(),
                            first.schema().describe()),
                "use together only data sets that were sharded alike");
  }
  const auto describe = [](const Column& column) {
    return fmt::format("{} ({})", in_quotes(column.name), column.describe_values());
  };
  for (size_t input = 0; input < merged.inputs.size(); ++input) {
    const std::vector<Column>& expected = first.schema().inputs[input].columns;
    const std::vector<Column>& found = other.schema().inputs[input].columns;
    for (size_t i = 0; i < found.size(); ++i) {
      if (is_same_name(found[i].name, expected[i].name) && found[i].is_like(expected[i])) continue;
      throw Error(fmt::format("column {} is {} in {}, but {} in {}", i + 1, describe(found[i]), other.name(),
                              describe(expected[i]), first.name()),
                  "shard the second with --like the first");
    }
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

void widen(InputForm& merged, const InputForm& other) {
  merged.has_lists |= other.has_lists;
  merged.text.max_length = std::max(merged.text.max_length, other.text.max_length);
  if (other.dtype == DType::F64) merged.dtype = DType::F64;
  for (size_t i = 0; i < merged.columns.size(); ++i) {
    Column& column = merged.columns[i];
    unite_names(column.categories, other.columns[i].categories);
    if (other.columns[i].time == TimeKind::DateTime) column.time = TimeKind::DateTime;
    if (column.spelling.empty()) column.spelling = other.columns[i].spelling;
  }
  if (is_one_of(merged.kind, InputKind::Image, InputKind::Raster)) {
    if (extent_of(merged.shape) != extent_of(other.shape)) merged.shape = with_extent(merged.shape, {});
    if (merged.resize != other.resize) merged.resize = 0;
    merged.shape[0] = std::max(merged.channels(), other.channels());
  }
  if (merged.kind == InputKind::Sparse) {
    const int64_t end = std::max(merged.first_index + merged.channels(), other.first_index + other.channels());
    merged.first_index = std::min(merged.first_index, other.first_index);
    merged.shape = {end - merged.first_index};
  }
}

void widen(Schema& merged, const Schema& other) {
  for (size_t i = 0; i < merged.inputs.size(); ++i) widen(merged.inputs[i], other.inputs[i]);
  merged.has_class_folders &= other.has_class_folders;
  if (other.target_dtype == DType::F64) merged.target_dtype = DType::F64;
  if (merged.settings.decimal.empty()) merged.settings.decimal = other.settings.decimal;
  if (merged.targets.kind != TargetKind::Numbers) unite_names(merged.targets.names, other.targets.names);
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

template <typename Count>
void move_counts(std::vector<Count>& counts, const std::vector<int32_t>& numbers, size_t size) {
  if (numbers.empty() || counts.empty()) return;
  std::vector<Count> moved(size);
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
  if (own.targets.kind != TargetKind::Numbers)
    renumbering.classes = new_numbers(own.targets.names, merged.targets.names);
  for (size_t input = 0; input < own.inputs.size(); ++input) {
    auto& categories = renumbering.categories.emplace_back();
    for (const Column& column : own.inputs[input].columns)
      categories.push_back(new_numbers(column.categories, merged.inputs[input].columns[categories.size()].categories));
  }
  return renumbering;
}

Statistics renumber(Statistics statistics, const Renumbering& renumbering, const Schema& merged) {
  move_counts(statistics.class_weights, renumbering.classes, merged.targets.names.size());
  move_counts(statistics.class_counts, renumbering.classes, merged.targets.names.size());
  for (size_t input = 0; input < merged.inputs.size(); ++input) {
    const std::vector<Column>& columns = merged.inputs[input].columns;
    for (size_t i = 0; i < columns.size(); ++i) {
      move_counts(statistics.inputs[input].category_counts[i], renumbering.categories[input][i],
                  columns[i].categories.size());
    }
  }
  return statistics;
}

}  // namespace convoy
