#pragma once

#include <string>
#include <string_view>

namespace convoy {

/// The length in bytes of the longest prefix of `bytes` that is valid UTF-8.
size_t valid_utf8_size(std::string_view bytes);

/// Removes Unicode white space, zero-width characters included, from both ends of `text`.
std::string_view trim_unicode(std::string_view text);

/// The form in which names of classes, categories and columns are kept: trimmed, in Unicode's NFC, and with plain
/// spaces for no-break ones. Bytes that are not UTF-8 are only trimmed.
std::string normalize_name(std::string_view name);

/// normalize_name(), with case folded, in NFKC: equal for names that differ only in case or in the width of letters.
std::string fold_case(std::string_view name);

}  // namespace convoy
