#include "ingest/records/arrow/part_reader.h"

#include <arrow/type.h>

#include <numeric>

#include "ingest/records/flattening.h"

namespace convoy {

PartReader::PartReader(const ParquetRequest& request, const arrow::Schema& schema, std::vector<bool> wanted,
                       size_t columns)
    : request_(request), schema_(schema), wanted_(std::move(wanted)), columns_(columns) {
  if (std::find(wanted_.begin(), wanted_.end(), true) == wanted_.end()) wanted_[0] = true;  // to count the rows
}

std::optional<PartRows> PartReader::next() {
  while (file_ || parts_opened_ < request_.parts.size()) {
    if (!file_) open_next_part();
    const TablePart& part = request_.parts[parts_opened_ - 1];
    const std::shared_ptr<arrow::RecordBatch> batch = file_->next();
    if (batch ? batch->num_rows() > file_->rows() - part_row_ : part_row_ != file_->rows()) {
      throw Error(fmt::format("{} is damaged: it does not hold the {} that it claims", part.name,
                              count_text(file_->rows(), "row")),
                  "download, copy or write it again");
    }
    if (!batch) file_.reset();
    if (!batch || batch->num_rows() == 0) continue;
    PartRows rows{&part, part_row_, batch->num_rows(), batch_bytes(*batch), arrow::ArrayVector(wanted_.size())};
    for (int i = 0; i < batch->num_columns(); ++i) rows.fields[selected_[i]] = batch->column(i);
    part_row_ += rows.rows;
    return rows;
  }
  return std::nullopt;
}

void PartReader::open_next_part() {
  const TablePart& part = request_.parts[parts_opened_++];
  file_ = ArrowFile::open(part);
  check_table_expansion(part.name, file_->rows(), columns_, file_->bytes());
  const std::vector<int> matches = match_fields(file_->schema(), part.name);
  std::vector<int> own_fields;
  selected_.clear();
  for (int i = 0; i < std::ssize(matches); ++i) {
    if (!wanted_[matches[i]]) continue;
    own_fields.push_back(i);
    selected_.push_back(matches[i]);
  }
  file_->select(own_fields);
  part_row_ = 0;
}

/// For each field of a part, the index of the first part's field with the same name.
std::vector<int> PartReader::match_fields(const arrow::Schema& own, const std::string& name) const {
  std::vector<int> matches(own.num_fields());
  std::iota(matches.begin(), matches.end(), 0);
  if (own.field_names() == schema_.field_names()) return matches;
  for (const auto& [having, lacking] : {std::pair(&own, &schema_), {&schema_, &own}}) {
    for (const std::string& field : having->field_names()) {
      if (lacking->GetFieldIndex(field) >= 0) continue;
      throw Error(fmt::format("{} and {} are not parts of one table: they differ in the column {}",
                              request_.parts[0].name, name, in_quotes(field)),
                  "name the files to read");
    }
  }
  for (int& match : matches) match = schema_.GetFieldIndex(own.field(match)->name());
  return matches;
}

}  // namespace convoy
