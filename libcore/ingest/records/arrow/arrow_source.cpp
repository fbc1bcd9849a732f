#include <arrow/type.h>
#include <arrow/util/thread_pool.h>

#include <limits>
#include <map>

#include "base/os/module.h"
#include "ingest/records/arrow/arrow_cells.h"
#include "ingest/records/flattening.h"

namespace convoy {
namespace {

/// Each column of a batch has a fixed cost, so a wide table's batches get more than the usual cells.
int64_t rows_per_batch(int64_t columns) {
  constexpr int64_t kUsualCells = 64'000;
  constexpr int64_t kMostCells = 500'000;
  constexpr int64_t kEnoughRows = 64;
  return std::max(kUsualCells / (columns + 1), std::min(kEnoughRows, 1 + kMostCells / (columns + 1)));
}

struct WantedColumn {
  size_t index;
  const ArrowColumn* column;
  CellUse use;
};

class ArrowBatch final : public RowBatch {
 public:
  ArrowBatch(PartRows rows, const std::vector<WantedColumn>& wanted, size_t width)
      : rows_(std::move(rows)), wanted_(wanted), width_(width) {}

  bool next(SourceRow& row) override {
    if (next_ == rows_.rows) return false;
    if (next_ == 0) start(row);
    row.line = next_;
    for (const auto& [index, numbers] : number_columns_) row.numbers[index] = numbers[next_];
    for (const auto& [index, texts] : text_columns_) row.cells[index] = texts[next_];
    ++next_;
    return true;
  }

  int64_t lines() const override { return rows_.rows; }
  size_t bytes() const override { return rows_.bytes + rows_.rows * wanted_.size() * sizeof(double); }

 private:
  void start(SourceRow& row) {
    row = {.cells = Cells(width_), .numbers = std::vector(width_, std::numeric_limits<double>::quiet_NaN())};
    cells_.reserve(wanted_.size());
    for (const WantedColumn& wanted : wanted_) {
      const ColumnCells& cells = cells_.emplace_back(read_column_cells(rows_, *wanted.column, wanted.use));
      if (!cells.numbers.empty()) number_columns_.emplace_back(wanted.index, cells.numbers.data());
      if (!cells.texts.empty()) text_columns_.emplace_back(wanted.index, cells.texts.data());
    }
  }

  PartRows rows_;
  const std::vector<WantedColumn>& wanted_;
  size_t width_;
  std::vector<ColumnCells> cells_;
  std::vector<std::pair<size_t, const double*>> number_columns_;
  std::vector<std::pair<size_t, const std::string_view*>> text_columns_;
  int64_t next_ = 0;
};

class ArrowSource final : public TableSource {
 public:
  explicit ArrowSource(ParquetRequest request)
      : request_(std::move(request)),
        first_(ArrowFile::open(request_.parts[0])),
        columns_(find_arrow_columns(request_, *first_)),
        part_starts_{{1, request_.parts.data()}} {}

  const std::string& name() const override { return request_.name; }

  std::vector<std::string> column_names() const override {
    std::vector<std::string> names;
    for (const ArrowColumn& column : columns_) names.push_back(column.name);
    return names;
  }

  std::string describe() const override {
    if (request_.file) return fmt::format(" of {}", first_->format());
    std::vector<std::string> files;
    for (const TablePart& part : request_.parts) files.push_back(part.path.filename().string());
    const bool is_partitioned = !request_.partition_keys.empty();
    return fmt::format(" of {}, in {}{} {}", first_->format(), count_text(std::ssize(files), "file"),
                       is_partitioned ? " partitioned by" : ":",
                       list_text(is_partitioned ? request_.partition_keys : files));
  }

  std::string place(int64_t line) const override {
    const auto& [start, part] = *std::prev(part_starts_.upper_bound(std::max<int64_t>(line, 1)));
    return fmt::format("{}, row {}", part->name, line - start + 1);
  }

  std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) override {
    if (!reader_) start(uses);
    if (!decoded_ || used_ == decoded_->rows) {
      decoded_.reset();
      decoded_ = reader_->next();
      used_ = 0;
      if (!decoded_) return nullptr;
      if (decoded_->first_row == 0) part_starts_[next_line_] = decoded_->part;
    }
    PartRows slice = *decoded_;
    slice.first_row += used_;
    slice.rows = std::min(decoded_->rows - used_, rows_per_batch(std::ssize(wanted_)));
    // A batch is one thread's work, and tokenising takes time by the byte.
    constexpr int64_t kTextBytes = int64_t{512} << 10;
    if (std::ranges::count(wanted_, CellUse::Verbatim, &WantedColumn::use) > 0)
      slice.rows = std::min(slice.rows, 1 + kTextBytes / (1 + static_cast<int64_t>(decoded_->bytes) / decoded_->rows));
    slice.bytes = decoded_->bytes / decoded_->rows * slice.rows;
    for (std::shared_ptr<arrow::Array>& field : slice.fields) {
      if (field) field = field->Slice(used_, slice.rows);
    }
    used_ += slice.rows;
    next_line_ += slice.rows;
    return std::make_unique<ArrowBatch>(std::move(slice), wanted_, columns_.size());
  }

 private:
  void start(std::span<const CellUse> uses) {
    std::vector<bool> fields(first_->schema().num_fields());
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (uses[i] == CellUse::None) continue;
      if (columns_[i].problem) throw columns_[i].problem->at(name());
      if (columns_[i].origin == ArrowColumn::Origin::Field) fields[columns_[i].index] = true;
      wanted_.push_back({i, &columns_[i], uses[i]});
    }
    reader_.emplace(request_, first_->schema(), std::move(fields), std::max<size_t>(1, wanted_.size()));
  }

  ParquetRequest request_;
  std::unique_ptr<ArrowFile> first_;
  std::vector<ArrowColumn> columns_;
  std::vector<WantedColumn> wanted_;
  std::optional<PartReader> reader_;
  std::optional<PartRows> decoded_;
  int64_t used_ = 0;  // rows of decoded_
  int64_t next_line_ = 1;
  std::map<int64_t, const TablePart*> part_starts_;  // by line
};

}  // namespace
}  // namespace convoy

CONVOY_MODULE_ENTRY convoy::TableSource* convoy_open_parquet(convoy::ParquetRequest& request) {
  convoy::ensure(arrow::SetCpuThreadPoolCapacity(request.threads).ok(), "Arrow takes the number of threads");
  return new convoy::ArrowSource(std::move(request));
}
