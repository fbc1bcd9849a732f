#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace convoy {

/// Files that build or read a value include <nlohmann/json.hpp> themselves.
using Json = nlohmann::ordered_json;

/// For what is read: keeping keys in order would make a large object take quadratic time.
using ParsedJson = nlohmann::json;

/// One line. Invalid UTF-8 is replaced, and a number that is not finite becomes null.
std::string json_text(const Json& value);

Json number_or_null(std::optional<double> number);

/// Throws Error, with the byte at fault, if `text` is not JSON or nests more than 32 deep.
ParsedJson parse_json(std::string_view text);

}  // namespace convoy
