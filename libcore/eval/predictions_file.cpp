#include "eval/predictions_file.h"

#include "base/io/console.h"
#include "base/io/csv.h"
#include "base/io/output_file.h"
#include "comm/collectives.h"
#include "comm/together.h"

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

}  // namespace

PredictionsFile::PredictionsFile(const Dataset& data, const Preprocessing& model, int ranks)
    : schema_(data.schema()),
      targets_(model.targets),
      prediction_dtype_(model.numbers.dtype()),
      far_(model, data),
      most_waiting_bytes_(ceil_div(kGatheredRowBytes, ranks)) {
  if (far_.any()) warn(far_.describe() + "; the last column of the predictions, out_of_range, marks such rows");
}

std::string PredictionsFile::header() const {
  std::string line = "id";
  const auto add_for_each_name = [&](const std::string& prefix) {
    for (const std::string& name : targets_.names) add_text_field(line, prefix + name);
  };
  if (targets_.kind == TargetKind::Class) {
    line += has_labels() ? ",label,prediction" : ",prediction";
    add_for_each_name("p_");
  } else if (targets_.outputs() == 1) {
    line += has_labels() ? ",target,prediction" : ",prediction";
  } else {
    if (has_labels()) add_for_each_name("target_");
    add_for_each_name("prediction_");
  }
  return line + (far_.any() ? ",out_of_range\n" : "\n");
}

void PredictionsFile::add(const Batch& batch, int64_t index, const Answer& answer) {
  const int64_t source = batch.sources[index];
  const auto target = std::span(batch.plain_targets).subspan(index * targets_.values(), targets_.values());
  line_.clear();
  append_csv_text(line_, batch.ids[index].empty() ? schema_.row_name(source) : batch.ids[index]);
  if (targets_.kind == TargetKind::Class) {
    if (has_labels()) add_text_field(line_, targets_.names[static_cast<size_t>(target[0])]);
    add_text_field(line_, targets_.names[answer.best_class]);
    add_number_fields(line_, answer.probabilities, DType::F32);
  } else {
    if (has_labels()) add_number_fields(line_, target, schema_.target_dtype);
    add_number_fields(line_, answer.numbers, prediction_dtype_);
  }
  if (far_.any()) add_text_field(line_, far_.names_at(batch.positions.begin + index));
  line_ += '\n';
  append_keyed_line(rows_, source, line_);
}

void PredictionsFile::gather(Communicator& ranks) {
  append_on_root(ranks, rows_);
  on_root(ranks, [&] { sorter_.add(rows_); });
  rows_.clear();
}

void PredictionsFile::write(const Path& path) {
  OutputFile file(path);
  file.write(bytes_of(header()));
  sorter_.drain([&](ByteView lines) { file.write(lines); });
  file.commit();
}

}  // namespace convoy
