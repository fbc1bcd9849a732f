#include "ingest/table/column_report.h"

#include <fmt/format.h>

#include <unordered_set>

#include "base/io/console.h"
#include "base/text.h"
#include "data/encoding/calendar.h"
#include "ingest/targets/names.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

std::string dates_text(const Field& field, const DateTally& dates) {
  if (field.type == FieldType::Time) return "time of day";
  const char* kind = dates.has_times ? "date and time" : "date";
  if (dates.ambiguous.text.empty()) return kind;
  return fmt::format("{}, with the {} first", kind, field.dates.order == DateOrder::DayFirst ? "day" : "month");
}

/// `known` is the number of categories that --like has, which come first among `names`.
std::string field_role_text(const Field& field, const FieldSurvey& survey, FieldUse use, int64_t rows,
                            const std::vector<std::string>& names, std::optional<size_t> known) {
  constexpr int64_t kFewestCounted = 10;
  const auto distinct = std::ssize(std::unordered_set<std::string_view>(names.begin(), names.end()));
  std::string text;
  switch (use) {
    case FieldUse::Target: return field.type == FieldType::Label ? "label, " + count_text(distinct, "class") : "target";
    case FieldUse::FreeText: {
      const bool has_words = std::ranges::count(survey.kinds.example, ' ') > 1;
      return fmt::format("dropped as ids or free text, such as {} (--categorical keeps it){}",
                         in_quotes(survey.kinds.example), has_words ? "; --text and --tokenizer read it as text" : "");
    }
    case FieldUse::Counter: return "dropped as a row counter (--numeric keeps it)";
    case FieldUse::Empty: return "dropped, since it has no values";
    case FieldUse::Date:
      text = dates_text(field, survey.dates);
      if (field.type == FieldType::Date && survey.tally.numbers > 0) {
        const MinMax& range = survey.tally.range;
        text += fmt::format(", from {} to {}", time_text(range.least, TimeKind::Date),
                            time_text(range.most, TimeKind::Date));
      }
      break;
    case FieldUse::Number:
      text = field.unit.empty() ? "number" : "number, in " + printable(field.unit);
      if (field.is_inferred && rows >= kFewestCounted && counts_rows(survey, rows))
        text += ", rising with the rows (--drop it if it only counts them)";
      if (field.is_inferred && is_weight_name(field.name)) text += " (if it weights the samples, pass --weight)";
      break;
    case FieldUse::Category:
      text = fmt::format("{} {}", count_text(distinct), distinct == 1 ? "category" : "categories");
  }
  if (const int64_t missing = rows - survey.tally.numbers - survey.tally.words; missing > 0)
    text += fmt::format(", {} missing", count_text(missing));
  if (!known) return text;
  const std::unordered_set<std::string_view> seen(names.begin(), names.begin() + static_cast<ptrdiff_t>(*known));
  int64_t unseen = 0;
  for (size_t i = *known; i < names.size(); ++i) unseen += seen.contains(names[i]) ? 0 : survey.names.counts()[i];
  if (unseen > 0) text += fmt::format(", {} with a category that --like has not seen", count_text(unseen, "sample"));
  return text;
}

}  // namespace

void report_columns(const TablePlan& plan, const TableSurvey& survey, const std::vector<FieldUse>& uses,
                    const std::vector<std::vector<std::string>>& names, const ShardOptions& options) {
  constexpr size_t kMostListedColumns = 200;
  const bool is_wide = plan.columns.size() > kMostListedColumns;
  std::vector<std::string> numbers;
  std::vector<bool> is_label(plan.columns.size());
  for (const int32_t column : match_column_names(plan.labels, plan.columns)) is_label.at(column) = true;
  for (size_t column = 0; column < plan.columns.size(); ++column) {
    const std::string& name = plan.columns[column];
    if (std::ranges::count(options.read_elsewhere, name) > 0) continue;
    std::string role = plan.follows_like ? "ignored" : "dropped by --drop";
    if (!plan.texts.empty()) {
      const bool is_second = plan.texts.size() == 2 && name == plan.texts[1];
      role = name == plan.texts[0] ? "text" : is_second ? "second text" : "ignored, since only the text is an input";
    }
    if (name == plan.weight) role = "weight";
    if (is_label[column]) role = plan.labels.size() == 1 ? "labels" : "label";
    if (is_label[column] && is_wide) continue;
    if (name == plan.group) role = "group";
    if (name == plan.id) role = name == plan.group ? "id and group" : "id";
    if (const int32_t field = plan.field_of_column[column]; field >= 0) {
      if (is_wide && uses[field] == FieldUse::Number) {
        numbers.push_back(name);
        continue;
      }
      std::optional<size_t> known;
      if (plan.follows_like && plan.fields[field].is_feature())
        known = options.like->input().columns[field].categories.size();
      role = field_role_text(plan.fields[field], survey.fields()[field], uses[field], survey.good_rows(), names[field],
                             known);
    }
    note(fmt::format("  {}: {}", printable(name), role));
  }
  if (is_wide && !plan.labels.empty()) note(fmt::format("  {}: labels", list_text(plan.labels)));
  if (!numbers.empty()) note(fmt::format("  {}: numbers", list_text(numbers)));
  for (size_t field = 0; field < uses.size(); ++field) {
    if (uses[field] == FieldUse::Category || uses[field] == FieldUse::Target)
      warn_of_similar_names(names[field], fmt::format("the column {}", in_quotes(plan.fields[field].name)));
  }
}

}  // namespace convoy
