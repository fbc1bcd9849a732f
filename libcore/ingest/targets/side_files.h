#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ingest/array/array_reader.h"
#include "ingest/targets/target_table.h"

namespace convoy {

constexpr const char* kTargetAsInputHint =
    "give it one role; for a model that reconstructs its input, give no target here, and train with --target input";

/// The files of one option, such as --label-file, that have a row for each sample. There is one file for each input, or
/// one for all inputs. A file is an array or a table.
class SideFiles {
 public:
  /// `naming` has the options that name columns or arrays in the files. `options` must outlive this object. Throws a
  /// usage Error that names `flag` if there are several files, but not one for each input.
  SideFiles(const ShardOptions& options, std::vector<Path> paths, const char* flag, ShardOptions naming, Path scratch);

  bool empty() const { return paths_.empty(); }
  bool is_one_for_each() const { return paths_.size() == options_.inputs.size(); }
  const std::string& name() const { return name_; }
  std::string first_name() const { return input_name(paths_[0]); }

  /// Whether the next input has another file than the last one.
  bool has_next_file() const { return !empty() && (is_one_for_each() || inputs_started_ == 0); }

  /// Moves to the next file, and opens its array. Returns nothing for a table. In an .npz or HDF5 file it takes the
  /// array that the options name, or else the only one that fits `samples` samples, and throws Error if there is none
  /// or several. No table of the last file may be open.
  std::optional<ArrayReader> open_next(std::optional<int64_t> samples);

  /// For a file that open_next() found to be a table.
  std::unique_ptr<TargetTable> open_as_table(TargetKind kind, std::optional<int64_t> samples);

  /// Starts the next input. Throws Error if its `samples` cannot match the open file's `rows`, which are each a `noun`.
  void start_input(const std::string& input, int64_t samples, int64_t rows, std::string_view noun);

  /// Throws a usage Error if the open array is the array of samples that has this ArrayReader::name().
  void check_is_not(const std::string& input_array) const;

 private:
  const ShardOptions& options_;
  std::vector<Path> paths_;
  const char* flag_;
  Path scratch_;
  size_t inputs_started_ = 0;

  ShardOptions file_options_;
  std::optional<Inputs> file_;
  std::string name_;
  std::string array_name_;  // empty for a table
  bool is_table_ = false;
  int64_t promised_ = 0;  // samples announced for the open file
};

/// Throws a usage Error if a file of targets or weights is an input, and what it gives would also be features of
/// `table`, the first input.
void check_side_files_are_not(const TableFile& table, const ShardOptions& options);

}  // namespace convoy
