#pragma once

#include <string>
#include <string_view>

namespace convoy {

/// A whole text as UTF-8 with no byte-order mark. It may come as UTF-8, as UTF-16 with a mark, or as Windows-1252.
std::string to_utf8(std::string_view text);

/// `text`, which is in the iconv encoding `from`, as UTF-8. What is invalid becomes U+FFFD.
std::string transcode(std::string_view text, const char* from);

}  // namespace convoy
