#include "ingest/targets/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/bad_sample.h"

namespace convoy {
namespace {

std::optional<bool> flag_of_word(std::string_view word) {
  constexpr std::array<std::string_view, 5> kYes{"1", "true", "yes", "t", "y"};
  constexpr std::array<std::string_view, 5> kNo{"0", "false", "no", "f", "n"};
  if (word == "0" || word == "1") return word == "1";
  const std::string folded = fold_case(word);
  if (std::ranges::count(kYes, folded) > 0) return true;
  return std::ranges::count(kNo, folded) > 0 ? std::optional(false) : std::nullopt;
}

/// `value` is empty if it is missing.
BadSample bad_flag(const std::string& column, const std::string& value) {
  if (value.empty())
    return BadSample(fmt::format("the label {} is missing", in_quotes(column)), "write 0 where a label does not apply");
  return BadSample(fmt::format("the label {} is {}, and not 0 or 1", in_quotes(column), value),
                   "write 0 or 1, false or true, or no or yes; for one class use --label, and for numbers --regress");
}

}  // namespace

std::vector<size_t> find_label_columns(const TableFile& table, const ShardOptions& options) {
  if (options.labels.empty()) {
    const bool follows_like = options.like && options.like->targets.kind == TargetKind::Labels;
    return follows_like && !options.names_targets() ? table.like_targets(options) : std::vector<size_t>();
  }
  std::vector<std::string> lists;
  for (const std::string& list : options.labels) {
    const auto is_part = [&](const std::string& column) {
      return column.starts_with(list + '.') && parse_integer(column.substr(list.size() + 1));
    };
    if (table.find_column(list) || std::ranges::none_of(table.columns(), is_part)) {
      lists.push_back(list);
    } else {
      std::ranges::copy_if(table.columns(), std::back_inserter(lists), is_part);
    }
  }
  return table.columns_in(lists, "--labels");
}

std::string parse_labels(const std::vector<std::string>& columns, FunctionRef<std::string_view(size_t)> cell,
                         const CellSyntax& syntax) {
  std::string parsed;
  if (columns.size() == 1) {
    for (const std::string_view name : split(cell(0), kLabelSeparator)) {
      if (!syntax.is_missing(trim(name))) parsed += syntax.name(trim(name)) + kLabelSeparator;
    }
    return parsed;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string_view text = cell(i);
    std::optional<bool> flag = flag_of_word(text);
    if (!flag) flag = flag_of_word(syntax.name(text));
    if (!flag) throw bad_flag(columns[i], syntax.is_missing_number(text) ? "" : in_quotes(text));
    parsed += *flag ? '1' : '0';
  }
  return parsed;
}

std::string parse_labels(const std::vector<std::string>& columns, std::span<const double> values) {
  std::string parsed;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0 && values[i] != 1)
      throw bad_flag(columns[i], std::isnan(values[i]) ? "" : fmt::format("{:g}", values[i]));
    parsed += values[i] == 1 ? '1' : '0';
  }
  return parsed;
}

LabelIndex::LabelIndex(std::vector<std::string> columns, const ShardOptions& options, bool are_names)
    : columns_(std::move(columns)), options_(options), are_names_(are_names) {
  const std::optional<Schema>& like = options.like;
  if (columns_.size() > 1 || !like || like->targets.kind != TargetKind::Labels) return;
  if (like->settings.label_name.empty() && like->targets.outputs() == 1 && !are_names) return;
  are_names_ = true;
  for (const std::string& name : like->targets.names) names_.add(name);
}

ByteView LabelIndex::target(std::string_view parsed) {
  target_.clear();
  if (columns_.size() > 1) {
    for (size_t i = 0; i < parsed.size(); ++i) {
      if (parsed[i] == '1') target_.push_back(static_cast<int32_t>(i));
    }
    return std::as_bytes(std::span(target_));
  }
  for (const std::string_view name : split(parsed, kLabelSeparator)) {
    if (!name.empty()) names_.count(target_.emplace_back(names_.add(name)));
  }
  if (std::ssize(names_.names()) > kMaxTargets) {
    throw Error(
        fmt::format("{} has over {} labels, which is the limit", in_quotes(columns_[0]), count_text(kMaxTargets)),
        "check what --labels names");
  }
  has_lists_ |= target_.size() > 1;
  empty_cells_ += target_.empty() ? 1 : 0;
  return std::as_bytes(std::span(target_));
}

void LabelIndex::describe(Schema& schema) const {
  schema.targets = {TargetKind::Labels, columns_};
  schema.settings.label_name.clear();
  if (columns_.size() > 1) return;

  const std::string column = in_quotes(columns_[0]);
  std::vector<std::string>& names = schema.targets.names = names_.names();
  const auto is_flag = [](const std::string& name) { return flag_of_word(name).has_value(); };
  if (!are_names_ && !has_lists_ && !names.empty() && std::ranges::all_of(names, is_flag)) {
    for (std::string& name : names) name = flag_of_word(name) == true ? columns_[0] : "";
    names.push_back(columns_[0]);  // even if no sample has the label
    if (empty_cells_ > 0) warn(fmt::format("{}: reading {} as 0", column, count_text(empty_cells_, "missing value")));
    return;
  }
  schema.settings.label_name = columns_[0];
  names = options_.like ? spell_as_known(names, options_.like->targets.names) : unify_case(names_, column);
  warn_of_similar_names(names, column);
  const auto is_list = [](const std::string& name) { return name.find_first_of(",| ") != std::string::npos; };
  if (const auto list = std::ranges::find_if(names, is_list); !has_lists_ && !options_.like && list != names.end()) {
    warn(fmt::format("{}: no sample has several labels; if {} is several, put ; between them", column,
                     in_quotes(*list)));
  }
}

void FlagTally::add(std::span<const double> row) {
  const auto ones = std::ranges::count(row, 1.0);
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::ranges::any_of(row, is_nan)) return;  // a bad sample either way
  are_flags_ = are_flags_ && ones + std::ranges::count(row, 0.0) == std::ssize(row);
  other_rows_ += ones == 1 ? 0 : 1;
  ++rows_;
}

}  // namespace convoy
