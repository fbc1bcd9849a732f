#include "eval/predictions_file.h"

#include <cmath>

#include "base/io/console.h"
#include "base/io/csv.h"
#include "base/io/output_file.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "eval/scorer.h"

namespace convoy {
namespace {

constexpr int64_t kGatheredRowBytes = int64_t{8} << 20;

void add_text_field(std::string& line, std::string_view text) {
  line += ',';
  append_csv_text(line, text);
}

template <typename Values>
void add_number_fields(std::string& line, const Values& values, DType dtype) {
  for (const double value : values) {
    line += ',';
    append_csv_number(line, value, dtype);
  }
}

void add_labels_field(std::string& line, const std::vector<std::string>& names, FunctionRef<bool(size_t)> applies) {
  std::string joined;
  for (size_t label = 0; label < names.size(); ++label) {
    if (applies(label)) joined += (joined.empty() ? "" : ";") + names[label];
  }
  add_text_field(line, joined);
}

void insert_error_field(std::string& line, size_t at, double squares, int64_t values) {
  std::string field;
  add_number_fields(field, std::array{squares / static_cast<double>(values)}, DType::F64);
  line.insert(at, field);
}

}  // namespace

PredictionsFile::PredictionsFile(const Dataset& data, const Preprocessing& model, Path path, int ranks)
    : schema_(data.schema()),
      model_(model),
      targets_(model.targets),
      path_(std::move(path)),
      has_windows_(data.patch_grid().has_value()),
      far_(model, data),
      stored_(data),
      most_waiting_bytes_(ceil_div(kGatheredRowBytes, ranks)),
      windows_(data) {
  if (far_.any()) warn(far_.describe() + "; the last column of the predictions, out_of_range, marks such rows");
}

bool PredictionsFile::has_labels() const {
  const Targets& stored = schema_.targets;
  return model_.reconstructs_input ? stored.kind == TargetKind::Class && !stored.per_pixel
                                   : stored.kind != TargetKind::None;
}

std::string PredictionsFile::header() const {
  std::string line = "id";
  const auto add_for_each_name = [&](const std::string& prefix) {
    for (const std::string& name : targets_.names) add_text_field(line, prefix + name);
  };
  if (model_.reconstructs_input) {
    line += has_labels() ? ",label,error" : ",error";
  } else if (targets_.kind == TargetKind::NextToken) {
    line += ",tokens,loss,perplexity";
  } else if (targets_.kind != TargetKind::Numbers) {
    line += has_labels() ? ",label,prediction" : ",prediction";
    add_for_each_name("p_");
  } else if (targets_.outputs() == 1) {
    line += has_labels() ? ",target,prediction" : ",prediction";
  } else {
    if (has_labels()) add_for_each_name("target_");
    add_for_each_name("prediction_");
  }
  if (schema_.has_weights) line += ",weight";
  return line + (far_.any() ? ",out_of_range\n" : "\n");
}

void PredictionsFile::add_predictions(const Batch& batch, int64_t index, const Answer& answer) {
  if (targets_.kind == TargetKind::NextToken) {
    line_ += ',' + std::to_string(token_count(batch, index, model_.input().form.shape[0]));
    if (answer.loss) return add_number_fields(line_, std::array{*answer.loss, std::exp(*answer.loss)}, DType::F32);
    line_ += ",,";
    return;
  }
  const auto target = std::span(batch.plain_targets).subspan(index * targets_.values(), targets_.values());
  if (targets_.kind == TargetKind::Class) {
    if (has_labels()) add_text_field(line_, targets_.names[static_cast<size_t>(target[0])]);
    add_text_field(line_, targets_.names[answer.best_class]);
  } else if (targets_.kind == TargetKind::Labels) {
    if (has_labels()) add_labels_field(line_, targets_.names, [&](size_t label) { return target[label] != 0; });
    add_labels_field(line_, targets_.names, [&](size_t label) { return answer.has_label(label); });
  } else if (has_labels()) {
    add_number_fields(line_, target, schema_.target_dtype);
  }
  add_number_fields(line_, answer.probabilities, DType::F32);
  add_number_fields(line_, answer.numbers, model_.numbers.dtype());
}

PredictionsFile::WindowError PredictionsFile::error_of(const Batch& batch, int64_t index, const Answer& answer) const {
  WindowError error{.column_start = line_.size()};
  const std::span<const float> truth = scaled_targets(batch, index, answer.numbers.size());
  for (size_t i = 0; i < truth.size(); ++i) {
    if (std::isnan(truth[i])) continue;
    const double gap = answer.numbers[i] - unscaled_number(truth[i], model_.numbers, i % targets_.outputs());
    error.squares += gap * gap;
    ++error.values;
  }
  return error;
}

void PredictionsFile::add(const Batch& batch, int64_t index, const Answer& answer) {
  const int64_t source = batch.sources[index];
  const int64_t position = batch.positions.begin + index;
  if (has_windows_ && stored_.first_window(position) != position)
    return windows_.add(batch, index, batch.patches[index], bytes_of_value(error_of(batch, index, answer)));

  line_.clear();
  append_csv_text(line_, batch.ids[index].empty() ? schema_.row_name(source) : batch.ids[index]);
  WindowError error;
  if (model_.reconstructs_input) {
    if (has_labels()) add_text_field(line_, schema_.targets.names[stored_.read(position).label()]);
    error = error_of(batch, index, answer);
  } else {
    add_predictions(batch, index, answer);
  }
  if (schema_.has_weights) add_number_fields(line_, std::array{batch.weights[index]}, DType::F64);
  if (far_.any()) add_text_field(line_, far_.names_in(stored_.read(position)));
  line_ += '\n';
  if (has_windows_) {
    line_.insert(0, text_of(bytes_of_value(error)));
    return windows_.add(batch, index, batch.patches[index], bytes_of(line_));
  }
  if (model_.reconstructs_input) insert_error_field(line_, error.column_start, error.squares, error.values);
  append_keyed_line(rows_, source, line_);
}

void PredictionsFile::take_window(const CoreHead& head, ByteView values) {
  OpenRow& row = open_rows_[head.sample];
  row.windows[head.position] = load<WindowError>(values.data());
  row.line += text_of(values.subspan(sizeof(WindowError)));
  row.pixels += head.patch.core.pixels();
  if (row.pixels < pixels_in(head.patch.whole)) return;
  WindowError total;
  for (const auto& [position, window] : row.windows) {
    total.squares += window.squares;
    total.values += window.values;
  }
  insert_error_field(row.line, row.windows.at(head.sample).column_start, total.squares, total.values);
  append_keyed_line(rows_, head.source, row.line);
  open_rows_.erase(head.sample);
}

void PredictionsFile::gather(Communicator& ranks) {
  if (has_windows_) windows_.gather(ranks, [&](const CoreHead& head, ByteView values) { take_window(head, values); });
  append_on_root(ranks, rows_);
  on_root(ranks, [&] { sorter_.add(rows_); });
  rows_.clear();
}

void PredictionsFile::finish() {
  OutputFile file(path_);
  file.write(bytes_of(header()));
  sorter_.drain([&](ByteView lines) { file.write(lines); });
  file.commit();
}

}  // namespace convoy
