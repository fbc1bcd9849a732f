#include "base/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

std::string to_utf8(std::string_view text) {
  if (text.starts_with("\xff\xfe")) return transcode(text.substr(2), "UTF-16LE");
  if (text.starts_with("\xfe\xff")) return transcode(text.substr(2), "UTF-16BE");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return is_utf8(text) ? std::string(text) : transcode(text, "WINDOWS-1252");
}

std::string transcode(std::string_view text, const char* from) {
  iconv_t converter = iconv_open("UTF-8", from);
  if (reinterpret_cast<intptr_t>(converter) == -1) throw system_error("convert text from", from);
  const std::string_view encoding = from;
  const size_t unit = encoding.starts_with("UTF-32") ? 4 : (encoding.starts_with("UTF-16") ? 2 : 1);
  std::string converted;
  char* input = const_cast<char*>(text.data());  // iconv does not write through it
  size_t input_left = text.size();
  while (input_left > 0) {
    std::array<char, 4096> buffer{};
    char* output = buffer.data();
    size_t output_left = buffer.size();
    const bool stopped = iconv(converter, &input, &input_left, &output, &output_left) == static_cast<size_t>(-1);
    const bool invalid = stopped && errno != E2BIG;
    converted.append(buffer.data(), output);
    if (invalid) {
      converted += "\xef\xbf\xbd";
      const size_t skipped = std::min(unit, input_left);
      input += skipped;
      input_left -= skipped;
    }
  }
  iconv_close(converter);
  return converted;
}

}  // namespace convoy
