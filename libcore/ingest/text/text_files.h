#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/io/inputs.h"

namespace convoy {

/// A file of plain text: an input, or a file below an input that is a folder.
struct TextFile {
  size_t input = 0;
  Path path;
  std::string id;          ///< its path from the input, or the input's name
  std::string class_name;  ///< from its folder; empty if there are no classes
};

/// Lists the files in a fixed order. Unless --context joins them, either all or none are in class folders. Throws Error
/// for a file that is named as a table, and for a folder without files.
std::vector<TextFile> list_text_files(const Inputs& inputs);

/// Reads a file as UTF-8 with line feeds, in pieces that give the same tokens as the whole.
class TextPieces {
 public:
  /// Throws Error if the file is not text.
  TextPieces(InputStream stream, const std::string& encoding);

  bool is_at_end() const { return has_read_all_ && text_.empty(); }

  /// The next piece, of some hundred kilobytes. Throws Error if `tokenizer` finds no place to cut within 64 MiB.
  std::string next(const Tokenizer& tokenizer);

  /// The whole file, less its last line feed. Throws Error if it is over 64 MiB.
  std::string whole();

 private:
  /// Returns false, and reads nothing, once the unused text has reached its limit.
  bool read_more();

  InputStream stream_;
  std::string text_;
  bool has_read_all_ = false;
};

}  // namespace convoy
