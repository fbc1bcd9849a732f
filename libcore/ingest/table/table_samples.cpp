#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/bad_sample.h"
#include "ingest/readers.h"
#include "ingest/table/column_report.h"
#include "ingest/table/open_table.h"
#include "ingest/table/table_pass.h"
#include "ingest/targets/names.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

/// For each field, the final spelling of each name in its survey. Several names may get the same spelling.
std::vector<std::vector<std::string>> spell_field_names(const TablePlan& plan, const TableSurvey& survey,
                                                        const std::vector<FieldUse>& uses,
                                                        const ShardOptions& options) {
  std::vector<std::vector<std::string>> spelled(uses.size());
  for (size_t i = 0; i < uses.size(); ++i) {
    const Field& field = plan.fields[i];
    const FieldSurvey& found = survey.fields()[i];
    if (uses[i] != FieldUse::Category && field.type != FieldType::Label) continue;
    spelled[i] = found.names.names();
    if (field.is_feature() ? plan.follows_like : options.like && options.like->targets.kind == TargetKind::Class) {
      spelled[i] = spell_as_known(
          spelled[i], field.is_feature() ? options.like->input().columns[i].categories : options.like->targets.names);
    } else if (field.is_inferred) {
      spelled[i] =
          unify_case(found.names, fmt::format("the column {} (--categorical keeps case apart)", in_quotes(field.name)));
    }
  }
  return spelled;
}

/// Describes a field of dates as a Column, with the spelling that --like will need.
Column date_column(const Field& field, const DateTally& dates) {
  Column column{.name = field.name, .time = dates.has_times ? TimeKind::DateTime : TimeKind::Date};
  if (field.type == FieldType::Time) column.time = TimeKind::Time;
  if (field.dates.order != DateOrder::Unknown) column.spelling = format_of_order(field.dates.order);
  if (dates.format >= 0) column.spelling = field.dates.formats[dates.format];
  if (dates.has_zones) column.spelling += "%z";
  return column;
}

/// Turns the rows of a finished reading into samples.
class TableSampleBuilder {
 public:
  TableSampleBuilder(const TablePlan& plan, TablePass& reading, const std::vector<FieldUse>& uses,
                     const std::vector<std::vector<std::string>>& names, Inputs& inputs)
      : plan_(plan), reading_(reading), inputs_(inputs), target_files_(inputs.options(), inputs.scratch()) {
    schema_.input().kind = InputKind::Table;
    schema_.input().text.columns = plan.texts;
    schema_.settings.id_name = plan.id;
    schema_.settings.weight_name = plan.weight;
    if (!plan.labels.empty()) labels_.emplace(plan.labels, inputs.options());
    schema_.settings.decimal = reading.decimal();
    schema_.sources = reading.sources();
    schema_.targets.kind = plan.target_kind;
    if (plan.follows_like) {
      schema_.input().dtype = inputs.options().like->input().dtype;
      if (schema_.settings.decimal.empty()) schema_.settings.decimal = inputs.options().like->settings.decimal;
    }
    for (size_t field = 0; field < uses.size(); ++field) add_field(field, uses[field], names[field]);
    schema_.input().shape = {std::ssize(schema_.input().columns)};
    doubles_.resize(features_.size());
    floats_.resize(features_.size());
  }

  bool has_features() const { return !features_.empty() || !plan_.texts.empty(); }

  Schema send(SampleSink& sink) {
    RowBlock block;
    for (size_t input = 0; input < inputs_.size(); ++input) {
      const Source& source = schema_.sources[input];
      target_files_.start_input(source.name, source.rows);
      if (input == 0) sink.start(has_own_targets() ? plan_.target_kind : target_files_.kind());
      target_files_.check_same_ids([&] { return open_table(inputs_, input, inputs_.options()); });
      for (int64_t row = 0; row < source.rows; row += block.rows) {
        reading_.store().read_next(block);
        send_block(block, sink);
      }
    }
    target_files_.describe(schema_);
    if (labels_) labels_->describe(schema_);
    return schema_;
  }

 private:
  struct Feature {
    size_t field;
    std::vector<int32_t> sorted;  // from the survey's numbers for categories to the schema's
  };

  bool has_own_targets() const { return plan_.target_kind != TargetKind::None; }

  void add_field(size_t index, FieldUse use, const std::vector<std::string>& names) {
    const Field& field = plan_.fields[index];
    const FieldSurvey& survey = reading_.survey().fields()[index];
    if (field.type == FieldType::Label) {
      schema_.settings.label_name = field.name;
      schema_.targets.names = names;
    } else if (use == FieldUse::Target) {
      schema_.targets.names.push_back(field.name);
    } else if (use == FieldUse::Category) {
      std::vector<std::string> categories = names;
      sort_class_names(categories);
      categories.erase(std::unique(categories.begin(), categories.end()), categories.end());
      features_.push_back({index, match_names(names, categories)});
      schema_.input().columns.push_back({field.name, std::move(categories)});
    } else if (use == FieldUse::Number || use == FieldUse::Date) {
      features_.push_back({index});
      schema_.input().columns.push_back(use == FieldUse::Date ? date_column(field, survey.dates)
                                                              : Column{.name = field.name, .spelling = field.unit});
      if (survey.tally.needs_doubles()) schema_.input().dtype = DType::F64;
    }
  }

