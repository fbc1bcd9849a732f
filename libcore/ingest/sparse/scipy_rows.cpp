#include "ingest/sparse/scipy_rows.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "ingest/sparse/entry_sorter.h"
#include "ingest/sparse/number_stream.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

// An empty row takes no room in some formats, so a small file can promise any number.
constexpr double kMostMatrixRows = 1e9;

class ScipyMatrix {
 public:
  ScipyMatrix(const ArrayBundle& bundle, const Path& scratch) : bundle_(bundle), scratch_(scratch) {
    if (!holds_sparse_matrix(bundle)) throw damaged("it is not a sparse matrix, and the first input is");
    format_ = NameRows(bundle.open("format", scratch), 1).next_id();
    NumberStream shape(bundle.open("shape", scratch));
    if (shape.shape() != Shape{2}) throw damaged("it is not a matrix of two axes");
    const double height = shape.next();
    const double width = shape.next();
    if (!(height >= 0 && height <= kMostMatrixRows && width >= 1 && width <= kMaxSparseWidth)) {
      throw Error(fmt::format("{} has {} rows of {} columns, and the limits are {:g} and {}", bundle.name(), height,
                              width, kMostMatrixRows, count_text(kMaxSparseWidth)),
                  "give each sample a row, and hash the features into fewer columns");
    }
    rows_ = std::llround(height);
    columns_ = std::llround(width);
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  /// Rows and columns count from 0 here, as in Python.
  std::string place_of(int64_t row) const { return fmt::format("{}, row {} (from 0)", bundle_.name(), row); }

  void read_into(EntrySorter& sorter, int64_t first_index) const {
    NumberStream values(bundle_.open("data", scratch_));
    const auto add = [&](int64_t entry, double row_index, double column) {
      const double value = values.next();
      if (!(row_index >= 0 && row_index < static_cast<double>(rows_)))
        throw damaged(fmt::format("entry {} is in row {}, and there are {}", count_text(entry + 1), row_index,
                                  count_text(rows_, "row")));
      const auto row = static_cast<int64_t>(row_index);
      try {
        sorter.add(row, {entry + 1, static_cast<uint32_t>(checked_index(column, columns_, "column") + first_index),
                         checked_value(value)});
      } catch (const BadSample& fault) {
        sorter.reject(row, fault.at(fmt::format("{}, entry {}", place_of(row), count_text(entry + 1))));
      }
    };
    const int64_t entries = element_count(values.shape());
    if (format_ == "coo") {
      NumberStream row_indices = list_of("row", entries);
      NumberStream column_indices = list_of("col", entries);
      for (int64_t entry = 0; entry < entries; ++entry) add(entry, row_indices.next(), column_indices.next());
      return;
    }
    const bool is_by_row = format_ == "csr";
    if (!is_by_row && format_ != "csc")
      throw damaged(fmt::format("its format is {}, and not csr, csc or coo", in_quotes(format_)));
    const int64_t lines = is_by_row ? rows_ : columns_;
    NumberStream ends = list_of("indptr", lines + 1);
    NumberStream indices = list_of("indices", entries);
    int64_t entry = 0;
    for (int64_t line = -1; line < lines; ++line) {
      const double end = ends.next();
      if (!(end >= static_cast<double>(entry) && end <= static_cast<double>(line < 0 ? 0 : entries)))
        throw damaged(fmt::format("item {} of its indptr is out of order or range", count_text(line + 1)));
      for (const auto own = static_cast<double>(line); static_cast<double>(entry) < end; ++entry) {
        const double index = indices.next();
        add(entry, is_by_row ? own : index, is_by_row ? index : own);
      }
    }
    if (entry < entries) throw damaged("its indptr ends before its data");
  }

 private:
  Error damaged(const std::string& reason) const {
    return Error(fmt::format("{} cannot be read as sparse rows: {}", bundle_.name(), reason),
                 "save it with scipy.sparse.save_npz(FILE, matrix.tocsr())");
  }

  NumberStream list_of(const char* name, int64_t count) const {
    const BundledArray* array = bundle_.find(name);
    if (array == nullptr || (!array->problem && array->header.shape != Shape{count}))
      throw damaged(fmt::format("it lacks the array {}, of {}", name, count_text(count, "value")));
    return NumberStream(bundle_.open(name, scratch_));
  }

  const ArrayBundle& bundle_;
  Path scratch_;
  std::string format_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

void check_scipy_options(const ShardOptions& options, const std::string& name) {
  const bool names_arrays = !options.label.empty() || !options.regress.empty() || !options.id.empty() ||
                            !options.group.empty() || !options.labels.empty() || !options.weight.empty();
  if (!names_arrays && !options.has_layouts()) return;
  throw usage_error(fmt::format("{} is one sparse matrix, so it has no arrays to name or lay out", name),
                    "give its targets with --label-file or --regress-file, and its weights with --weight-file");
}

}  // namespace

bool holds_sparse_matrix(const ArrayBundle& bundle) {
  const BundledArray* format = bundle.find("format");
  return format != nullptr && format->header.text_length > 0 && element_count(format->header.shape) == 1 &&
         bundle.find("shape") != nullptr && bundle.find("data") != nullptr;
}

Schema read_scipy_samples(const ArrayBundle& first, Inputs& inputs, SampleSink& sink) {
  const ShardOptions& options = inputs.options();
  check_scipy_options(options, first.name());
  TargetFiles files(options, inputs.scratch());
  Schema schema;
  schema.input().kind = InputKind::Sparse;
  schema.input().shape = {1};
  if (options.like) schema.input().first_index = options.like->input().first_index;
  int64_t source = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const std::unique_ptr<ArrayBundle> later = input == 0 ? nullptr : open_npz(inputs.open_seekable(input));
    const ScipyMatrix matrix(input == 0 ? first : *later, inputs.scratch());
    schema.input().shape[0] = std::max(schema.input().shape[0], matrix.columns());
    schema.sources.push_back({inputs.name(input), matrix.rows()});
    files.start_input(inputs.name(input), matrix.rows());
    if (input == 0) sink.start(files.kind());
    EntrySorter sorter(inputs.scratch(), sink);
    matrix.read_into(sorter, schema.input().first_index);
    const auto take = [&](int64_t /*row*/, std::optional<ByteView> list) {
      Sample sample{.source = source++, .inputs = {list.value_or(ByteView())}};
      FirstSampleError faults;
      files.read(sample, faults);
      if (list) faults.fault() ? sink.reject(*faults.fault()) : sink.add(sample);
    };
    sorter.drain(matrix.rows(), take, [&](int64_t row, const FoundEntry& one, const FoundEntry& /*other*/) {
      return Error(
          fmt::format("{}: it has column {} twice", matrix.place_of(row), one.place - schema.input().first_index),
          "add them up first, with matrix.sum_duplicates()");
    });
  }
  files.describe(schema);
  return schema;
}

}  // namespace convoy
