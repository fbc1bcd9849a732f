// NumPy's .npy format, versions 1 to 3. Its header is the text of a Python dictionary.

#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "ingest/array/array_header.h"

namespace convoy {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kMaxNpyHeaderBytes = int64_t{1} << 20;

Error bad_npy_header(std::string_view part) {
  return Error(fmt::format("its .npy header has no valid {}", part), "save it again with numpy.save");
}

/// The text that follows `key` and its colon.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const size_t at = dictionary.find(fmt::format("{0}{1}{0}", quote, key));
    if (at == std::string_view::npos) continue;
    const std::string_view rest = trim(dictionary.substr(at + key.size() + 2));
    if (rest.starts_with(':')) return trim(rest.substr(1));
  }
  throw bad_npy_header(key);
}

Shape parse_npy_shape(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) throw bad_npy_header("shape");
  std::vector<std::string_view> sizes = split(value.substr(1, end - 1), ',');
  if (trim(sizes.back()).empty()) sizes.pop_back();
  Shape shape;
  for (std::string_view size : sizes) {
    size = trim(size);
    if (size.ends_with('L')) size.remove_suffix(1);  // as Python 2 wrote it
    shape.push_back(parse_integer(size).value_or(-1));
    if (shape.back() < 0) throw bad_npy_header("shape");
  }
  return shape;
}

void parse_npy_type(std::string_view value, ArrayHeader& header) {
  if (value.starts_with('[')) {
    throw Error("it is a structured array", "save a plain one: numpy.lib.recfunctions.structured_to_unstructured(a)");
  }
  const size_t end = value.empty() ? 0 : value.find(value[0], 1);
  if (end == std::string_view::npos || end < 3) throw bad_npy_header("descr");
  header.big_endian = value[1] == '>';
  const std::string_view code = value.substr(2, end - 2);

  static const std::map<std::string_view, DType> kNumbers{{"b1", DType::Bool}, {"u1", DType::U8},  {"i1", DType::I8},
                                                          {"u2", DType::U16},  {"i2", DType::I16}, {"u4", DType::U32},
                                                          {"i4", DType::I32},  {"u8", DType::U64}, {"i8", DType::I64},
                                                          {"f2", DType::F16},  {"f4", DType::F32}, {"f8", DType::F64}};
  if (const auto number = kNumbers.find(code); number != kNumbers.end()) {
    header.dtype = number->second;
  } else if (code[0] == 'U' || code[0] == 'S') {
    header.dtype = code[0] == 'U' ? DType::U32 : DType::U8;
    header.text_length = parse_integer(code.substr(1)).value_or(0);
    if (header.text_length < 1 || header.text_length > kMaxTextLength) throw bad_npy_header("text length");
  } else if (code == fmt::format("f{}", sizeof(long double))) {
    header.dtype = DType::F64;
    header.long_double = true;
  } else if (code[0] == 'c') {
    throw Error(fmt::format("its values have the complex type {}, which is not a real number", in_quotes(code)),
                "save numpy.abs(a), or numpy.stack([a.real, a.imag], axis=1)");
  } else if (code[0] == 'O') {
    throw Error("it holds pickled Python objects", "save a.astype(\"float32\"), or a.astype(str) for class names");
  } else {
    throw Error(fmt::format("its values have the type {}, which is not a number that convoy reads", in_quotes(code)),
                "save a.astype(\"float32\")");
  }
}

std::string read_npy_dictionary(InputStream& stream) {
  Bytes bytes;
  const auto read = [&](int64_t size) {
    if (stream.read_exactly(bytes, size)) return;
    throw Error(fmt::format("{} is cut short inside its .npy header", stream.name()), "copy or save it again");
  };
  read(std::ssize(kNpyMagic) + 2);
  const int version = std::to_integer<int>(bytes[kNpyMagic.size()]);
  if (version < 1 || version > 3) throw bad_npy_header("version").at(stream.name());
  read(version == 1 ? 2 : 4);
  const int64_t length = version == 1 ? load<uint16_t>(bytes.data()) : load<uint32_t>(bytes.data());
  if (length > kMaxNpyHeaderBytes) throw bad_npy_header("length").at(stream.name());
  read(length);
  return std::string(text_of(bytes));
}

}  // namespace

bool starts_like_npy(std::string_view start) { return start.starts_with(kNpyMagic); }

std::optional<ArrayHeader> read_npy_header(InputStream& stream) {
  if (!starts_like_npy(stream.peek(kNpyMagic.size()))) return std::nullopt;
  const std::string dictionary = read_npy_dictionary(stream);
  try {
    ArrayHeader header;
    parse_npy_type(value_of(dictionary, "descr"), header);
    header.shape = parse_npy_shape(value_of(dictionary, "shape"));
    const std::string_view order = value_of(dictionary, "fortran_order");
    header.fortran_order = order.starts_with("True");
    if (!header.fortran_order && !order.starts_with("False")) throw bad_npy_header("fortran_order");
    return header;
  } catch (const Error& error) {
    throw error.at(stream.name());
  }
}

}  // namespace convoy
