#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

// As in RFC 4648, with padding.

namespace convoy {

std::string to_base64(ByteView bytes);
std::optional<Bytes> from_base64(std::string_view text);

}  // namespace convoy
