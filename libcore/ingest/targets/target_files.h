#pragma once

#include <memory>
#include <vector>

#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"
#include "ingest/shard_options.h"
#include "ingest/targets/names.h"
#include "ingest/targets/target_table.h"

namespace convoy {

/// Reads the targets of --label-file or --regress-file in step with the samples. There is one file for each input, or
/// one for all inputs. A file is an array, or a table with a row for each sample.
class TargetFiles {
 public:
  /// `options` must outlive this object. Throws a usage Error if there are several files, but not one for each input.
  TargetFiles(const ShardOptions& options, Path scratch);

  /// Starts the next input. Throws Error if its number of samples cannot match the number of targets.
  void start_input(const std::string& name, int64_t samples);

  /// Replaces start_input() for an input whose number of samples follows from its targets. Returns that number, or
  /// nothing if there are no target files.
  std::optional<int64_t> start_counted_input();

  /// Throws Error if the ids of an input table differ from those of its targets. Call it after start_input().
  void check_same_ids(FunctionRef<TableFile()> open_input) const;

  /// The next sample's target, valid until the next call. Empty if there are no files. Call it for bad samples too.
  /// Throws BadSample if only this target is bad.
  ByteView next();

  /// Classes are in the order first seen. Classes that differ only in case have the same name.
  Targets targets() const;

 private:
  void open(const Path& path, std::optional<int64_t> samples);
  int64_t open_array(ArrayReader array);

  const ShardOptions& options_;
  std::vector<Path> paths_;
  Path scratch_;
  TargetKind kind_;
  size_t inputs_;
  size_t inputs_started_ = 0;

  ShardOptions file_options_;
  std::optional<Inputs> file_;
  std::string name_;  // the open file, which one of `text_`, `labels_` and `rows_` reads
  std::unique_ptr<TargetTable> text_;
  std::unique_ptr<NameRows> labels_;
  std::unique_ptr<NumberRows> rows_;
  int64_t available_ = 0;
  int64_t promised_ = 0;  // samples announced for the open file

  NameIndex classes_;
  std::vector<std::string> numbers_;
  int32_t label_ = 0;
};

/// Adds the class `name` if it is new, and returns its index. Throws Error, naming `file`, past the limit on classes.
int32_t add_class(NameIndex& classes, std::string_view name, const std::string& file);

}  // namespace convoy
