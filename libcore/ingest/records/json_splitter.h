#pragma once

#include <string>
#include <vector>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Some whole records of a JSON file.
struct JsonChunk {
  struct Record {
    size_t offset;
    size_t size;
    int64_t line;  ///< from 0 at the start of the chunk
  };

  std::string text;  ///< with kJsonPaddingBytes after the last record
  std::vector<Record> records;
  int64_t lines = 0;

  std::string_view text_of(const Record& record) const { return {text.data() + record.offset, record.size}; }
};

/// Cuts JSON into records: its lines, the objects of one array, or a sequence of indented objects. In the last two
/// forms each record counts as one line.
class JsonSplitter {
 public:
  /// `stream` is in UTF-8.
  explicit JsonSplitter(InputStream stream);

  const std::string& name() const { return stream_.name(); }
  bool is_lines() const { return is_lines_; }
  bool is_array() const { return is_array_; }
  bool is_at_end() { return stream_.peek(1).empty(); }
  int64_t bytes_read() const { return stream_.position(); }

  /// A position for messages: "t.jsonl, line 7" or "t.json, record 7".
  std::string place(int64_t line) const;

  /// Fills `chunk` with the next records, and returns false at the end. Throws Error if a record's bounds cannot be
  /// found.
  bool next(JsonChunk& chunk, size_t most_records);

 private:
  // Each adds whole records to `chunk`, and returns the number of bytes of `text` that it consumed.
  static size_t take_lines(std::string_view text, bool is_last, size_t most_records, JsonChunk& chunk);
  size_t take_objects(std::string_view text, bool is_last, size_t most_records, JsonChunk& chunk);

  InputStream stream_;
  bool is_lines_ = false;
  bool is_array_ = false;
  int brackets_passed_ = 0;  // of the outer array: 0, 1 or 2
  int64_t lines_passed_ = 0;
};

/// The hint for a JSON file that does not hold rows.
constexpr const char* kJsonRowsHint =
    "write an object for each row, as pandas' to_json(orient=\"records\", lines=True) and jq -c '.KEY[]' do";

}  // namespace convoy
