#pragma once

#include <string>

#include "ingest/io/input_stream.h"
#include "ingest/table/csv/row_scanner.h"

namespace convoy {

/// Cuts the text of a table into chunks of whole rows, each for a RowScanner. The cuts depend on the text alone.
class TextChunks {
 public:
  /// `stream` is at the start of a row.
  TextChunks(InputStream stream, char delimiter) : stream_(std::move(stream)), delimiter_(delimiter) {}

  const std::string& name() const { return stream_.name(); }
  char delimiter() const { return delimiter_; }
  /// Whether the chunk that next() gave was the last.
  bool ended() const { return ended_; }

  /// Returns false at the end. A row of over kMaxTableRowBytes is cut off just past that size, and ends the last chunk.
  bool next(std::string& text);

 private:
  InputStream stream_;
  char delimiter_;
  bool ended_ = false;
  std::string unfinished_row_;
};

}  // namespace convoy
