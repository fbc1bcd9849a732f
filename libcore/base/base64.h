#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

// Base64 as in RFC 4648, with padding. from_base64() returns nullopt if `text` has a character outside the alphabet.

namespace convoy {

std::string to_base64(ByteView bytes);
std::optional<Bytes> from_base64(std::string_view text);

}  // namespace convoy
