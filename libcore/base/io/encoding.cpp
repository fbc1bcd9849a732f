#include "base/io/encoding.h"

#include <fmt/format.h>
#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

TextDecoder::TextDecoder(const std::string& encoding) : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<intptr_t>(converter_) != -1) return;
  throw usage_error(fmt::format("there is no encoding {}", in_quotes(encoding)),
                    "give --encoding a name that `iconv -l` lists, such as CP1252, GBK or SHIFT_JIS");
}

TextDecoder::~TextDecoder() { iconv_close(converter_); }

std::string_view TextDecoder::decode(std::string_view bytes, std::string& text) {
  char* input = const_cast<char*>(bytes.data());  // iconv does not write through it
  size_t input_left = bytes.size();
  for (bool is_full = !bytes.empty(); is_full;) {
    const size_t before = text.size();
    size_t output_left = 2 * input_left + 16;
    text.resize(before + output_left);
    char* output = text.data() + before;
    is_full =
        iconv(converter_, &input, &input_left, &output, &output_left) == static_cast<size_t>(-1) && errno == E2BIG;
    text.resize(text.size() - output_left);
  }
  return {input, input_left};
}

std::optional<ByteOrderMark> find_byte_order_mark(std::string_view start) {
  using namespace std::string_view_literals;
  static constexpr std::array<ByteOrderMark, 5> kMarks{{{"\xef\xbb\xbf", "UTF-8"},
                                                        {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                                        {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                                        {"\xff\xfe", "UTF-16LE"},
                                                        {"\xfe\xff", "UTF-16BE"}}};
  for (const ByteOrderMark& mark : kMarks) {
    if (start.starts_with(mark.bytes)) return mark;
  }
  return std::nullopt;
}

std::string decode_text(std::string_view bytes, const std::string& encoding) {
  const std::optional<ByteOrderMark> mark = find_byte_order_mark(bytes);
  const std::string from = mark ? mark->encoding : encoding;
  if (from.empty()) {
    if (!is_utf8(bytes)) throw encoding_error(bytes, from);
    return std::string(bytes);
  }
  std::string text;
  if (!TextDecoder(from).decode(bytes.substr(mark ? mark->bytes.size() : 0), text).empty())
    throw encoding_error(bytes, from);
  return text;
}

Error encoding_error(std::string_view bytes, const std::string& encoding) {
  return Error(
      fmt::format("{} is not text in {}", in_quotes(bytes), encoding.empty() ? "UTF-8" : encoding),
      "name its encoding with --encoding: CP1252 is what Windows writes in Western Europe and the Americas, and "
      "others are CP1250, CP1251, GBK, CP932 and UTF-16LE; or save it as UTF-8");
}

}  // namespace convoy
