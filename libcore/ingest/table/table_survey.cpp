#include "ingest/table/table_survey.h"

#include <fmt/format.h>

#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kLongestInferredCategory = 1000;
constexpr size_t kMaxNameBytes = size_t{160} << 20;
constexpr size_t kNameOverheadBytes = 112;

}  // namespace

TableSurvey::TableSurvey(const TablePlan& plan, const ShardOptions& options)
    : plan_(plan), options_(options), fields_(plan.fields.size()) {
  if (!plan.follows_like) return;
  for (size_t field = 0; field < options.like->columns.size(); ++field) {
    for (const std::string& category : options.like->columns[field].categories) fields_[field].names.add(category);
  }
}

void TableSurvey::start_table() { last_numbers_.assign(fields_.size(), std::nullopt); }

void TableSurvey::add(TableChunk& chunk, const TableFile& file, int64_t line) {
  std::vector<float> indices;
  for (const TableChunk::Word& word : chunk.words)
    indices.push_back(static_cast<float>(add_word(word, file, line + word.line)));
  std::vector<float>& values = chunk.block.values;
  for (size_t field = 0; field < fields_.size(); ++field) {
    const FieldTally& tally = chunk.tallies[field];
    add_tally(field, tally);
    // With both numbers and words the values are of no use: the field will be dropped, or read again.
    if (tally.words == 0 || tally.numbers > 0) continue;
    for (size_t i = field; i < values.size(); i += fields_.size()) {
      if (!std::isnan(values[i])) values[i] = indices[static_cast<size_t>(values[i])];
    }
  }
  good_rows_ += chunk.block.rows - std::ssize(chunk.block.bad_rows);
}

void TableSurvey::add_tally(size_t field, const FieldTally& tally) {
  FieldSurvey& survey = fields_[field];
  if (survey.is_text) return;
  survey.numbers += tally.numbers;
  survey.words += tally.words;
  survey.is_text = survey.overflowed && 10 * survey.words > survey.numbers;
  if (tally.numbers == 0) return;
  std::optional<double>& last = last_numbers_[field];
  survey.rises = survey.rises && tally.rises && (!last || tally.first > *last);
  survey.rise += tally.last - last.value_or(tally.first);
  last = tally.last;
}

int32_t TableSurvey::add_word(const TableChunk::Word& word, const TableFile& file, int64_t line) {
  const Field& field = plan_.fields[word.field];
  FieldSurvey& survey = fields_[word.field];
  if (survey.overflowed) return 0;
  if (field.type == FieldType::Unknown && !survey.stray) {
    survey.stray = stray_word_error(field, word.text, file.syntax()).at(file.place(line));
    survey.has_other_decimal = file.syntax().needs_other_decimal(word.text);
  }
  const size_t known = survey.names.names().size();
  const bool is_inferred = field.type == FieldType::Unknown || field.type == FieldType::Mixed;
  survey.overflowed = is_inferred && word.text.size() > kLongestInferredCategory;
  if (survey.overflowed) return 0;
  const int32_t index = survey.names.add(file.syntax().name(word.text));
  if (plan_.follows_like && field.is_feature() && index >= std::ssize(options_.like->columns[word.field].categories))
    survey.new_words += word.count;
  if (survey.names.names().size() == known) return index;

  survey.overflowed = is_inferred && known >= kMostInferredCategories;
  name_bytes_ += 2 * word.text.size() + kNameOverheadBytes;
  const auto limit = field.is_feature() ? static_cast<int64_t>(kMaxCategories) : kMaxTargets;
  if (index >= limit) {
    throw Error(fmt::format("{}: the column {} has over {} distinct values, which is the limit", file.place(line),
                            in_quotes(field.name), count_text(limit)),
                field.is_feature() ? "leave it out with --drop" : "to predict a number, use --regress");
  }
  if (name_bytes_ > kMaxNameBytes) {
    throw Error(
        fmt::format("{}: with the column {}, the names of categories and classes pass 160 MiB, which is the limit",
                    file.place(line), in_quotes(field.name)),
        "leave out the columns of text with --drop");
  }
  return index;
}

std::vector<bool> TableSurvey::text_fields() const {
  std::vector<bool> flags;
  for (const FieldSurvey& survey : fields_) flags.push_back(survey.is_text);
  return flags;
}

}  // namespace convoy
