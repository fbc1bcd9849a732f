#include "ingest/array/element_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/io/encoding.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

constexpr int64_t kNotATime = std::numeric_limits<int64_t>::min();
constexpr int64_t kSecondsInDay = 86'400;

Error unread_numpy_type(std::string_view code) {
  return Error(fmt::format("its values have the type {}, which is not a number that convoy reads", in_quotes(code)),
               "save a.astype(\"float32\")");
}

/// `code` has the form "M8[10ms]". A timedelta64 is read as seconds.
void take_numpy_time(std::string_view code, ElementType& type) {
  static const std::map<std::string_view, DateUnit> kUnits{{"Y", {12}},
                                                           {"M", {1}},
                                                           {"W", {0, 7 * kSecondsInDay}},
                                                           {"D", {0, kSecondsInDay}},
                                                           {"h", {0, 3600}},
                                                           {"m", {0, 60}},
                                                           {"s", {0, 1}},
                                                           {"ms", {0, 1, 1000}},
                                                           {"us", {0, 1, 1'000'000}},
                                                           {"ns", {0, 1, 1'000'000'000}}};
  if (!code.substr(1).starts_with("8[") || !code.ends_with(']')) throw unread_numpy_type(code);
  const std::string_view inside = code.substr(3, code.size() - 4);
  const size_t digits = std::min(inside.find_first_not_of("0123456789"), inside.size());
  const int64_t multiple = digits == 0 ? 1 : parse_integer(inside.substr(0, digits)).value_or(0);
  const auto unit = kUnits.find(inside.substr(digits));
  if (unit == kUnits.end() || multiple < 1 || multiple > std::numeric_limits<int32_t>::max() ||
      (code[0] == 'm' && unit->second.months > 0))
    throw unread_numpy_type(code);
  const DateUnit tick{multiple * unit->second.months, multiple * unit->second.seconds, unit->second.divisor};
  type.dtype = DType::I64;
  if (code[0] == 'M') {
    type.date_unit = tick;
  } else {
    type.coding = ValueCoding{.missing = {static_cast<double>(kNotATime)},
                              .scale = static_cast<double>(tick.seconds) / static_cast<double>(tick.divisor)};
  }
}

int64_t floor_quotient(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }

std::string date_text(const DateUnit& unit, int64_t ticks) {
  constexpr int64_t kFirstDay = -719'162;  // of the year 1, counted from 1970
  constexpr int64_t kLastDay = 2'932'896;  // of the year 9999
  if (ticks == kNotATime) return "";
  const auto refuse = [] { return Error("its date is not in the years 1 to 9999", "correct it, or make it NaT"); };
  int64_t count = 0;
  if (__builtin_mul_overflow(ticks, unit.months > 0 ? unit.months : unit.seconds, &count)) throw refuse();
  if (unit.months > 0) {
    const int64_t years = floor_quotient(count, 12);
    if (years < 1 - 1970 || years > 9999 - 1970) throw refuse();
    return fmt::format("{:04}-{:02}-01", 1970 + years, count - 12 * years + 1);
  }
  const int64_t seconds = floor_quotient(count, unit.divisor);
  const int64_t days = floor_quotient(seconds, kSecondsInDay);
  if (days < kFirstDay || days > kLastDay) throw refuse();
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(days))};
  std::string text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
                                 static_cast<unsigned>(day.day()));
  if (unit.divisor == 1 && unit.seconds % kSecondsInDay == 0) return text;
  const int64_t second = seconds - days * kSecondsInDay;
  text += fmt::format(" {:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
  const int64_t fraction = (count % unit.divisor + unit.divisor) % unit.divisor;
  return fraction == 0 ? text : text + '.' + std::to_string(unit.divisor + fraction).substr(1);
}

std::string string_element_text(const ElementType& type, const std::byte* element, const std::string& encoding) {
  std::string_view stored = text_of({element, static_cast<size_t>(type.element_bytes())});
  stored = stored.substr(0, round_up(static_cast<int64_t>(stored.find_last_not_of('\0') + 1), type.unit_bytes()));
  if (type.dtype == DType::U8) return std::string(trim_unicode(decode_text(stored, encoding)));
  thread_local TextDecoder decoder("UTF-32LE");
  std::string text;
  if (!decoder.decode(stored, text).empty())
    throw Error("its text is not valid Unicode", "correct it, and save it again");
  return std::string(trim_unicode(text));
}

}  // namespace

