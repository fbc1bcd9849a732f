#include "ingest/table/column_report.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/console.h"
#include "base/text.h"

namespace convoy {
namespace {

std::string field_role_text(const Field& field, const FieldSurvey& survey, FieldUse use, int64_t rows) {
  const int64_t distinct = std::ssize(survey.names.names());
  std::string text;
  switch (use) {
    case FieldUse::Target: return field.type == FieldType::Label ? "label, " + count_text(distinct, "class") : "target";
    case FieldUse::FreeText: return "dropped as free text (--categorical keeps it)";
    case FieldUse::Counter: return "dropped as a row counter (--numeric keeps it)";
    case FieldUse::Empty: return "dropped, since it has no values";
    case FieldUse::Number: text = "number"; break;
    case FieldUse::Category:
      text = fmt::format("{} {}", count_text(distinct), distinct == 1 ? "category" : "categories");
  }
  if (const int64_t missing = rows - survey.numbers - survey.words; missing > 0)
    text += fmt::format(", {} missing", count_text(missing));
  if (survey.new_words > 0)
    text += fmt::format(", {} with a category that --like has not seen", count_text(survey.new_words, "sample"));
  return text;
}

void warn_of_similar_names(const Field& field, const FieldSurvey& survey) {
  std::unordered_map<std::string, const std::string*> seen;
  for (const std::string& name : survey.names.names()) {
    std::string loose = loose_column_name(name);
    if (loose.ends_with('.')) loose.pop_back();
    if (loose.size() < 3 || parse_number(name)) continue;  // a and A, or B and B-, may well differ
    const auto [earlier, is_new] = seen.emplace(loose, &name);
    if (is_new) continue;
    warn(fmt::format("the column {} has both {} and {}, which are kept apart; if they mean the same, spell them alike",
                     in_quotes(field.name), in_quotes(*earlier->second), in_quotes(name)));
    return;
  }
}

}  // namespace

void report_columns(const TablePlan& plan, const TableSurvey& survey, const std::vector<FieldUse>& uses) {
  constexpr size_t kMostListedColumns = 200;
  const bool is_wide = plan.columns.size() > kMostListedColumns;
  std::vector<std::string> numbers;
  for (size_t column = 0; column < plan.columns.size(); ++column) {
    const std::string& name = plan.columns[column];
    std::string role = plan.follows_like ? "ignored" : "dropped by --drop";
    if (name == plan.group) role = "group";
    if (name == plan.id) role = name == plan.group ? "id and group" : "id";
    if (const int32_t field = plan.field_of_column[column]; field >= 0) {
      if (is_wide && uses[field] == FieldUse::Number) {
        numbers.push_back(name);
        continue;
      }
      role = field_role_text(plan.fields[field], survey.fields()[field], uses[field], survey.good_rows());
    }
    note(fmt::format("  {}: {}", printable(name), role));
  }
  if (!numbers.empty()) note(fmt::format("  {}: numbers", list_text(numbers)));
  for (size_t field = 0; field < uses.size(); ++field) {
    if (uses[field] == FieldUse::Category || uses[field] == FieldUse::Target)
      warn_of_similar_names(plan.fields[field], survey.fields()[field]);
  }
}

}  // namespace convoy
