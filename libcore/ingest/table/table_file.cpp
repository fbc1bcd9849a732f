#include "ingest/table/table_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

CellSyntax syntax_of(const TableSource& source, const ShardOptions& options) {
  if (std::shared_ptr<DecimalMark> mark = source.decimal_mark()) return {std::move(mark), options.missing_lists()};
  return CellSyntax(decimal_option(options) == ',' ? ',' : '.', options.missing_lists());
}

}  // namespace

TableFile::TableFile(std::unique_ptr<TableSource> source, const ShardOptions& options)
    : source_(std::move(source)), syntax_(syntax_of(*source_, options)) {
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, int64_t> repeats;
  for (const std::string& spelled : source_->column_names()) {
    std::string plain = normalize_name(spelled);
    if (columns_.empty()) has_unnamed_index_ = has_header() && (plain.empty() || plain == "Unnamed: 0");
    if (plain.empty()) plain = std::to_string(columns_.size() + 1);
    std::string unique = plain;
    while (!taken.insert(unique).second) unique = fmt::format("{}.{}", plain, ++repeats[plain]);
    columns_.push_back(unique);
  }
}

std::optional<size_t> TableFile::find_column(std::string_view name) const {
  const std::vector<std::string>& names = columns();
  if (const auto exact = std::ranges::find(names, name); exact != names.end()) return exact - names.begin();
  if (const std::optional<int64_t> number = parse_integer(name)) {
    return *number >= 1 && *number <= std::ssize(names) ? std::optional<size_t>(*number - 1) : std::nullopt;
  }
  const std::string loose = loose_column_name(name);
  if (std::ranges::count(names, loose, loose_column_name) != 1) return std::nullopt;
  return std::ranges::find(names, loose, loose_column_name) - names.begin();
}

size_t TableFile::column(std::string_view name, std::string_view option) const {
  if (const std::optional<size_t> found = find_column(name)) return *found;
  const std::optional<std::string> closest = closest_word(name, columns());
  std::string hint = fmt::format("its columns are {}", list_text(columns()));
  if (closest) hint = fmt::format("did you mean {}? {}", in_quotes(*closest), hint);
  if (!has_header())
    hint = fmt::format("it seems to have no header: give a number from 1 to {}, or pass --header", columns().size());
  if (columns().size() == 1) hint += "; if there should be more, pass --delimiter";
  throw usage_error(fmt::format("{}: {} has no column {}", option, this->name(), in_quotes(name)), hint);
}

std::vector<size_t> TableFile::columns_in(const std::vector<std::string>& lists, std::string_view option) const {
  std::vector<size_t> found;
  for (const std::string& list : lists) {
    const bool is_one_name = std::ranges::count(columns(), list) > 0;
    for (const std::string_view name : is_one_name ? std::vector<std::string_view>{list} : split(list, ',')) {
      const size_t index = column(trim(name), option);
      if (std::ranges::count(found, index) == 0) found.push_back(index);
    }
  }
  return found;
}

std::vector<size_t> TableFile::named_targets(const ShardOptions& options) const {
  return options.label.empty() ? columns_in(options.regress, "--regress")
                               : std::vector{column(options.label, "--label")};
}

std::vector<size_t> TableFile::like_targets(const ShardOptions& options) const {
  const Schema& like = options.like.value();
  const std::vector<std::string> names = target_columns_of(like);
  const std::vector<size_t> dropped = columns_in(options.drop, "--drop");
  std::vector<size_t> found;
  for (const std::string& name : names) {
    const std::optional<size_t> index = find_column(name);
    if (index && std::ranges::count(dropped, *index) == 0) found.push_back(*index);
  }
  if (found.size() == names.size()) return found;
  // Targets without names are numbered, and the low numbers match columns of any table.
  if (found.empty() || std::ranges::all_of(names, [](const auto& name) { return parse_integer(name).has_value(); }))
    return {};
  throw partial_targets_error(names);
}

Error TableFile::partial_targets_error(const std::vector<std::string>& names) const {
  return Error(fmt::format("{} has only some of the targets {}", name(), list_text(names)),
               "add the others, or --drop those that it has");
}

std::string TableFile::describe() const {
  return fmt::format("{}: {}{}", name(), count_text(std::ssize(columns()), "column"), source_->describe());
}

bool TableFile::next(TableRow& row) {
  while (!batch_ || !batch_->next(row_)) {
    if (batch_) lines_before_batch_ += batch_->lines();
    batch_ = next_batch(std::vector(columns_.size(), CellUse::Text));
    if (!batch_) return false;
  }
  row.line = first_line() + lines_before_batch_ + row_.line;
  row.problem = row_.problem ? std::optional(row_.problem->at(place(row.line))) : std::nullopt;
  if (row_.is_fatal) throw Error(*row.problem);
  row.cells.resize(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) row.cells[i] = i < row_.cells.size() ? row_.cells[i] : "";
  return true;
}

std::vector<std::string> target_columns_of(const Schema& schema) {
  if (!schema.settings.label_name.empty()) return {schema.settings.label_name};
  return schema.targets.kind == TargetKind::Class ? std::vector<std::string>() : schema.targets.names;
}

std::string loose_column_name(std::string_view name) {
  std::string loose = fold_case(name);
  std::erase_if(
      loose, [](char letter) { return letter == '_' || letter == '-' || static_cast<unsigned char>(letter) <= ' '; });
  return loose;
}

bool is_id_name(std::string_view name) {
  const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
  return fold_case(name) == "id" || std::ranges::any_of(std::array{"Id", "ID", "_id", " id", ".id", "-id"}, ends_name);
}

}  // namespace convoy
