#include "ingest/table/column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/console.h"
#include "base/text.h"

namespace convoy {
namespace {

/// So few distinct values are categories even if none repeats.
constexpr int64_t kFewCategories = 10;

int64_t count_numeric_names(const FieldSurvey& survey) {
  return std::ranges::count_if(survey.names.names(),
                               [](const std::string& name) { return parse_number(name).has_value(); });
}

bool has_few_strays(const FieldSurvey& survey) {
  return 20 * survey.words <= survey.numbers || (survey.words <= 3 && survey.numbers >= 2 * survey.words);
}

bool is_row_counter(const Field& field, const FieldSurvey& survey, int64_t rows) {
  constexpr double kFewestSteps = 9;
  constexpr double kMostMeanStep = 1.25;  // some rows may have been deleted
  const std::string loose = loose_column_name(field.name);
  if (field.is_index || loose == "id") return true;
  if (!survey.rises || survey.numbers < rows || survey.rise == 0) return false;
  const auto ends_name = [&](std::string_view ending) { return field.name.ends_with(ending); };
  const bool has_counter_name =
      loose == "index" || loose == "row" || std::ranges::any_of(std::array{"Id", "ID", "_id", " id", ".id"}, ends_name);
  return has_counter_name || (survey.rise >= kFewestSteps && survey.rise <= kMostMeanStep * static_cast<double>(rows));
}

FieldUse choose_field_use(const Field& field, const FieldSurvey& survey, int64_t rows) {
  const int64_t distinct = std::ssize(survey.names.names());
  if (!field.is_feature()) return FieldUse::Target;
  if (field.type == FieldType::Number) return FieldUse::Number;
  if (survey.overflowed) return FieldUse::FreeText;
  if (survey.numbers + distinct == 0) return FieldUse::Empty;
  if (field.type == FieldType::Category) return FieldUse::Category;
  if (distinct == 0) return is_row_counter(field, survey, rows) ? FieldUse::Counter : FieldUse::Number;
  return distinct > kFewCategories && 2 * distinct > survey.words ? FieldUse::FreeText : FieldUse::Category;
}

}  // namespace

bool MixedFields::settle(TablePlan& plan, const TableSurvey& survey, const ShardOptions& options, SampleSink& sink) {
  constexpr size_t kFewStrayWords = 5;
  bool changed = false;
  for (size_t i = 0; i < plan.fields.size(); ++i) {
    FieldType& type = plan.fields[i].type;
    const FieldSurvey& field = survey.fields()[i];
    std::optional<Error> stray;
    if (type == FieldType::Unknown && field.words > 0) {
      if (field.has_other_decimal) throw Error(*field.stray);
      if (field.numbers == 0 || field.is_text) continue;
      if (has_few_strays(field)) {
        stray = field.stray;
      } else {
        const bool has_few_words = !field.overflowed && field.names.names().size() <= kFewStrayWords;
        mixed_.emplace(i, FirstReading{*field.stray, has_few_words || 9 * field.words <= field.numbers});
        type = FieldType::Mixed;
        changed = true;
      }
    } else if (type == FieldType::Mixed && mixed_.at(i).could_be_strays) {
      // Measurements among which "unknown" is common, and not categories such as 0, 1, 2 and 3+.
      if (field.overflowed || count_numeric_names(field) > kFewCategories) stray = mixed_.at(i).stray;
    }
    if (!stray) continue;
    if (!options.skip_bad) sink.reject(*stray);
    type = FieldType::Number;
    changed = true;
  }
  return changed;
}

std::vector<FieldUse> choose_field_uses(const TablePlan& plan, const TableSurvey& survey) {
  std::vector<FieldUse> uses;
  for (size_t i = 0; i < plan.fields.size(); ++i)
    uses.push_back(choose_field_use(plan.fields[i], survey.fields()[i], survey.good_rows()));
  return uses;
}

void check_label_values(const std::string& file, const Field& label, const FieldSurvey& survey,
                        const ShardOptions& options) {
  constexpr int64_t kMostGrades = 20;  // such as ratings in half stars
  const int64_t distinct = std::ssize(survey.names.names());
  const bool rarely_repeats = 2 * distinct > survey.words;
  if (options.like || label.is_confirmed || distinct <= (rarely_repeats ? kFewCategories / 2 : kMostGrades)) return;
  std::vector<double> values;
  for (const std::string& name : survey.names.names()) {
    if (const std::optional<double> value = parse_number(name)) values.push_back(*value);
  }
  const std::string name = in_quotes(label.name);
  const std::string finding = fmt::format("{}: the label {} has {} distinct values in {}", file, name,
                                          count_text(distinct), count_text(survey.words, "row"));
  if (2 * std::ssize(values) <= distinct) {
    if (rarely_repeats && distinct > kMostGrades) warn(finding + ", so most classes have one sample");
    return;
  }
  if (std::ranges::any_of(values, [](double value) { return value != std::floor(value); })) {
    throw usage_error(
        finding + ", and some are fractions",
        fmt::format("to predict a number, use --regress {}; if they are classes, add --categorical {}", name, name));
  }
  const auto [least, most] = std::ranges::minmax(values);
  if (distinct > kMostGrades && most - least > 1.1 * static_cast<double>(distinct))
    warn(fmt::format("{}, and each becomes a class; to predict a number, use --regress {}", finding, name));
}

}  // namespace convoy
