#include "ingest/records/arrow/arrow_file.h"

#include <arrow/array/data.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/util/thread_pool.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>

#include "base/io/file_kind.h"
#include "base/text.h"

namespace convoy {
namespace {

/// A limit on Arrow's memory, since a damaged file can ask for any amount.
constexpr int64_t kMostArrowBytes = int64_t{4} << 30;

arrow::MemoryPool* capped_pool() {
  static arrow::CappedMemoryPool pool(arrow::system_memory_pool(), kMostArrowBytes);
  return &pool;
}

/// Runs `call`, which returns a Result of Arrow's, and gives its value.
template <typename Call>
auto value_from_arrow(const std::string& name, const Call& call) {
  arrow::Status status;
  try {
    auto result = call();
    if (result.ok()) return std::move(result).ValueUnsafe();
    status = result.status();
  } catch (const parquet::ParquetException& error) {
    status = arrow::Status::Invalid(error.what());
  }
  if (status.IsOutOfMemory()) {
    throw Error(fmt::format("{} needs more memory than there is, or than the limit of 4 GiB", name),
                "leave out columns with --drop, or write it in smaller row groups");
  }
  const std::string_view reason = trim(split(status.message(), '\n')[0]);
  throw Error(fmt::format("{} is cut short, damaged or encrypted: Arrow says \"{}\"", name, printable(reason)),
              "download, copy or write it again");
}

int64_t array_bytes(const arrow::ArrayData& array) {
  int64_t bytes = 0;
  for (const std::shared_ptr<arrow::Buffer>& buffer : array.buffers) bytes += buffer ? buffer->size() : 0;
  for (const std::shared_ptr<arrow::ArrayData>& child : array.child_data) bytes += array_bytes(*child);
  return bytes;
}

/// Whether a column's strings are stored as codes into a dictionary: a plain string takes four bytes for its length.
bool has_coded_strings(const parquet::FileMetaData& file, int column) {
  if (file.schema()->Column(column)->physical_type() != parquet::Type::BYTE_ARRAY) return false;
  for (int group = 0; group < file.num_row_groups(); ++group) {
    const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = file.RowGroup(group)->ColumnChunk(column);
    if (!chunk->has_dictionary_page() || chunk->total_uncompressed_size() / 4 >= chunk->num_values()) return false;
  }
  return true;
}

/// Holds a page of each selected column at a time, however large the row groups are.
class ParquetFile final : public ArrowFile {
 public:
  ParquetFile(std::string name, const std::shared_ptr<arrow::io::RandomAccessFile>& file) : name_(std::move(name)) {
    parquet::ReaderProperties pages(capped_pool());
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrays(/*use_threads=*/arrow::GetCpuThreadPoolCapacity() > 1);
    arrays.set_pre_buffer(false);
    arrays.set_arrow_extensions_enabled(true);
    arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // nanoseconds overflow in the year 2262
    std::shared_ptr<arrow::Schema> schema;
    reader_ = value_from_arrow(name_, [&]() -> arrow::Result<std::unique_ptr<parquet::arrow::FileReader>> {
      parquet::arrow::FileReaderBuilder builder;
      ARROW_RETURN_NOT_OK(builder.Open(file, pages));
      const std::shared_ptr<parquet::FileMetaData> metadata = builder.raw_reader()->metadata();
      for (int i = 0; i < metadata->num_columns(); ++i) arrays.set_read_dictionary(i, has_coded_strings(*metadata, i));
      ARROW_ASSIGN_OR_RAISE(auto reader, builder.memory_pool(capped_pool())->properties(arrays)->Build());
      ARROW_RETURN_NOT_OK(reader->GetSchema(&schema));
      return reader;
    });
    set_contents(std::move(schema), reader_->parquet_reader()->metadata()->num_rows());
  }

  const char* format() const override { return "Parquet"; }

  void select(const std::vector<int>& fields) override {
    for (const int field : fields) add_leaves(reader_->manifest().schema_fields[field]);
  }

