#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/io/file.h"
#include "base/shape.h"

namespace convoy {

/// Appends a line and its sort key to `records`, in the form that LineSorter::add() takes.
void append_keyed_line(Bytes& records, int64_t key, std::string_view line);

/// Sorts any number of lines by their keys. It is an external merge sort, whose runs go to a temporary file.
class LineSorter {
 public:
  static constexpr int64_t kRunBytes = int64_t{32} << 20;

  explicit LineSorter(int64_t run_bytes = kRunBytes) : run_bytes_(run_bytes) {}

  /// Takes whole records, as append_keyed_line() makes them.
  void add(ByteView records);

  /// Gives `write` all the lines in order, several at a time. Call it once.
  void drain(FunctionRef<void(ByteView)> write);

 private:
  void spill();

  int64_t run_bytes_;
  Bytes records_;
  std::optional<File> spilled_;
  std::vector<Range> runs_;  // byte ranges in spilled_
};

}  // namespace convoy
