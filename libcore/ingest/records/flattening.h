#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "ingest/io/decompress.h"
#include "ingest/table/table_source.h"

// The rules that Parquet and JSON share for making columns of nested values: "pos.x" for a field, "emb.0" for an item.

namespace convoy {

constexpr size_t kMaxNestingDepth = 32;

inline Error nesting_error() {
  return Error(fmt::format("its values nest over {} deep, which is the limit", kMaxNestingDepth), "flatten them");
}

inline std::string drop_hint(std::string_view column) {
  return fmt::format("leave it out with --drop {}", in_quotes(column));
}

/// The error names no file or row.
inline Error uneven_list_error(std::string_view column, int64_t length, int64_t earlier_length) {
  return Error(fmt::format("the column {} has a list of {}, after one of {}, and only lists of one length make columns",
                           in_quotes(column), count_text(length, "value"), count_text(earlier_length)),
               drop_hint(column) + ", or for --labels join each list with semicolons");
}

/// Whether --drop names `name`. A dropped nested value stays one column, so that the table reader finds the name.
inline bool is_in_drop_lists(std::string_view name, const std::vector<std::string>& lists) {
  return std::ranges::any_of(lists, [&](const std::string& list) {
    return std::ranges::any_of(split(list, ','), [&](std::string_view item) { return trim(item) == name; });
  });
}

/// Limits the column names that flattening makes, since a few bytes can describe any number of columns.
class NameBudget {
 public:
  /// Counts `name`, which lies in the top-level column `outermost`. Past the limits, throws an Error that names no
  /// file.
  void spend(std::string_view name, std::string_view outermost) {
    bytes_ += name.size();
    if (++names_ <= kMaxTableColumns && bytes_ <= kMaxTableRowBytes) return;
    throw Error(fmt::format("{} takes the table past {} columns or 16 MiB of their names, which is the limit",
                            in_quotes(outermost), count_text(kMaxTableColumns)),
                drop_hint(outermost) + ", or save so wide a table as .npy or LIBSVM");
  }

 private:
  size_t names_ = 0;
  size_t bytes_ = 0;
};

/// Throws Error if a table has too many cells for its file's size. Absent keys and repeated values take no room, so a
/// small file can describe any number of cells.
inline void check_table_expansion(const std::string& name, int64_t rows, size_t columns, int64_t file_bytes) {
  const ExpansionLimit limit;
  const double bytes = static_cast<double>(rows) * static_cast<double>(columns) * sizeof(double);
  if (limit.allows(bytes, file_bytes)) return;
  throw Error(fmt::format("{} has {} of {} in {}, and the limit at 8 bytes a cell is {} the file's size", name,
                          count_text(rows, "row"), count_text(static_cast<int64_t>(columns), "column"),
                          bytes_text(file_bytes), limit.text()),
              "leave out columns with --drop, or save a table that is mostly empty as LIBSVM");
}

}  // namespace convoy
