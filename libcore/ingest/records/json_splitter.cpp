#include "ingest/records/json_splitter.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/records/json_record.h"
#include "ingest/table/table_source.h"

namespace convoy {
namespace {

constexpr size_t kJsonChunkBytes = size_t{512} << 10;

/// The size of the object that starts `text`, or 0 if it does not end there.
size_t json_object_size(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == '{') {
      ++depth;
    } else if (letter == '}' && --depth == 0) {
      return at + 1;
    }
  }
  return 0;
}

}  // namespace

JsonSplitter::JsonSplitter(InputStream stream) : stream_(std::move(stream)) {
  const std::string_view start = trim(stream_.peek(kJsonChunkBytes));
  const size_t line_end = start.find_first_of("\r\n");
  const bool first_line_goes_on =
      line_end != std::string_view::npos && std::string_view("{[,").find(trim(start.substr(0, line_end)).back()) < 3;
  is_array_ = start.starts_with('[');
  is_lines_ = !is_array_ && !(start.starts_with('{') && first_line_goes_on);
}

std::string JsonSplitter::place(int64_t line) const {
  return fmt::format("{}, {} {}", name(), is_lines_ ? "line" : "record", line);
}

bool JsonSplitter::next(JsonChunk& chunk, size_t most_records) {
  chunk.records.clear();
  chunk.lines = 0;
  size_t used = 0;
  for (size_t size = kJsonChunkBytes; used == 0; size *= 2) {
    if (size > kMaxTableRowBytes) {
      throw Error(fmt::format("{}: the row is over 16 MiB, which is the limit", place(lines_passed_ + 1)),
                  kJsonRowsHint);
    }
    const std::string_view text = stream_.peek(size);
    const bool is_last = text.size() < size;
    used =
        is_lines_ ? take_lines(text, is_last, most_records, chunk) : take_objects(text, is_last, most_records, chunk);
    if (text.empty()) return false;
  }
  chunk.text.assign(used + kJsonPaddingBytes, ' ');
  stream_.read(std::as_writable_bytes(std::span(chunk.text)).first(used));
  lines_passed_ += chunk.lines;
  return true;
}

size_t JsonSplitter::take_lines(std::string_view text, bool is_last, size_t most_records, JsonChunk& chunk) {
  size_t at = 0;
  for (size_t newline = 0; at < text.size() && chunk.records.size() < most_records; ++chunk.lines) {
    if (newline <= at) newline = std::min(text.find('\n', at), text.size());
    const size_t end = std::min(text.substr(0, newline).find('\r', at), newline);
    if (end + 1 >= text.size() && !is_last) break;
    const std::string_view line = trim(text.substr(at, end - at));
    if (!line.empty())
      chunk.records.push_back({static_cast<size_t>(line.data() - text.data()), line.size(), chunk.lines});
    at = std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
  }
  return at;
}

size_t JsonSplitter::take_objects(std::string_view text, bool is_last, size_t most_records, JsonChunk& chunk) {
  const auto here = [&] { return place(lines_passed_ + chunk.lines + 1); };
  const auto cut_short = [&] {
    return Error(fmt::format("{}: the file is cut short, or a quote or a bracket never closes", here()),
                 "download, copy or write it again");
  };
  if (text.empty() && brackets_passed_ == 1) throw cut_short();
  size_t at = 0;
  while (chunk.records.size() < most_records) {
    at = std::min(text.find_first_not_of(" \t\r\n,", at), text.size());
    if (at == text.size()) break;
    if (is_array_ && brackets_passed_ < 2 && text[at] == "[]"[brackets_passed_]) {
      ++brackets_passed_;
      ++at;
      continue;
    }
    if (text[at] != '{' || brackets_passed_ == 2) {
      throw Error(fmt::format("{}: {} {}", here(), in_quotes(trim(text.substr(at, 20))),
                              brackets_passed_ == 2 ? "follows the end of the array" : "is not a JSON object"),
                  kJsonRowsHint);
    }
    const size_t size = json_object_size(text.substr(at));
    if (size == 0 && is_last) throw cut_short();
    if (size == 0) break;
    chunk.records.push_back({at, size, chunk.lines++});
    at += size;
  }
  return at;
}

}  // namespace convoy
