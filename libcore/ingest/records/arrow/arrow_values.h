#pragma once

#include <arrow/array/array_base.h>

#include "ingest/records/arrow/arrow_columns.h"
#include "ingest/records/arrow/part_reader.h"

namespace convoy {

bool is_list_type(const arrow::DataType& type);

/// The values of one column in some rows, as positions in an array that is neither a dictionary nor an extension.
class ArrowValues {
 public:
  static constexpr int64_t kMissing = -1;

  /// Follows the column's path into its field. Throws Error if a struct or a list has another size than the path
  /// expects. `rows` must outlive this object.
  ArrowValues(const PartRows& rows, const ArrowColumn& column);

  const std::shared_ptr<arrow::Array>& array() const { return array_; }
  const std::vector<int64_t>& positions() const { return positions_; }
  bool is_uuid() const { return is_uuid_; }

  /// The length of the first list that is not empty, or 0.
  int64_t first_list_length() const;

  /// A position for messages, such as "t.parquet, row 7". `row` is an index into positions().
  std::string place(size_t row) const;

 private:
  void unwrap();
  void enter(const NestingStep& step);

  const PartRows& rows_;
  std::shared_ptr<arrow::Array> array_;
  std::vector<int64_t> positions_;
  bool is_uuid_ = false;
};

}  // namespace convoy
