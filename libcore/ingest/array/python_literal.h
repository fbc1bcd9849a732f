#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// A value as Python's repr() writes it.
struct PythonLiteral {
  enum class Kind : uint8_t {
    Word,  ///< a number, True, False or None
    String,
    Tuple,
    List,
    Dictionary,  ///< its items are keys and values in turn
  };

  Kind kind = Kind::Word;
  std::string text;  ///< of a word, or of a string in UTF-8
  std::vector<PythonLiteral> items;

  /// Of a dictionary. Null if it has no such key.
  const PythonLiteral* find(std::string_view key) const;
};

/// Of text in UTF-8. Nothing if the text does not start with a literal, or nests too deeply.
std::optional<PythonLiteral> parse_python_literal(std::string_view text);

/// UTF-8 text with Python's backslash escapes undone. Nothing if one is not valid.
std::optional<std::string> unescape_python(std::string_view text);

}  // namespace convoy