  std::shared_ptr<arrow::RecordBatch> next() override {
    while (true) {
      reader_->set_batch_size(batch_rows_);
      if (!group_) {
        if (next_group_ == reader_->num_row_groups()) return nullptr;
        group_ = value_from_arrow(name_, [&] { return reader_->GetRecordBatchReader({next_group_++}, leaves_); });
      }
      if (std::shared_ptr<arrow::RecordBatch> batch = value_from_arrow(name_, [&] { return group_->Next(); })) {
        resize_batches(*batch);
        return batch;
      }
      group_.reset();
    }
  }

 private:
  void add_leaves(const parquet::arrow::SchemaField& field) {
    if (field.is_leaf()) leaves_.push_back(field.column_index);
    for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child);
  }

  /// The file does not say how large its rows are once decoded, so batches start small and follow what is found.
  void resize_batches(const arrow::RecordBatch& last) {
    constexpr int64_t kBatchBytes = int64_t{8} << 20;
    constexpr int64_t kMostRows = 1 << 16;
    if (last.num_rows() < batch_rows_) return;
    const int64_t fitting = kBatchBytes * last.num_rows() / (1 + batch_bytes(last));
    batch_rows_ = std::clamp<int64_t>(fitting, 1, std::min(8 * batch_rows_, kMostRows));
  }

  std::string name_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<int> leaves_;
  std::unique_ptr<arrow::RecordBatchReader> group_;
  int next_group_ = 0;
  int64_t batch_rows_ = 16;
};

/// Holds one of the file's own batches at a time.
class IpcFile final : public ArrowFile {
 public:
  IpcFile(std::string name, std::shared_ptr<arrow::io::RandomAccessFile> file)
      : name_(std::move(name)), file_(std::move(file)) {
    open_reader({});
    set_contents(reader_->schema(), value_from_arrow(name_, [&] { return reader_->CountRows(); }));
  }

  const char* format() const override { return "Arrow"; }
  void select(const std::vector<int>& fields) override { open_reader(fields); }

  std::shared_ptr<arrow::RecordBatch> next() override {
    if (next_batch_ == reader_->num_record_batches()) return nullptr;
    return value_from_arrow(name_, [&]() -> arrow::Result<std::shared_ptr<arrow::RecordBatch>> {
      ARROW_ASSIGN_OR_RAISE(auto batch, reader_->ReadRecordBatch(next_batch_++));
      ARROW_RETURN_NOT_OK(batch->ValidateFull());  // the file's offsets and indices are used as they are
      return batch;
    });
  }

 private:
  void open_reader(const std::vector<int>& fields) {
    arrow::ipc::IpcReadOptions options;
    options.memory_pool = capped_pool();
    options.included_fields = fields;
    reader_ = value_from_arrow(name_, [&] { return arrow::ipc::RecordBatchFileReader::Open(file_, options); });
  }

  std::string name_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
  int next_batch_ = 0;
};

}  // namespace

int64_t batch_bytes(const arrow::RecordBatch& batch) {
  int64_t bytes = 0;
  for (const std::shared_ptr<arrow::ArrayData>& column : batch.column_data()) bytes += array_bytes(*column);
  return bytes;
}

std::unique_ptr<ArrowFile> ArrowFile::open(const TablePart& part) {
  const File plain = File::open(part.path);
  const std::string start = start_of_file(plain);
  if (const std::optional<FileKind> kind = kind_of_content(start); kind && !kind->cure.empty())
    throw Error(fmt::format("{} is {}", part.name, kind->description), std::string(kind->cure));
  const auto file =
      value_from_arrow(part.name, [&] { return arrow::io::ReadableFile::Open(part.path.string(), capped_pool()); });
  std::unique_ptr<ArrowFile> opened;
  if (start.starts_with(kArrowFileMagic)) {
    opened = std::make_unique<IpcFile>(part.name, file);
  } else {
    opened = std::make_unique<ParquetFile>(part.name, file);
  }
  opened->bytes_ = plain.size();
  return opened;
}

}  // namespace convoy