  void send_block(const RowBlock& block, SampleSink& sink) {
    std::span<const double> values = block.values;
    std::span<const int32_t> bad_rows = block.bad_rows;
    ByteView texts = block.texts;
    const auto take_text = [&] {
      const ByteView text = texts.subspan(sizeof(uint32_t), load<uint32_t>(texts.data()));
      texts = texts.subspan(sizeof(uint32_t) + text.size());
      return text_of(text);
    };
    for (int64_t row = 0; row < block.rows; ++row, ++source_) {
      Sample sample{.source = source_};
      FirstSampleError faults;
      target_files_.read(sample, faults);
      if (!bad_rows.empty() && bad_rows.front() == row) {
        bad_rows = bad_rows.subspan(1);
        sink.reject(next_problem());
        continue;
      }
      const std::span<const double> fields = values.first(plan_.fields.size());
      values = values.subspan(fields.size());
      sample.inputs[0] = schema_.input().dtype == DType::F64 ? input_of(fields, doubles_) : input_of(fields, floats_);
      if (!plan_.texts.empty()) sample.inputs[0] = bytes_of(take_text());
      if (!plan_.weight.empty()) sample.weight = load<double>(bytes_of(take_text()).data());
      if (has_own_targets()) sample.target = labels_ ? labels_->target(take_text()) : target_of(fields);
      if (!plan_.id.empty()) sample.id = take_text();
      const std::string_view group = plan_.group.empty() ? std::string_view() : take_text();
      if (faults.fault()) {
        sink.reject(*faults.fault());
      } else {
        sink.add(sample, group);
      }
    }
  }

  template <typename Value>
  ByteView input_of(std::span<const double> fields, std::vector<Value>& input) const {
    for (size_t i = 0; i < features_.size(); ++i) {
      const double value = fields[features_[i].field];
      const std::vector<int32_t>& sorted = features_[i].sorted;
      input[i] = static_cast<Value>(sorted.empty() || std::isnan(value) ? value : sorted[static_cast<size_t>(value)]);
    }
    return std::as_bytes(std::span(input));
  }

  ByteView target_of(std::span<const double> fields) {
    if (plan_.target_kind == TargetKind::Numbers) return std::as_bytes(fields.last(schema_.targets.names.size()));
    label_ = static_cast<int32_t>(fields.back());
    return bytes_of_value(label_);
  }

  Error next_problem() {
    if (rejected_ < reading_.problems().size()) return reading_.problems()[rejected_++];
    return Error(fmt::format("data row {}", schema_.row_name(source_)));
  }

  const TablePlan& plan_;
  TablePass& reading_;
  Inputs& inputs_;
  TargetFiles target_files_;
  std::optional<LabelIndex> labels_;
  Schema schema_;
  std::vector<Feature> features_;
  std::vector<double> doubles_;
  std::vector<float> floats_;
  int32_t label_ = 0;
  int64_t source_ = 0;
  size_t rejected_ = 0;
};

}  // namespace

Schema read_table_samples(Inputs& inputs, SampleSink& sink, TextTokenizer* tokenizer) {
  const ShardOptions& options = inputs.options();
  TableFile first = open_table(inputs, 0, options);
  check_side_files_are_not(first, options);
  TablePlan plan = plan_table(first, options);
  plan.tokenizer = tokenizer;

  // Each column is taken to hold only numbers or only words, so that most tables are parsed once.
  std::optional<TablePass> reading(std::in_place, inputs, plan);
  for (bool is_settled = reading->read(std::move(first), sink); !is_settled;)
    is_settled = reading.emplace(inputs, plan).read(open_table(inputs, 0, options), sink);
  const TableSurvey& survey = reading->survey();
  if (plan.target_kind == TargetKind::Class)
    check_label_values(inputs.name(0), plan.fields.back(), survey.fields().back(), options);
  const std::vector<FieldUse> uses = choose_field_uses(plan, survey);
  if (!options.date_formats.empty() && !options.like && std::ranges::count(uses, FieldUse::Date) == 0) {
    throw usage_error(
        fmt::format("--date-format {} fits no column of {}", in_quotes(options.date_formats[0]), inputs.name(0)),
        "correct it; if the dates are written as plain numbers, name their column: --date-format COLUMN=FORMAT");
  }
  reading->report();
  const std::vector<std::vector<std::string>> names = spell_field_names(plan, survey, uses, options);
  TableSampleBuilder sampler(plan, *reading, uses, names, inputs);
  if (survey.good_rows() > 0) report_columns(plan, survey, uses, names, options);
  if (survey.good_rows() > 0 && !sampler.has_features() && options.read_elsewhere.empty()) {
    throw Error(fmt::format("{} has no column left to learn from", inputs.name(0)),
                "keep some with --numeric or --categorical; pass --delimiter if its fields were not told apart; if a "
                "column names images, give their folder with --image-dir; if it has text, name it with --text, and add "
                "--tokenizer");
  }
  return sampler.send(sink);
}

}  // namespace convoy
