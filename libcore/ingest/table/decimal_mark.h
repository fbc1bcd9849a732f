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
  /// Whether numbers such as 5.250 or 5,250 in another file from the same source could be misread without it. A plain
  /// table with decimal points needs nothing remembered.
  bool is_worth_keeping = true;
};

/// The decimal mark of a table. Finding it may take a reading of the whole file, so that waits until a cell depends on
/// it, which in a table of whole numbers is never. Thread-safe.
class DecimalMark {
 public:
  /// With 0, each cell has whichever mark makes it a number.
  explicit DecimalMark(char mark) : mark_(mark) {}
  explicit DecimalMark(std::function<FoundDecimal()> find) : find_(std::move(find)) {}

  /// '.', ',' or, before settle(), 0.
  char known() const { return mark_.load(std::memory_order_relaxed); }
  /// Throws what `find` throws. `alone` is the mark that the cell at hand would have by itself.
  char settle(char alone);
  /// For InputForm::decimal. Call it once the table is read.
  std::string to_keep() const { return known() != 0 && is_worth_keeping_ ? std::string(1, known()) : std::string(); }

 private:
  std::atomic<char> mark_ = 0;
  bool is_worth_keeping_ = true;
  std::function<FoundDecimal()> find_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

/// That of --decimal, or 0.
char decimal_option(const ShardOptions& options);

/// What a table's decimal mark is looked for in.
struct DecimalSearch {
  int64_t first_line = 1;            ///< of the data
  std::vector<bool> is_unread;       ///< for each column: its values are never taken as numbers
  std::vector<std::string> missing;  ///< the lists of --missing
  char remembered = 0;               ///< the mark of --like or of an earlier input, if any
};

/// The mark of the first numbers that can be read only one way, such as 0.5 or 1.234,5, in columns of numbers; or else
/// the remembered one. Throws Error if the whole table leaves open what a number such as 1,234 is.
FoundDecimal find_decimal_mark(TextChunks& table, const DecimalSearch& search);

}  // namespace convoy
