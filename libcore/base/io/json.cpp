#include "base/io/json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace convoy {
namespace {

constexpr int kMaxJsonDepth = 32;

/// Copying or printing a value recurses, so depth is checked before anything is built.
void check_depth(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (in_string && letter == '\\') {
      ++i;
    } else if (letter == '"') {
      in_string = !in_string;
    } else if (!in_string && (letter == ']' || letter == '}')) {
      --depth;
    } else if (!in_string && (letter == '[' || letter == '{') && ++depth > kMaxJsonDepth) {
      throw Error(fmt::format("its JSON nests more than {} deep at byte {}", kMaxJsonDepth, i + 1));
    }
  }
}

}  // namespace

std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json number_or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

ParsedJson parse_json(std::string_view text) {
  check_depth(text);
  try {
    return ParsedJson::parse(text);
  } catch (const ParsedJson::parse_error& error) {
    throw Error(fmt::format("its JSON is invalid at byte {}", error.byte));
  } catch (const ParsedJson::out_of_range&) {
    throw Error("its JSON holds a number that is too large");
  }
}

}  // namespace convoy
