#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/team.h"
#include "ingest/inputs.h"
#include "ingest/sample_sink.h"
#include "ingest/table/row_store.h"
#include "ingest/table/table_survey.h"

namespace convoy {

/// Opens the inputs as tables, as often as asked. A pipe is copied to a temporary file if that may be more than once.
class TableInputs {
 public:
  explicit TableInputs(Inputs& inputs) : inputs_(inputs), copies_(inputs.size()) {}

  Inputs& inputs() const { return inputs_; }

  /// The table must not outlive this.
  std::unique_ptr<TableFile> open(size_t input);

 private:
  Inputs& inputs_;
  std::vector<std::optional<File>> copies_;
};

/// One reading of all the tables, parsed on all the threads. Nothing in it depends on their number.
class TableReading {
 public:
  /// `first` is the first input, still unread. Without --skip-bad the first bad row goes to `sink`, which throws it.
  /// `plan` must outlive the reading.
  TableReading(TableInputs& tables, std::unique_ptr<TableFile> first, const TablePlan& plan, SampleSink& sink);

  const TableSurvey& survey() const { return survey_; }
  const std::vector<Source>& sources() const { return sources_; }
  RowStore& store() { return store_; }

  /// Those of the first bad rows.
  const std::vector<Error>& problems() const { return problems_; }

  /// Tells the user how the files were read.
  void report() const;

 private:
  void read_table(TableFile& file, Team& team, SampleSink& sink);
  void take_problems(const TableChunk& chunk, const TableFile& file, int64_t line, SampleSink& sink);

  const TablePlan& plan_;
  const ShardOptions& options_;
  TableSurvey survey_;
  RowStore store_;
  std::vector<Source> sources_;
  std::vector<Error> problems_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
};

}  // namespace convoy
