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
  std::string text;  ///< a Word's text, or a String's in UTF-8
  std::vector<PythonLiteral> items;

  /// Looks up `key` in a dictionary. Returns null if it is absent.
  const PythonLiteral* find(std::string_view key) const;
};

/// Parses UTF-8 text. Returns nothing if the text does not start with a literal, or nests too deeply.
std::optional<PythonLiteral> parse_python_literal(std::string_view text);

/// Undoes Python's backslash escapes in UTF-8 text. Returns nothing if an escape is not valid.
std::optional<std::string> unescape_python(std::string_view text);

}  // namespace convoy
