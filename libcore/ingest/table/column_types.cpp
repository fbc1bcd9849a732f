#include "ingest/table/column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

/// Up to this many distinct values are categories even if none repeats.
constexpr int64_t kFewCategories = 10;

/// A column with more distinct values is categorical only if the user says so.
constexpr int64_t kMostInferredCategories = 10'000;
/// With more distinct values, words such as "10-20 kg" are measurements rather than the names of ranges.
constexpr int64_t kMostRanges = 100;

/// A two-digit year is taken to come last. Throws Error if the dates make more sense with the year first.
void check_year_is_last(const Field& field, const WordKinds& kinds) {
  if (!kinds.are_mostly(kinds.year_first_dates) || !field.dates.formats.empty() ||
      field.dates.order != DateOrder::Unknown)
    return;
  if (kinds.are_mostly(kinds.dates) && kinds.year_first_range.span() >= kinds.date_range.span()) return;
  throw Error(fmt::format("{}: the dates of the column {} could start or end with the year", kinds.place,
                          in_quotes(field.name)),
              "say which with --date-format, as in %y-%m-%d for 24-12-31 or %d-%m-%y for 31-12-24");
}

/// The type of a field that has only words, or only numbers.
FieldType type_of_unmixed(Field& field, const FieldSurvey& survey, bool is_whole) {
  const FieldTally& tally = survey.tally;
  const WordKinds& kinds = survey.kinds;
  if (tally.words == 0) {
    const bool are_dates = tally.is_whole && tally.is_compact_dates && !is_id_name(field.name);
    return are_dates && (is_whole ? tally.numbers > 0 : tally.range.span() > 100) ? FieldType::Date : field.type;
  }
  if (!is_whole && kinds.words <= kFewCategories) return field.type;
  check_year_is_last(field, kinds);
  if (kinds.are_mostly(kinds.dates)) return FieldType::Date;
  if (kinds.are_mostly(kinds.times) && kinds.times > kFewCategories) return FieldType::Time;
  if (kinds.are_mostly(kinds.other_decimals)) return FieldType::Number;
  const bool has_one_unit =
      kinds.words > kMostRanges ? kinds.are_mostly(kinds.quantities) : is_whole && kinds.quantities == kinds.words;
  if (!has_one_unit || (kinds.quantities <= kFewCategories && !kinds.has_fractions)) return field.type;
  field.unit = kinds.unit;
  return FieldType::Number;
}

/// The type of a field with both numbers and words. A Number is read again, and its first word is then an error.
FieldType type_of_mixed(const Field& field, const FieldSurvey& survey) {
  const FieldTally& tally = survey.tally;
  const WordKinds& kinds = survey.kinds;
  if (field.type == FieldType::Mixed)
    return kinds.numbers > kFewCategories && kinds.are_mostly(kinds.numbers) ? FieldType::Number : field.type;
  if (kinds.are_mostly(kinds.dates) && tally.words > tally.numbers) return FieldType::Date;
  if (survey.is_text()) return field.type;
  const bool has_few_words = 20 * tally.words <= tally.numbers || (tally.words == 1 && tally.numbers > 1);
  const bool has_number_words = kinds.words == 0 || kinds.infinities > 0 || kinds.other_decimals > 0;
  return has_few_words || has_number_words ? FieldType::Number : FieldType::Mixed;
}

/// The order that a field's own dates show, if any.
DateOrder shown_order(const Field& field, const DateTally& dates) {
  if (dates.month_first.text.empty()) return dates.day_first.text.empty() ? DateOrder::Unknown : DateOrder::DayFirst;
  if (dates.day_first.text.empty()) return DateOrder::MonthFirst;
  throw Error(fmt::format("{}: the date {} in the column {} has its day first, but {} has {}", dates.day_first.place,
                          in_quotes(dates.day_first.text), in_quotes(field.name), dates.month_first.place,
                          in_quotes(dates.month_first.text)),
              "write all its dates one way, best as 2024-12-31");
}

/// Throws Error if a column's dates contradict the order from --date-format or --like, and some are ambiguous.
void check_order_as_said(const Field& field, const DateTally& dates, DateOrder shown) {
  if (shown == field.dates.order || dates.ambiguous.text.empty()) return;
  const DateTally::Example& example = shown == DateOrder::DayFirst ? dates.day_first : dates.month_first;
  throw Error(fmt::format("{}: the date {} has its {} first, but --date-format or --like says otherwise", example.place,
                          in_quotes(example.text), shown == DateOrder::DayFirst ? "day" : "month"),
              fmt::format("correct it; or, if all the column's dates are so, pass --date-format {}",
                          in_quotes(fmt::format("{}={}", field.name, format_of_order(shown)))));
}

