#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/io/file.h"
#include "base/shape.h"

namespace convoy {

/// Adds a line, with the key that it is to be sorted by, to records that a LineSorter takes.
void append_keyed_line(Bytes& records, int64_t key, std::string_view line);

/// Sorts any number of lines by their keys. What does not fit in memory waits, in sorted runs, in a temporary file.
class LineSorter {
 public:
  static constexpr int64_t kRunBytes = int64_t{32} << 20;

  explicit LineSorter(int64_t run_bytes = kRunBytes) : run_bytes_(run_bytes) {}

  /// Takes whole records.
  void add(ByteView records);

  /// Gives `write` all the lines in order, several at a time. Call it once.
  void drain(FunctionRef<void(ByteView)> write);

 private:
  void spill();
  void merge_runs(FunctionRef<void(ByteView)> visit_record);

  int64_t run_bytes_;
  Bytes records_;
  std::optional<File> spilled_;
  std::vector<Range> runs_;  // in that file
};

}  // namespace convoy
