#pragma once

#include "ingest/records/arrow/arrow_file.h"

namespace convoy {

/// Consecutive rows of one TablePart.
struct PartRows {
  const TablePart* part = nullptr;
  int64_t first_row = 0;  ///< within the part, from 0
  int64_t rows = 0;
  int64_t bytes = 0;
  arrow::ArrayVector fields;  ///< in the order of the first part's schema; null where they are not wanted
};

/// Reads the parts of a table in turn, and matches their fields by name.
class PartReader {
 public:
  /// `schema` is the first part's, and `wanted` has an entry for each of its fields. `columns` is the number of columns
  /// that the wanted fields make. `request` and `schema` must outlive the reader.
  PartReader(const ParquetRequest& request, const arrow::Schema& schema, std::vector<bool> wanted, size_t columns);

  /// Returns at least one row, or nothing at the end.
  std::optional<PartRows> next();

 private:
  void open_next_part();
  std::vector<int> match_fields(const arrow::Schema& own, const std::string& name) const;

  const ParquetRequest& request_;
  const arrow::Schema& schema_;
  std::vector<bool> wanted_;
  size_t columns_;
  size_t parts_opened_ = 0;
  std::unique_ptr<ArrowFile> file_;
  std::vector<int> selected_;  // for each column of the file's batches, its field in schema_
  int64_t part_row_ = 0;
};

}  // namespace convoy
