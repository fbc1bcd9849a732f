#include "ingest/table/table_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kLongestInferredCategory = 1000;
constexpr size_t kMaxNameBytes = size_t{160} << 20;
constexpr size_t kMostAsides = 16;
constexpr size_t kNameOverheadBytes = 120;

bool is_type_open(const Field& field) { return field.type == FieldType::Unknown || field.type == FieldType::Mixed; }

/// Whether a word could mark a row of totals, or the header again.
bool is_total_or_header(std::string_view word, const Field& field) {
  const bool is_subtotal = word.ends_with(" Total") || word.starts_with("Subtotal");
  return is_subtotal || is_word_for_total(word) || (word == field.name && word.size() > 1 && !parse_number(word));
}

void merge_dates(DateTally& all, const DateTally& later, const TableFile& file, int64_t line) {
  for (const auto example : {&DateTally::day_first, &DateTally::month_first, &DateTally::ambiguous}) {
    if (!(all.*example).text.empty() || (later.*example).text.empty()) continue;
    all.*example = later.*example;
    (all.*example).place = file.place(line + (later.*example).line);
  }
  all.has_times |= later.has_times;
  all.has_zones |= later.has_zones;
  all.has_short_years |= later.has_short_years;
  if (all.format < 0) all.format = later.format;
}

}  // namespace

TableSurvey::TableSurvey(const TablePlan& plan, const ShardOptions& options)
    : plan_(plan), fields_(plan.fields.size()), table_tallies_(plan.fields.size()) {
  if (!plan.follows_like) return;
  for (size_t field = 0; field < options.like->input().columns.size(); ++field) {
    for (const std::string& category : options.like->input().columns[field].categories)
      fields_[field].names.add(category);
  }
}

void TableSurvey::add(TableChunk& chunk, const TableFile& file, int64_t line) {
  std::vector<double> indices;
  for (const TableChunk::Word& word : chunk.words) indices.push_back(add_word(word, file, line + word.line));
  for (const DateTally& dates : chunk.dates) merge_dates(fields_[dates.field].dates, dates, file, line);

  std::vector<double>& values = chunk.block.values;
  for (size_t field = 0; field < fields_.size(); ++field) {
    const FieldTally& tally = chunk.tallies[field];
    // Whether a chunk was parsed before its field turned out to be text depends on the number of threads.
    if (fields_[field].is_text()) continue;
    FieldTally& all = fields_[field].tally;
    const bool rose = all.rises;
    all.merge(tally);
    table_tallies_[field].merge(tally);
    all.rises = rose && table_tallies_[field].rises;
    // With both numbers and words the values are of no use: the field will be dropped, or read again.
    if (tally.words == 0 || tally.numbers > 0) continue;
    for (size_t i = field; i < values.size(); i += fields_.size()) {
      if (!std::isnan(values[i])) values[i] = indices[static_cast<size_t>(values[i])];
    }
  }
  good_rows_ += chunk.block.rows - std::ssize(chunk.block.bad_rows);
  if (values.empty()) return;
  last_row_.assign(values.end() - std::ssize(fields_), values.end());
  last_line_ = line + chunk.last_good_line;
}

void TableSurvey::finish_table(const TableFile& file) {
  constexpr int64_t kFewestRows = 10;  // 1, 2, 3 is no total
  const std::vector<FieldTally> tallies = std::exchange(table_tallies_, std::vector<FieldTally>(fields_.size()));
  const std::vector<double> last = std::exchange(last_row_, {});
  std::optional<size_t> summed;
  for (size_t field = 0; field < last.size(); ++field) {
    const FieldTally& tally = tallies[field];
    if (tally.numbers == 0 || tally.words > 0 || std::isnan(last[field])) continue;
    if (std::abs(tally.sum - 2 * last[field]) > 1e-5 * std::abs(last[field])) return;
    if (!summed && tally.numbers >= kFewestRows && std::abs(last[field]) > 1) summed = field;
  }
  if (!summed) return;
  throw Error(fmt::format("{}: this last row is a total: its {}, {}, is the sum of those above", file.place(last_line_),
                          in_quotes(plan_.fields[*summed].name), last[*summed]),
              "delete the row, or write Total in it");
}

int32_t TableSurvey::add_word(const TableChunk::Word& word, const TableFile& file, int64_t line) {
  const Field& field = plan_.fields[word.field];
  FieldSurvey& survey = fields_[word.field];
  if (survey.overflowed) return 0;
  const int64_t known = survey.distinct();
  const int32_t index = survey.names.add(file.syntax().name(word.text));
  survey.names.count(index, word.count);
  if (index < known) return index;

  if (field.is_inferred && !plan_.follows_like && survey.suspect_words.size() < kMostAsides &&
      is_total_or_header(word.text, field))
    survey.suspect_words.emplace_back(index, file.place(line));
  const size_t bytes = 2 * word.text.size() + kNameOverheadBytes;
  survey.name_bytes += bytes;
  name_bytes_ += bytes;
  const auto limit = field.is_feature() ? static_cast<int64_t>(kMaxCategories) : kMaxTargets;
  if (is_type_open(field)) {
    const std::string_view start = std::string_view(word.text).substr(0, kLongestInferredCategory);
    if (index < WordKinds::kMostWords) survey.kinds.add(start, file.place(line), file.syntax(), field.dates);
    if (index >= limit || start.size() < word.text.size()) overflow(survey);
  } else if (index >= limit) {
    throw Error(fmt::format("{}: the column {} has over {} distinct values, which is the limit", file.place(line),
                            in_quotes(field.name), count_text(limit)),
                field.is_feature() ? "leave it out with --drop" : "to predict a number, use --regress");
  }
  if (name_bytes_ > kMaxNameBytes) make_room(field, file.place(line));
  return index;
}

void TableSurvey::overflow(FieldSurvey& survey) {
  survey.overflowed = true;
  survey.names = {};
  survey.suspect_words = {};
  name_bytes_ -= std::exchange(survey.name_bytes, 0);
}

/// Gives up on the field whose words take the most memory, if they have hardly repeated so far.
void TableSurvey::make_room(const Field& field, const std::string& place) {
  const auto largest = std::ranges::max_element(fields_, {}, &FieldSurvey::name_bytes);
  const bool rarely_repeats = 2 * largest->distinct() > largest->tally.words;
  if (is_type_open(plan_.fields[largest - fields_.begin()]) && rarely_repeats &&
      largest->distinct() > WordKinds::kMostWords) {
    overflow(*largest);
    return;
  }
  throw Error(
      fmt::format("{}: with the column {}, the names of categories and classes pass 160 MiB, which is the limit", place,
                  in_quotes(field.name)),
      "leave out the columns of text with --drop");
}

std::vector<bool> TableSurvey::text_fields() const {
  std::vector<bool> flags;
  for (const FieldSurvey& survey : fields_) flags.push_back(survey.is_text());
  return flags;
}

}  // namespace convoy
