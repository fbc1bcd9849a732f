#include "ingest/table/table_samples.h"

#include <fmt/format.h>

#include "ingest/bad_sample.h"
#include "ingest/table/column_report.h"
#include "ingest/table/table_reading.h"
#include "ingest/target_files.h"

namespace convoy {
namespace {

/// Turns the rows of a finished reading into samples.
class TableSampler {
 public:
  TableSampler(const TablePlan& plan, TableReading& reading, const std::vector<FieldUse>& uses, Inputs& inputs)
      : plan_(plan), reading_(reading), target_files_(inputs.options(), inputs.scratch()) {
    schema_.kind = InputKind::Table;
    schema_.id_name = plan.id;
    schema_.sources = reading.sources();
    schema_.targets.kind = plan.target_kind;
    for (size_t field = 0; field < uses.size(); ++field) add_field(field, uses[field]);
    schema_.shape = {std::ssize(schema_.columns)};
    input_.resize(features_.size());
  }

  bool has_features() const { return !features_.empty(); }

  Schema send(SampleSink& sink) {
    RowBlock block;
    for (const Source& source : schema_.sources) {
      target_files_.start_input(source.name, source.rows);
      for (int64_t row = 0; row < source.rows; row += block.rows) {
        reading_.store().read_next(block);
        send_block(block, sink);
      }
    }
    if (!has_own_targets()) schema_.targets = target_files_.targets();
    return schema_;
  }

 private:
  struct Feature {
    size_t field;
    std::vector<int32_t> sorted;  // from the survey's numbers for categories to the schema's
  };

  bool has_own_targets() const { return plan_.target_kind != TargetKind::None; }

  void add_field(size_t field, FieldUse use) {
    const std::string& name = plan_.fields[field].name;
    const std::vector<std::string>& words = reading_.survey().fields()[field].names.names();
    if (plan_.fields[field].type == FieldType::Label) {
      schema_.label_name = name;
      schema_.targets.names = words;
    } else if (use == FieldUse::Target) {
      schema_.targets.names.push_back(name);
    } else if (use == FieldUse::Number || use == FieldUse::Category) {
      schema_.columns.push_back({name, words});
      sort_class_names(schema_.columns.back().categories);
      features_.push_back({field, match_names(words, schema_.columns.back().categories)});
    }
  }

  void send_block(const RowBlock& block, SampleSink& sink) {
    std::span<const float> values = block.values;
    std::span<const int32_t> bad_rows = block.bad_rows;
    ByteView texts = block.texts;
    const auto take_text = [&] {
      const ByteView text = texts.subspan(sizeof(uint32_t), load<uint32_t>(texts.data()));
      texts = texts.subspan(sizeof(uint32_t) + text.size());
      return text_of(text);
    };
    for (int64_t row = 0; row < block.rows; ++row, ++source_) {
      Sample sample{.source = source_};
      FirstFault target;
      target.attempt([&] { sample.target = target_files_.next(); });
      if (!bad_rows.empty() && bad_rows.front() == row) {
        bad_rows = bad_rows.subspan(1);
        sink.reject(next_problem());
        continue;
      }
      const std::span<const float> fields = values.first(plan_.fields.size());
      values = values.subspan(fields.size());
      sample.input = input_of(fields);
      if (has_own_targets()) sample.target = target_of(fields);
      if (!plan_.id.empty()) sample.id = take_text();
      const std::string_view group = plan_.group.empty() ? std::string_view() : take_text();
      if (target.fault()) {
        sink.reject(*target.fault());
      } else {
        sink.add(sample, group);
      }
    }
  }

  ByteView input_of(std::span<const float> fields) {
    for (size_t i = 0; i < features_.size(); ++i) {
      const float value = fields[features_[i].field];
      const std::vector<int32_t>& sorted = features_[i].sorted;
      input_[i] = sorted.empty() || std::isnan(value) ? value : static_cast<float>(sorted[static_cast<size_t>(value)]);
    }
    return std::as_bytes(std::span(input_));
  }

  ByteView target_of(std::span<const float> fields) {
    if (plan_.target_kind == TargetKind::Numbers) {
      const std::span<const float> numbers = fields.last(schema_.targets.names.size());
      numbers_.assign(numbers.begin(), numbers.end());
      return std::as_bytes(std::span(numbers_));
    }
    label_ = static_cast<int32_t>(fields.back());
    return bytes_of_value(label_);
  }

  Error next_problem() {
    if (rejected_ < reading_.problems().size()) return reading_.problems()[rejected_++];
    return Error(fmt::format("data row {}", schema_.row_name(source_)));
  }

  const TablePlan& plan_;
  TableReading& reading_;
  TargetFiles target_files_;
  Schema schema_;
  std::vector<Feature> features_;
  std::vector<float> input_;
  std::vector<double> numbers_;
  int32_t label_ = 0;
  int64_t source_ = 0;
  size_t rejected_ = 0;
};

}  // namespace

Schema read_table_samples(Inputs& inputs, SampleSink& sink) {
  const ShardOptions& options = inputs.options();
  TableInputs tables(inputs);
  std::unique_ptr<TableFile> first = tables.open(0);
  TablePlan plan = plan_table(*first, options);
  const bool has_label_files = !options.label_files.empty();
  const bool has_regress_files = !options.regress_files.empty();
  sink.start(has_label_files ? TargetKind::Class : (has_regress_files ? TargetKind::Numbers : plan.target_kind));

  // Each column is taken to hold only numbers or only words, so that most tables are parsed once.
  std::optional<TableReading> reading(std::in_place, tables, std::move(first), plan, sink);
  for (MixedFields mixed; mixed.settle(plan, reading->survey(), options, sink);)
    reading.emplace(tables, tables.open(0), plan, sink);

  const TableSurvey& survey = reading->survey();
  if (plan.target_kind == TargetKind::Class)
    check_label_values(inputs.name(0), plan.fields.back(), survey.fields().back(), options);
  const std::vector<FieldUse> uses = choose_field_uses(plan, survey);
  TableSampler sampler(plan, *reading, uses, inputs);
  reading->report();
  if (survey.good_rows() > 0) report_columns(plan, survey, uses);
  if (survey.good_rows() > 0 && !sampler.has_features()) {
    throw Error(fmt::format("{} has no column left to learn from", inputs.name(0)),
                "keep some with --numeric or --categorical, or pass --delimiter if its fields were not told apart");
  }
  return sampler.send(sink);
}

}  // namespace convoy
