// NumPy's .npy format, versions 1 to 3. Its header is the text of a Python dictionary.

#include <fmt/format.h>

#include "base/error.h"
#include "base/io/encoding.h"
#include "base/text.h"
#include "ingest/array/array_header.h"
#include "ingest/array/python_literal.h"

namespace convoy {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kMaxNpyHeaderBytes = int64_t{1} << 20;

Error bad_npy_header(std::string_view part) {
  return Error(fmt::format("its .npy header has no valid {}", part), "save it again with numpy.save");
}

const PythonLiteral& npy_entry(const PythonLiteral& dictionary, std::string_view key) {
  const PythonLiteral* value = dictionary.find(key);
  if (value == nullptr) throw bad_npy_header(key);
  return *value;
}

Shape parse_npy_shape(const PythonLiteral& sizes) {
  if (sizes.kind != PythonLiteral::Kind::Tuple) throw bad_npy_header("shape");
  Shape shape;
  for (const PythonLiteral& item : sizes.items) {
    std::string_view size = item.text;
    if (size.ends_with('L')) size.remove_suffix(1);  // as Python 2 wrote it
    shape.push_back(parse_integer(size).value_or(-1));
    if (shape.back() < 0) throw bad_npy_header("shape");
  }
  return shape;
}

ElementType parse_npy_type(const PythonLiteral& descr);

/// `item` is (name, type) or (name, type, shape), and the name may be (title, name). Returns the field's bytes.
int64_t add_npy_field(const PythonLiteral& item, ElementType& record) {
  if (item.items.size() < 2 || item.items.size() > 3) throw bad_npy_header("descr");
  const PythonLiteral& name = item.items[0].items.empty() ? item.items[0] : item.items[0].items.back();
  RecordField field{.name = name.text, .offset = record.record_bytes};
  if (item.items.size() == 3) field.shape = parse_npy_shape(item.items[2]);
  const int64_t count = element_count(field.shape);
  const std::string_view code = item.items[1].text;
  if (field.name.empty() && code.starts_with("|V"))  // padding
    return element_count({count, parse_integer(code.substr(2)).value_or(-1)});
  try {
    field.type = parse_npy_type(item.items[1]);
  } catch (const Error& error) {
    throw error.at(fmt::format("field {}", in_quotes(field.name)));
  }
  return element_count({count, record.fields.emplace_back(std::move(field)).type.element_bytes()});
}

ElementType parse_npy_type(const PythonLiteral& descr) {
  if (descr.kind == PythonLiteral::Kind::String && descr.text.size() > 1) return numpy_type(descr.text);
  if (descr.kind != PythonLiteral::Kind::List) throw bad_npy_header("descr");
  ElementType record;
  for (const PythonLiteral& item : descr.items)
    record.record_bytes = element_count({record.record_bytes + add_npy_field(item, record)});
  if (!record.is_record()) throw bad_npy_header("descr");
  return record;
}

/// Returns the header's text in UTF-8.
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
  std::string text;
  if (!TextDecoder(version == 3 ? "UTF-8" : "ISO-8859-1").decode(text_of(bytes), text).empty())
    throw bad_npy_header("text").at(stream.name());
  return text;
}

}  // namespace

bool starts_like_npy(std::string_view start) { return start.starts_with(kNpyMagic); }

bool starts_like_structured_npy(std::string_view start) {
  // The only list that a header can have is that of the fields.
  const size_t dictionary = start.size() > kNpyMagic.size() && start[kNpyMagic.size()] == 1 ? 10 : 12;
  const size_t mark = start.find_first_of("[}", dictionary);
  return starts_like_npy(start) && mark != std::string_view::npos && start[mark] == '[' &&
         trim(start.substr(0, mark)).ends_with(':');
}

std::optional<ArrayHeader> read_npy_header(InputStream& stream) {
  if (!starts_like_npy(stream.peek(kNpyMagic.size()))) return std::nullopt;
  const std::optional<PythonLiteral> dictionary = parse_python_literal(read_npy_dictionary(stream));
  try {
    if (!dictionary) throw bad_npy_header("dictionary of descr, shape and fortran_order");
    ArrayHeader header{parse_npy_type(npy_entry(*dictionary, "descr"))};
    header.shape = parse_npy_shape(npy_entry(*dictionary, "shape"));
    const std::string& order = npy_entry(*dictionary, "fortran_order").text;
    header.fortran_order = order == "True";
    if (!header.fortran_order && order != "False") throw bad_npy_header("fortran_order");
    return header;
  } catch (const Error& error) {
    throw error.at(stream.name());
  }
}

}  // namespace convoy
