#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingest/shard_options.h"
#include "ingest/table/csv/row_scanner.h"

namespace convoy {

/// The first rows of a CSV file, from which its dialect and header are inferred. `text` must outlive this object.
class HeadRows {
 public:
  struct Row {
    Cells cells;
    size_t offset = 0;     ///< where the row starts in the text
    size_t end = 0;        ///< where the next line starts
    int64_t line = 0;      ///< the line breaks before `offset`
    int64_t end_line = 0;  ///< the line breaks before `end`
    bool is_comment = false;

    /// The number of fields up to the last one that has a value.
    size_t extent() const;
    size_t filled() const;
  };

  HeadRows(std::string_view text, CsvSyntax syntax, size_t most_rows);

  const std::vector<Row>& rows() const { return rows_; }

  /// The most common number of fields outside comments, and the share of those rows that have it.
  size_t usual_width() const { return usual_width_; }
  double regularity() const { return regularity_; }

 private:
  RowScanner scanner_;
  std::vector<Row> rows_;
  size_t usual_width_ = 0;
  double regularity_ = 0;
};

/// The delimiter from the options, else from a first line such as "sep=;", else the one that splits `head` most evenly.
char choose_delimiter(std::string_view head, const ShardOptions& options);

/// The delimiter's name for messages: "commas", "tabs" and so on.
std::string delimiter_name(char delimiter);

}  // namespace convoy
