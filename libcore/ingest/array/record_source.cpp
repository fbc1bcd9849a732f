#include "ingest/array/record_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kRecordBatchCells = 64'000;
constexpr int64_t kRecordBatchBytes = int64_t{2} << 20;

struct RecordColumn {
  std::string name;
  size_t part = 0;
  int64_t offset = 0;
  const RecordField* field = nullptr;
};

/// The same rows of each of a table's arrays.
class RecordBatch final : public RowBatch {
 public:
  RecordBatch(const std::vector<RecordColumn>& columns, const std::string& encoding, std::span<const CellUse> uses,
              std::vector<Bytes> parts, int64_t rows)
      : columns_(columns),
        encoding_(encoding),
        uses_(uses.begin(), uses.end()),
        parts_(std::move(parts)),
        rows_(rows),
        texts_(columns.size()) {}

  bool next(SourceRow& row) override {
    if (next_row_ == rows_) return false;
    row.line = next_row_++;
    row.problem.reset();
    row.is_fatal = false;
    row.cells.assign(columns_.size(), {});
    row.numbers.assign(columns_.size(), std::nan(""));
    for (size_t column = 0; column < columns_.size() && !row.problem; ++column) {
      try {
        if (uses_[column] != CellUse::None) read_cell(column, row);
      } catch (const Error& error) {
        row.problem = error.at(fmt::format("column {}", in_quotes(columns_[column].name)));
        row.is_fatal = true;
      }
    }
    return true;
  }

  int64_t lines() const override { return rows_; }

  size_t bytes() const override {
    size_t total = 0;
    for (const Bytes& part : parts_) total += part.size();
    return total;
  }

 private:
  void read_cell(size_t index, SourceRow& row) {
    const RecordColumn& column = columns_[index];
    const ElementType& type = column.field->type;
    Bytes& part = parts_[column.part];
    const std::span<std::byte> element =
        std::span(part).subspan(row.line * (std::ssize(part) / rows_) + column.offset, type.element_bytes());
    if (type.big_endian || type.long_double) make_native(type, element);
    if (type.dtype == DType::Bool) {
      row.cells[index] = element[0] != std::byte{0} ? "True" : "False";
      return;
    }
    if (uses_[index] == CellUse::Value && type.is_number() && type.value_names.empty()) {
      double number = 0;
      decode_numbers(type, element.data(), std::span(&number, 1));
      if (std::isfinite(number) && (is_floating(type.dtype) || std::abs(number) < 0x1p53)) {
        row.numbers[index] = number;
        return;
      }
    }
    texts_[index] = element_text(type, element.data(), encoding_);
    row.cells[index] = texts_[index];
  }

  const std::vector<RecordColumn>& columns_;
  const std::string& encoding_;
  std::vector<CellUse> uses_;
  std::vector<Bytes> parts_;
  int64_t rows_;
  int64_t next_row_ = 0;
  std::vector<std::string> texts_;
};

class RecordSource final : public TableSource {
 public:
  RecordSource(RecordTableFacts facts, std::vector<BundledField> fields,
               FunctionRef<ArrayReader(const std::string&)> open)
      : facts_(std::move(facts)), fields_(std::move(fields)) {
    std::map<std::string, size_t> part_of;
    for (const auto& [array, field] : fields_) {
      if (!field.problem && part_of.emplace(array, parts_.size()).second) {
        const ArrayReader& part = parts_.emplace_back(open(array));
        row_bytes_ += elements_in_row(part) * part.header().element_bytes();
      }
      if (std::cmp_greater(row_bytes_, kMaxTableRowBytes)) throw too_wide();
      add_columns(field, {printable(field.name), field.problem ? 0 : part_of[array], field.offset});
    }
    if (columns_.empty() || parts_.empty())
      throw Error(fmt::format("{} has no field that convoy can read", name()), "save it as Parquet or CSV");
  }

  const std::string& name() const override { return facts_.name; }
  std::string describe() const override { return facts_.description; }
  std::string place(int64_t line) const override { return fmt::format("{}, row {}", name(), count_text(line)); }

  std::vector<std::string> column_names() const override {
    std::vector<std::string> names(columns_.size());
    std::ranges::transform(columns_, names.begin(), &RecordColumn::name);
    return names;
  }

  std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) override {
    for (size_t i = 0; i < columns_.size() && next_row_ == 0; ++i) {
      const std::optional<Error>& problem = columns_[i].field->problem;
      if (!problem || uses[i] == CellUse::None) continue;
      throw Error(fmt::format("{}, column {}: {}", name(), in_quotes(columns_[i].name), problem->what()),
                  fmt::format("{}; or leave it out with --drop", problem->hint()));
    }
    const int64_t fitting =
        std::min(kRecordBatchCells / std::ssize(columns_), kRecordBatchBytes / std::max<int64_t>(row_bytes_, 1));
    const int64_t rows = std::min(std::max<int64_t>(fitting, 1), facts_.rows - next_row_);
    if (rows == 0) return nullptr;
    next_row_ += rows;
    std::vector<Bytes> parts;
    for (ArrayReader& part : parts_) {
      const ByteView stored = part.read_stored(rows * elements_in_row(part));
      parts.emplace_back(stored.begin(), stored.end());
    }
    return std::make_unique<RecordBatch>(columns_, facts_.encoding, uses, std::move(parts), rows);
  }

 private:
  int64_t elements_in_row(const ArrayReader& part) const {
    return element_count(part.shape()) / std::max<int64_t>(facts_.rows, 1);
  }

  Error too_wide() const {
    return Error(fmt::format("{} is too wide for a table, whose limits are {} columns and 16 MiB in a row", name(),
                             count_text(kMaxTableColumns)),
                 "save its large fields as plain arrays");
  }

  /// `first` has the field's full name, and the array and offset of its first element.
  void add_columns(const RecordField& field, const RecordColumn& first) {
    const int64_t count = field.problem ? 1 : element_count(field.shape);
    const auto joined = [](const std::string& outer, const std::string& inner) {
      return outer.empty() ? inner : outer + '.' + inner;
    };
    for (int64_t i = 0; i < count; ++i) {
      RecordColumn column{count == 1 ? first.name : joined(first.name, std::to_string(i)), first.part,
                          first.offset + i * field.type.element_bytes(), &field};
      name_bytes_ += column.name.size() + field.type.fields.size() + 1;
      if (columns_.size() == kMaxTableColumns || name_bytes_ > kMaxTableRowBytes) throw too_wide();
      if (field.problem || !field.type.is_record()) {
        columns_.push_back(std::move(column));
        continue;
      }
      for (const RecordField& inner : field.type.fields)
        add_columns(inner, {joined(column.name, printable(inner.name)), first.part, column.offset + inner.offset});
    }
  }

  RecordTableFacts facts_;
  std::vector<BundledField> fields_;
  std::vector<ArrayReader> parts_;
  std::vector<RecordColumn> columns_;
  size_t name_bytes_ = 0;
  int64_t row_bytes_ = 0;
  int64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<TableSource> open_record_source(RecordTableFacts facts, std::vector<BundledField> fields,
                                                FunctionRef<ArrayReader(const std::string&)> open) {
  return std::make_unique<RecordSource>(std::move(facts), std::move(fields), open);
}

}  // namespace convoy
