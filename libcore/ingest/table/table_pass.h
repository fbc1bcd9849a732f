#pragma once

#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/parallel/thread_pool.h"
#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"
#include "ingest/table/chunk_parser.h"
#include "ingest/table/table_survey.h"

namespace convoy {

/// Holds parsed rows in a temporary file until the whole of every table has been seen, since only then are the types
/// and the order of the categories known. Reading them back costs far less than parsing again.
class RowStore {
 public:
  explicit RowStore(const Path& scratch) : file_(File::temporary(scratch)) {}

  /// Without `as_doubles` the values are rounded to float32, which halves the file.
  void add(const RowBlock& block, bool as_doubles);

  /// Reads the blocks in the order added. Call it once for each block, after the last add().
  void read_next(RowBlock& block);

 private:
  File file_;
  int64_t read_bytes_ = 0;
  std::vector<float> floats_;
};

/// One pass over all the tables, parsed on all the threads. The result does not depend on the number of threads.
class TablePass {
 public:
  /// `plan` must outlive the reading.
  TablePass(Inputs& inputs, TablePlan& plan);

  /// Returns false if the rows changed the plan, so that a new pass is needed. `first` is the first input, still
  /// unread. Without --skip-bad the first bad row goes to `sink`, which throws its error.
  bool read(TableFile first, SampleSink& sink);

  const TableSurvey& survey() const { return survey_; }
  const std::vector<Source>& sources() const { return sources_; }
  RowStore& store() { return store_; }
  /// The errors of the first kMostExplainedRows bad rows.
  const std::vector<Error>& problems() const { return problems_; }
  /// The value for ReadSettings::decimal: the mark of the first table that has one worth keeping.
  const std::string& decimal() const { return decimal_; }

  /// Tells the user how the files were read.
  void report() const;

 private:
  bool read_table(TableFile& file, ThreadPool& thread_pool, SampleSink& sink);
  bool add_chunks(std::span<TableChunk> chunks, const TableFile& file, int64_t& line, SampleSink& sink);
  void take_problems(const TableChunk& chunk, const TableFile& file, int64_t line, SampleSink& sink);

  Inputs& inputs_;
  TablePlan& plan_;
  const ShardOptions& options_;
  TableSurvey survey_;
  RowStore store_;
  std::vector<Source> sources_;
  std::vector<Error> problems_;
  std::string decimal_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
};

}  // namespace convoy
