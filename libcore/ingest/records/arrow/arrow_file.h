#pragma once

#include <arrow/record_batch.h>

#include <memory>
#include <vector>

#include "ingest/records/parquet_request.h"

namespace convoy {

/// The size of a batch's buffers, without its dictionaries, which do not grow with the rows.
int64_t batch_bytes(const arrow::RecordBatch& batch);

/// A Parquet or Arrow IPC file, as record batches. Every failure throws an Error that names the file.
class ArrowFile {
 public:
  static std::unique_ptr<ArrowFile> open(const TablePart& part);
  virtual ~ArrowFile() = default;

  /// "Parquet" or "Arrow"
  virtual const char* format() const = 0;
  const arrow::Schema& schema() const { return *schema_; }
  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

  /// Call once, before next(). `fields` are indices into the schema: at least one, and rising.
  virtual void select(const std::vector<int>& fields) = 0;

  /// The next rows of the selected fields; null at the end.
  virtual std::shared_ptr<arrow::RecordBatch> next() = 0;

 protected:
  void set_contents(std::shared_ptr<arrow::Schema> schema, int64_t rows) {
    schema_ = std::move(schema);
    rows_ = rows;
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace convoy
