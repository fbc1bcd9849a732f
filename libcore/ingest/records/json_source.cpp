#include "ingest/records/json_source.h"

#include <limits>

#include "base/io/progress.h"
#include "ingest/io/text_stream.h"
#include "ingest/records/json_keys.h"
#include "ingest/records/json_splitter.h"

namespace convoy {

struct JsonSurvey {
  JsonKeys keys;
  std::vector<std::string> names;
  int64_t rows = 0;
  int64_t bytes = 0;
};

namespace {

constexpr size_t kJsonBatchCells = 64'000;

class JsonBatch final : public RowBatch {
 public:
  JsonBatch(JsonChunk chunk, const JsonKeys& keys, std::span<const CellUse> uses)
      : chunk_(std::move(chunk)), keys_(keys), uses_(uses.begin(), uses.end()) {}

  bool next(SourceRow& row) override {
    if (next_ == chunk_.records.size()) return false;
    const JsonChunk::Record& record = chunk_.records[next_++];
    row.line = record.line;
    row.cells.assign(uses_.size(), {});
    row.numbers.assign(uses_.size(), std::numeric_limits<double>::quiet_NaN());
    row.problem.reset();
    row.is_fatal = false;
    try {
      keys_.fill(parser_.parse(chunk_.text_of(record)), uses_, row);
    } catch (const Error& error) {
      row.problem = error;
    }
    return true;
  }

  int64_t lines() const override { return chunk_.lines; }
  size_t bytes() const override { return chunk_.text.size(); }

 private:
  JsonChunk chunk_;
  const JsonKeys& keys_;
  std::vector<CellUse> uses_;
  JsonRecordParser parser_;
  size_t next_ = 0;
};

/// A lone object that holds others is most likely a whole table, by columns or in a wrapper, and not a row.
void refuse_json_document(std::span<const JsonValue> object) {
  const auto nested =
      std::ranges::find_if(object.subspan(1), [](const JsonValue& value) { return value.children > 0; });
  if (nested == object.end()) return;
  throw Error(
      fmt::format("the file is one JSON object, with more inside {}, and not a list of rows", in_quotes(nested->key)),
      fmt::format("{}; if it is one row, pass --format jsonl", kJsonRowsHint));
}

JsonSplitter split_json(Inputs& inputs, size_t input, const ShardOptions& options) {
  return JsonSplitter(decode_stream(inputs.opener(input)(), options.encoding));
}

/// Reads the whole file, since a key may first appear in the last row. A row that is not valid JSON adds no keys.
JsonSurvey survey_json(JsonSplitter splitter, const ShardOptions& options) {
  JsonSurvey survey{JsonKeys(options.drop, options.labels)};
  Progress progress("finding keys", 0);
  JsonRecordParser parser;
  JsonChunk chunk;
  std::optional<Error> first_problem;
  const bool may_be_document =
      !splitter.is_array() && options.format != Format::Jsonl && !has_json_lines_extension(splitter.name());
  for (int64_t line = 1; splitter.next(chunk, kJsonBatchCells); line += chunk.lines) {
    const bool is_alone = survey.rows == 0 && chunk.records.size() == 1 && splitter.is_at_end();
    for (const JsonChunk::Record& record : chunk.records) {
      std::span<const JsonValue> values;
      try {
        values = parser.parse(chunk.text_of(record));
        if (is_alone && may_be_document) refuse_json_document(values);
        survey.keys.add(values, line + record.line);
        ++survey.rows;
      } catch (const Error& error) {
        const bool may_skip = options.skip_bad && values.empty();
        if (!may_skip) throw error.at(splitter.place(line + record.line));
        if (!first_problem) first_problem = error.at(splitter.place(line + record.line));
      }
    }
    progress.advance(std::ssize(chunk.records));
  }
  survey.names = survey.keys.number_columns();
  survey.bytes = splitter.bytes_read();
  if (!survey.names.empty()) return survey;
  throw first_problem.value_or(Error(fmt::format("{} holds no rows with keys", splitter.name()), kJsonRowsHint));
}

class JsonSource final : public TableSource {
 public:
  JsonSource(JsonSplitter splitter, std::shared_ptr<const JsonSurvey> survey)
      : splitter_(std::move(splitter)), survey_(std::move(survey)) {}

  const std::string& name() const override { return splitter_.name(); }
  std::vector<std::string> column_names() const override { return survey_->names; }
  std::string describe() const override { return splitter_.is_lines() ? " of JSON Lines" : " of JSON objects"; }
  std::string place(int64_t line) const override { return splitter_.place(line); }

  std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) override {
    if (const std::optional<JsonKeys::UnevenList> uneven = survey_->keys.find_uneven_list(uses))
      throw uneven->error.at(place(uneven->line));
    const size_t width = survey_->names.size();
    check_table_expansion(name(), survey_->rows, width, survey_->bytes);
    JsonChunk chunk;
    if (!splitter_.next(chunk, 1 + kJsonBatchCells / width)) return nullptr;
    return std::make_unique<JsonBatch>(std::move(chunk), survey_->keys, uses);
  }

 private:
  JsonSplitter splitter_;
  std::shared_ptr<const JsonSurvey> survey_;
};

}  // namespace

bool starts_like_json(std::string_view text) {
  text = trim(text);
  if (text.size() < 2) return false;
  const char second = trim(text.substr(1)).front();
  return text[0] == '{' ? second == '"' || second == '}' : text[0] == '[' && (second == '{' || second == '[');
}

bool has_json_lines_extension(std::string_view name) { return name.ends_with(".jsonl") || name.ends_with(".ndjson"); }

std::unique_ptr<TableSource> open_json_table(Inputs& inputs, size_t input, const ShardOptions& options) {
  std::shared_ptr<const JsonSurvey>& survey = inputs.json_survey(input);
  if (!survey) survey = std::make_shared<JsonSurvey>(survey_json(split_json(inputs, input, options), options));
  return std::make_unique<JsonSource>(split_json(inputs, input, options), survey);
}

}  // namespace convoy
