#include "data/encoding/table_columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/encoding/input_encoder.h"

namespace convoy {
namespace {

constexpr const char* kLikeHint =
    "shard it with --like and the model, so that its columns are read as the training data's were";

std::vector<std::string> names_of_columns(const std::vector<Column>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  return names;
}

}  // namespace

std::vector<Column> columns_of(const InputForm& form) {
  std::vector<Column> columns = form.columns;
  for (int64_t i = 1; i <= form.channels() && form.kind == InputKind::Array; ++i)
    columns.push_back({std::to_string(i)});
  return columns;
}

std::vector<int32_t> match_columns(const InputEncoding& model, const DatasetInput& data) {
  const InputForm& form = data.form();
  // An array has no names to tell which of its columns are the extra ones.
  if (model.form.kind != form.kind &&
      (model.form.shape != form.shape || form.kind == InputKind::Sparse || model.form.kind == InputKind::Sparse))
    throw input_mismatch(model, data);
  const std::vector<Column> wanted = columns_of(model.form);
  const std::vector<Column> found = columns_of(form);
  const std::vector<std::string> names = names_of_columns(takes_columns_in_order(model.form, form) ? wanted : found);
  std::vector<int32_t> sources = match_distinct_names(names_of_columns(wanted), names);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string name = in_quotes(wanted[i].name);
    if (sources[i] < 0) {
      throw Error(
          fmt::format("{} lacks the column {}, which the model needs; it has {}", data.name(), name, list_text(names)),
          kLikeHint);
    }
    if (wanted[i].is_like(found[sources[i]])) continue;
    throw Error(fmt::format("the column {} holds {} in {}, but {} in the model", name,
                            found[sources[i]].describe_values(), data.name(), wanted[i].describe_values()),
                kLikeHint);
  }
  return sources;
}

bool takes_columns_in_order(const InputForm& model, const InputForm& data) {
  return model.kind == InputKind::Array && data.kind == InputKind::Table && data.columns[0].name != "1";
}

}  // namespace convoy
