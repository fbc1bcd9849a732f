#include "ingest/array/python_literal.h"

#include <algorithm>
#include <charconv>

#include "base/bytes.h"
#include "base/io/encoding.h"
#include "ingest/array/element_type.h"

namespace convoy {
namespace {

/// A record inside a record takes a list and a tuple.
constexpr int kMaxLiteralDepth = 2 * kMaxRecordDepth + 2;

class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : rest_(text) {}

  std::optional<PythonLiteral> value(int depth) {
    using enum PythonLiteral::Kind;
    if (depth > kMaxLiteralDepth) return std::nullopt;
    if (take('(')) return items(Tuple, ')', depth);
    if (take('[')) return items(List, ']', depth);
    if (take('{')) return items(Dictionary, '}', depth);
    if (rest_.starts_with("u'") || rest_.starts_with("u\"")) rest_.remove_prefix(1);  // as Python 2 wrote it
    if (rest_.starts_with('\'') || rest_.starts_with('"')) return string();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n,:()[]{}"));
    if (word.empty()) return std::nullopt;
    rest_.remove_prefix(word.size());
    return PythonLiteral{.text = std::string(word)};
  }

 private:
  bool take(char mark) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<PythonLiteral> items(PythonLiteral::Kind kind, char closer, int depth) {
    PythonLiteral literal{.kind = kind};
    while (!take(closer)) {
      std::optional<PythonLiteral> item = value(depth + 1);
      if (!item) return std::nullopt;
      literal.items.push_back(std::move(*item));
      const bool is_key = kind == PythonLiteral::Kind::Dictionary && literal.items.size() % 2 == 1;
      if (!take(is_key ? ':' : ',') && (is_key || !rest_.starts_with(closer))) return std::nullopt;
    }
    return literal;
  }

  std::optional<PythonLiteral> string() {
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) return std::nullopt;
    std::optional<std::string> text = unescape_python(rest_.substr(1, end - 1));
    if (!text) return std::nullopt;
    rest_.remove_prefix(end + 1);
    return PythonLiteral{.kind = PythonLiteral::Kind::String, .text = std::move(*text)};
  }

  std::string_view rest_;
};

}  // namespace

const PythonLiteral* PythonLiteral::find(std::string_view key) const {
  for (size_t i = 0; kind == Kind::Dictionary && i + 1 < items.size(); i += 2) {
    if (items[i].text == key) return &items[i + 1];
  }
  return nullptr;
}

std::optional<PythonLiteral> parse_python_literal(std::string_view text) { return LiteralParser(text).value(0); }

std::optional<std::string> unescape_python(std::string_view text) {
  thread_local TextDecoder code_points("UTF-32LE");
  std::string plain;
  for (size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    if (at + 1 == text.size()) return std::nullopt;
    plain += text.substr(0, at);
    const char letter = text[at + 1];
    text.remove_prefix(at + 2);
    const size_t kind = std::string_view("xuU").find(letter);
    if (kind == std::string_view::npos) {
      const size_t control = std::string_view("nrt").find(letter);
      plain += control == std::string_view::npos ? letter : "\n\r\t"[control];
      continue;
    }
    const size_t digits = size_t{2} << kind;
    uint32_t point = 0;
    if (text.size() < digits ||
        std::from_chars(text.data(), text.data() + digits, point, 16).ptr != text.data() + digits ||
        !code_points.decode(text_of(bytes_of_value(point)), plain).empty())
      return std::nullopt;
    text.remove_prefix(digits);
  }
  return plain += text;
}

}  // namespace convoy
