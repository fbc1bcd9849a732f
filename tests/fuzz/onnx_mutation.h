#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace convoy::fuzz {

/// The model with one field changed or one node added, or nothing if it does not parse. Most changes of bytes would
/// stop at protobuf, before our own code.
std::optional<std::string> mutated_onnx(std::string_view model, unsigned seed);

}  // namespace convoy::fuzz
