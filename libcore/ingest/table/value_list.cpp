#include "ingest/table/value_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "ingest/table/open_table.h"

namespace convoy {
namespace {

constexpr size_t kFewLines = 10;
constexpr size_t kComparedLines = 1000;

/// "3,cat" has two fields, but "tench, Tinca tinca" is a name.
bool has_several_fields(std::string_view line) {
  for (size_t at = 0; (at = line.find_first_of(",;|\t", at)) != std::string_view::npos; ++at) {
    if (line[at] == '\t' || at + 1 == line.size() || line[at + 1] != ' ') return true;
  }
  return false;
}

/// Whether the lines are names, which may have spaces and commas, and not "7 cat" or "0 1 0".
bool are_whole_names(const std::vector<std::string>& lines) {
  std::set<std::string_view> first_words;
  size_t spaced = 0;
  size_t numbered = 0;
  size_t one_hot = 0;
  for (const std::string_view line : lines) {
    const std::string_view word = line.substr(0, line.find_first_of(", "));
    first_words.insert(word);
    spaced += word.size() < line.size() ? 1 : 0;
    numbered += word.size() < line.size() && parse_number(word) ? 1 : 0;
    one_hot += line.find_first_not_of("01.e+, ") == std::string_view::npos && word.size() < line.size() ? 1 : 0;
  }
  const bool all_differ = spaced == lines.size() && first_words.size() == lines.size();
  const bool start_with_ids = all_differ && (spaced > kFewLines || 2 * numbered > spaced);
  return !start_with_ids && 2 * one_hot <= lines.size() && std::ranges::none_of(lines, has_several_fields);
}

/// Whether the lines are names with ";" between them. In a table, every line would have a separator.
bool are_lists_of_labels(const std::vector<std::string>& lines) {
  const auto has = [](char letter) {
    return [letter](const std::string& line) { return line.find(letter) != std::string::npos; };
  };
  return std::ranges::any_of(lines, has(';')) && 2 * std::ranges::count_if(lines, has(',')) <= std::ssize(lines) &&
         std::ranges::none_of(lines, has('\t')) && !std::ranges::all_of(lines, has(';'));
}

/// Whether the lines, below any header, are single numbers, which may be written 1,5 or $1,200.
bool are_whole_numbers(const std::vector<std::string>& lines, const TableFile& table, const ShardOptions& options) {
  const auto is_value = [](const CellSyntax& syntax, const std::string& line) {
    return line.find(' ') == std::string::npos && !syntax.is_word(line);
  };
  const auto is_either = [&](const std::string& line) {
    return is_value(CellSyntax('.'), line) || is_value(CellSyntax(','), line);
  };
  const auto has_unit = [](const std::string& line) { return CellSyntax('\0').quantity(line).has_value(); };
  const bool has_one_name =
      lines.size() > 1 && !is_either(lines[0]) && lines[0].find_first_of(",;|\t ") == std::string::npos;
  if ((has_one_name && CellSyntax('\0').is_number(lines[1])) ||
      2 * std::ranges::count_if(lines, has_unit) > std::ssize(lines))
    return true;
  const auto first = std::ranges::find_if(lines, is_either);
  if (first == lines.end() || !std::all_of(first, lines.end(), is_either)) return false;
  if (first != lines.begin()) return !has_several_fields(first[-1]);
  const auto is_pair = [](const std::string& line) {
    const std::vector<std::string_view> parts = split(line, ',');
    return parts.size() > 1 && std::ranges::all_of(parts, [](auto part) { return parse_number(part).has_value(); });
  };
  if (!std::ranges::all_of(lines, is_pair)) return true;
  if (!options.decimal.empty()) return options.decimal == ",";
  throw Error(fmt::format("{}: {} could be one number or several, and no header shows which", table.name(),
                          in_quotes(lines[0])),
              "pass --decimal , if the comma is a decimal mark, or --decimal . if it separates numbers");
}

}  // namespace

void keep_lines_whole(Inputs& file, TargetKind kind, ShardOptions& options) {
  ShardOptions whole = options;
  whole.delimiter = '\x1f';
  whole.no_header = true;
  whole.decimal = '.';
  TableFile table = open_table(file, 0, whole);
  std::vector<std::string> lines;
  for (TableRow row; lines.size() < kComparedLines && table.next(row);) lines.push_back(row.cells[0]);
  const auto are_whole = [&] {
    if (kind == TargetKind::Numbers) return are_whole_numbers(lines, table, options);
    return are_whole_names(lines) || (kind == TargetKind::Labels && are_lists_of_labels(lines));
  };
  if (table.has_header() || !are_whole()) return;
  options.delimiter = whole.delimiter;
  options.no_header = true;
}

}  // namespace convoy
