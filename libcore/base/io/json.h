#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace convoy {

/// JSON for writing, which keeps its keys in order. Code that touches a value must include <nlohmann/json.hpp>.
using Json = nlohmann::ordered_json;

/// JSON that has been parsed. It does not keep the order of keys, which would take quadratic time for a large object.
using ParsedJson = nlohmann::json;

/// Serialises `value` on one line. Invalid UTF-8 is replaced, and a number that is not finite becomes null.
std::string json_text(const Json& value);

Json number_or_null(std::optional<double> number);

/// Throws Error, with the byte at fault, if `text` is not JSON or nests more than 32 deep.
ParsedJson parse_json(std::string_view text);

}  // namespace convoy
