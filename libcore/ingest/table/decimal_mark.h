#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "ingest/shard_options.h"

namespace convoy {

class TextChunks;

struct FoundDecimal {
  char mark = '.';
  /// Whether to record the mark, because numbers such as 5.250 or 5,250 in another file from the same source could be
  /// misread without it. False for a plain table with decimal points.
  bool is_worth_keeping = true;
};

/// The decimal mark of a table. Finding it may take a pass over the whole file, so the search waits until a cell
/// depends on the mark. A table of whole numbers is never searched. Thread-safe.
class DecimalMark {
 public:
  /// With 0, each cell has whichever mark makes it a number.
  explicit DecimalMark(char mark) : mark_(mark) {}
  explicit DecimalMark(std::function<FoundDecimal()> find) : find_(std::move(find)) {}

  /// The mark: '.' or ',', or 0 before settle().
  char known() const { return mark_.load(std::memory_order_relaxed); }
  /// Finds the mark if necessary, and returns it. Throws what `find` throws. Without `find` it returns `alone`, the
  /// mark that the current cell would have by itself.
  char settle(char alone);
  /// The value for ReadSettings::decimal. Call it after the table is read.
  std::string to_keep() const { return known() != 0 && is_worth_keeping_ ? std::string(1, known()) : std::string(); }

 private:
  std::atomic<char> mark_ = 0;
  bool is_worth_keeping_ = true;
  std::function<FoundDecimal()> find_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

/// The mark given by --decimal, or 0.
char decimal_option(const ShardOptions& options);

/// Which cells of a table to search for the decimal mark, and what is known already.
struct DecimalSearch {
  int64_t first_line = 1;            ///< the first line of data
  std::vector<bool> is_unread;       ///< for each column: its values are never taken as numbers
  std::vector<std::string> missing;  ///< the lists of --missing
  char remembered = 0;               ///< the mark of --like or of an earlier input, if any
};

/// Returns the mark of the first unambiguous numbers, such as 0.5 or 1.234,5, in numeric columns, or else
/// `search.remembered`. Throws Error if the whole table leaves a number such as 1,234 ambiguous.
FoundDecimal find_decimal_mark(TextChunks& table, const DecimalSearch& search);

}  // namespace convoy