/// Settles whether the day or the month comes first. A column's own dates decide, then --date-format, then the other
/// columns if they agree, then --like. Failing those, dates with dots have the day first.
bool settle_date_orders(TablePlan& plan, const TableSurvey& survey, const ShardOptions& options, bool is_whole) {
  std::set<DateOrder> shown;
  for (size_t i = 0; i < plan.fields.size(); ++i) shown.insert(shown_order(plan.fields[i], survey.fields()[i].dates));
  shown.erase(DateOrder::Unknown);

  bool changed = false;
  for (size_t i = 0; i < plan.fields.size(); ++i) {
    Field& field = plan.fields[i];
    const DateTally::Example& ambiguous = survey.fields()[i].dates.ambiguous;
    DateOrder order = shown_order(field, survey.fields()[i].dates);
    if (order != DateOrder::Unknown && field.dates.order != DateOrder::Unknown) {
      check_order_as_said(field, survey.fields()[i].dates, order);
      if (!is_whole) continue;
    }
    if (order == DateOrder::Unknown && is_whole && !ambiguous.text.empty()) {
      const bool is_given = !options.date_formats.empty() && field.dates.order != DateOrder::Unknown;
      order = shown.size() == 1 && !is_given ? *shown.begin() : field.dates.order;
      if (order == DateOrder::Unknown && ambiguous.text.find('.') <= 2) order = DateOrder::DayFirst;
      if (order == DateOrder::Unknown) {
        throw Error(fmt::format("{}: the date {} could have its day or its month first, and no date in the column {} "
                                "shows which",
                                ambiguous.place, in_quotes(ambiguous.text), in_quotes(field.name)),
                    "pass --date-format %d/%m/%Y if the day is first, or --date-format %m/%d/%Y if the month is");
      }
    }
    if (order == DateOrder::Unknown) continue;
    changed |= !ambiguous.text.empty() && (order == DateOrder::DayFirst) != (field.dates.order == DateOrder::DayFirst);
    field.dates.order = order;
  }
  return changed;
}

FieldUse choose_use_of_words(const Field& field, const FieldSurvey& survey) {
  const int64_t distinct = survey.distinct();
  const bool repeats = !survey.overflowed && (distinct <= kFewCategories || 2 * distinct <= survey.tally.words);
  const std::string name = in_quotes(field.name);
  const std::string cures = fmt::format("pass --categorical {} to give each value an input, or --drop {}", name, name);
  if (survey.kinds.look_like_dates() && (distinct > kFewCategories || survey.overflowed) && !is_id_name(field.name)) {
    throw Error(
        fmt::format("{}: the column {} has values such as {}, which look like dates of a spelling that is not known",
                    survey.kinds.place, name, in_quotes(survey.kinds.example)),
        "say how they are written with --date-format, as in %b-%y for Jan-24; or " + cures);
  }
  if (survey.kinds.are_measurements() && (!repeats || distinct > kMostRanges) && !is_id_name(field.name)) {
    throw Error(
        fmt::format("{}: the column {} has values such as {}, which hold numbers but are not one number or date",
                    survey.kinds.place, name, in_quotes(survey.kinds.example)),
        "give each number a column of its own, in one unit; or say how dates are written with --date-format; or " +
            cures);
  }
  if (!repeats || (distinct > kMostInferredCategories && is_id_name(field.name))) return FieldUse::FreeText;
  if (distinct <= kMostInferredCategories) return FieldUse::Category;
  throw Error(fmt::format("{}: the column {} has {} distinct values that repeat, such as {}", survey.kinds.place, name,
                          count_text(distinct), in_quotes(survey.names.names().front())),
              cures);
}

/// Throws Error for a row of totals, a repeated header, mixed currencies, or two-digit years of an unclear century.
void check_field_values(const Field& field, const FieldSurvey& survey, int64_t rows) {
  constexpr double kMostShortYears = 90 * 365.25 * 86'400;
  const std::string name = in_quotes(field.name);
  for (const auto& [index, place] : survey.suspect_words) {
    const std::string& word = survey.names.names()[index];
    if (survey.names.counts()[index] > 1 || (rows <= kFewCategories && word != field.name)) continue;
    throw Error(fmt::format("{}: with {} in the column {}, this is {}", place, in_quotes(word), name,
                            word == field.name ? "the header again" : "a row of totals"),
                fmt::format("delete the row; or, if it is a sample, pass --categorical {}", name));
  }
  if (std::popcount(survey.tally.currencies) > 1) {
    throw Error(fmt::format("the column {} has amounts in several currencies", name),
                fmt::format("convert them to one; or pass --numeric {} to ignore the signs", name));
  }
  if (survey.dates.has_short_years && survey.tally.range.span() > kMostShortYears) {
    throw Error(
        fmt::format(
            "the dates in the column {} have years of two digits on both sides of 50, so their century is not clear",
            name),
        "write the years with four digits");
  }
}