ElementType numpy_type(std::string_view code) {
  static const std::map<std::string_view, DType> kNumbers{{"b1", DType::Bool}, {"u1", DType::U8},  {"i1", DType::I8},
                                                          {"u2", DType::U16},  {"i2", DType::I16}, {"u4", DType::U32},
                                                          {"i4", DType::I32},  {"u8", DType::U64}, {"i8", DType::I64},
                                                          {"f2", DType::F16},  {"f4", DType::F32}, {"f8", DType::F64}};
  if (code.size() < 2) throw unread_numpy_type(code);
  ElementType type{.big_endian = code[0] == '>'};
  code.remove_prefix(1);
  if (const auto number = kNumbers.find(code); number != kNumbers.end()) {
    type.dtype = number->second;
  } else if (code[0] == 'U' || code[0] == 'S') {
    type.dtype = code[0] == 'U' ? DType::U32 : DType::U8;
    type.text_length = parse_integer(code.substr(1)).value_or(0);
    if (type.text_length < 1 || type.text_length > kMaxTextLength) {
      throw Error(fmt::format("its text length is {}, and must be from 1 to {}", in_quotes(code.substr(1)),
                              count_text(kMaxTextLength)),
                  "shorten its strings, or save it again");
    }
  } else if (code == fmt::format("f{}", sizeof(long double))) {
    type.dtype = DType::F64;
    type.long_double = true;
  } else if (code[0] == 'M' || code[0] == 'm') {
    take_numpy_time(code, type);
  } else if (code[0] == 'c') {
    throw Error(fmt::format("its values have the complex type {}, which is not a real number", in_quotes(code)),
                "save numpy.abs(a), or numpy.stack([a.real, a.imag], axis=1)");
  } else if (code[0] == 'O') {
    throw Error("it holds pickled Python objects",
                "save numbers with astype(\"float32\"), and text with astype(\"U\")");
  } else {
    throw unread_numpy_type(code);
  }
  return type;
}

ByteView make_native(const ElementType& type, std::span<std::byte> elements) {
  const int64_t width = type.unit_bytes();
  if (type.big_endian && width > 1) {
    for (auto value = elements.begin(); value != elements.end(); value += width) std::reverse(value, value + width);
  }
  if (!type.long_double) return elements;
  const int64_t count = std::ssize(elements) / width;
  for (int64_t i = 0; i < count; ++i)
    store(&elements[i * sizeof(double)], static_cast<double>(load<long double>(&elements[i * width])));
  return elements.first(count * sizeof(double));
}

void decode_numbers(const ElementType& type, const std::byte* elements, std::span<double> numbers) {
  decode_values(type.dtype, elements, numbers);
  if (!type.coding) return;
  const ValueCoding& coding = *type.coding;
  constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
  for (const double missing : coding.missing) {
    for (double& number : numbers) number = number == missing ? kMissing : number;
  }
  for (double& number : numbers)
    number = number < coding.least || number > coding.most ? kMissing : number * coding.scale + coding.offset;
}

std::string element_text(const ElementType& type, const std::byte* element, const std::string& encoding) {
  if (type.text_length > 0) return string_element_text(type, element, encoding);
  if (type.date_unit) return date_text(*type.date_unit, load<int64_t>(element));
  double number = 0;
  decode_numbers(type, element, std::span(&number, 1));
  if (std::isnan(number)) return "";
  number += 0.0;  // turns -0 into 0
  if (type.dtype == DType::F64 || (type.coding && type.coding->is_packed())) return fmt::format("{}", number);
  if (is_floating(type.dtype)) return fmt::format("{}", static_cast<float>(number));
  // A double would round the longest integers.
  if (type.dtype == DType::U64 && load<int64_t>(element) < 0) return std::to_string(load<uint64_t>(element));
  const int64_t value = size_of(type.dtype) == 8 ? load<int64_t>(element) : static_cast<int64_t>(number);
  const auto named = type.value_names.find(value);
  return named == type.value_names.end() ? std::to_string(value) : std::string(trim_unicode(named->second));
}

void check_holds_numbers(const ElementType& type, const std::string& name) {
  if (type.is_number()) return;
  if (type.is_record()) {
    throw Error(fmt::format("{} holds records, and plain numbers are needed here", name),
                "save the fields that are wanted as an array of their own");
  }
  if (type.date_unit) {
    throw Error(fmt::format("{} holds dates, and numbers are needed here", name),
                "make it a field of a structured array, which is read as a table");
  }
  throw Error(fmt::format("{} holds text, and numbers are needed here", name),
              "save a.astype(\"float32\"); class names go in --label or --label-file");
}

}  // namespace convoy