FieldUse choose_field_use(const Field& field, const FieldSurvey& survey, int64_t rows) {
  check_field_values(field, survey, rows);
  if (!field.is_feature()) return FieldUse::Target;
  if (field.has_dates()) return FieldUse::Date;
  if (field.type == FieldType::Number) return FieldUse::Number;
  if (survey.tally.numbers + survey.distinct() == 0 && !survey.overflowed) return FieldUse::Empty;
  if (field.type == FieldType::Category) return FieldUse::Category;
  if (survey.tally.words > 0) return choose_use_of_words(field, survey);
  return is_row_counter(field, survey, rows) ? FieldUse::Counter : FieldUse::Number;
}

}  // namespace

bool settle_field_types(TablePlan& plan, const TableSurvey& survey, const ShardOptions& options, bool is_whole) {
  bool changed = false;
  for (size_t i = 0; i < plan.fields.size(); ++i) {
    Field& field = plan.fields[i];
    const FieldSurvey& found = survey.fields()[i];
    const FieldType before = field.type;
    if (before != FieldType::Unknown && before != FieldType::Mixed) continue;
    if (before == FieldType::Unknown && (found.tally.numbers == 0 || found.tally.words == 0)) {
      field.type = type_of_unmixed(field, found, is_whole);
    } else if (is_whole) {
      field.type = type_of_mixed(field, found);
    }
    changed |= field.type != before;
  }
  // A column that has just turned out to hold dates may settle the order of another's.
  return changed || settle_date_orders(plan, survey, options, is_whole);
}

std::vector<FieldUse> choose_field_uses(const TablePlan& plan, const TableSurvey& survey) {
  std::vector<FieldUse> uses;
  for (size_t i = 0; i < plan.fields.size(); ++i)
    uses.push_back(choose_field_use(plan.fields[i], survey.fields()[i], survey.good_rows()));
  return uses;
}

bool counts_rows(const FieldSurvey& survey, int64_t rows) {
  constexpr double kMostMeanStep = 1.25;  // some rows may have been deleted
  const FieldTally& tally = survey.tally;
  return tally.is_whole && tally.rises && tally.numbers == rows && rows > 1 &&
         tally.range.span() <= kMostMeanStep * static_cast<double>(rows);
}

bool is_row_counter(const Field& field, const FieldSurvey& survey, int64_t rows) {
  static constexpr auto kCounterNames =
      std::to_array<std::string_view>({"index", "idx", "row", "rowid", "rownum", "rownumber", "rownames", "no", "nr",
                                       "sno", "srno", "slno", "serialno", "#"});
  const FieldTally& tally = survey.tally;
  std::string loose = loose_column_name(field.name);
  std::erase(loose, '.');
  if (!tally.is_whole) return false;
  if (field.is_index || loose == "id") return true;
  if (is_id_name(field.name)) return tally.rises && tally.numbers == rows && rows > 1;
  const bool is_first_unnamed = field.name == "1" && tally.range.least <= 1 && rows >= kFewCategories;
  return counts_rows(survey, rows) && (is_first_unnamed || std::ranges::count(kCounterNames, loose) > 0);
}

void check_label_values(const std::string& file, const Field& label, const FieldSurvey& survey,
                        const ShardOptions& options) {
  constexpr int64_t kMostGrades = 20;  // such as ratings in half stars
  const int64_t distinct = survey.distinct();
  const bool rarely_repeats = 2 * distinct > survey.tally.words;
  if (options.like || !label.is_inferred || distinct <= (rarely_repeats ? kFewCategories / 2 : kMostGrades)) return;
  std::vector<double> values;
  for (const std::string& name : survey.names.names()) {
    if (const std::optional<double> value = parse_number(name)) values.push_back(*value);
  }
  const std::string name = in_quotes(label.name);
  const std::string finding = fmt::format("{}: the label {} has {} distinct values in {}", file, name,
                                          count_text(distinct), count_text(survey.tally.words, "row"));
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
