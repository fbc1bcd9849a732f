#include "ingest/table/dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

namespace chrono = std::chrono;

constexpr double kDaySeconds = 86'400;

/// What a format's fields stand for. strptime has no quarters, and does not turn weeks into days.
enum class DateFields : uint8_t { Calendar, DayFirst, MonthFirst, QuarterAsMonth, WeekAsDayOfYear };

struct DateFormat {
  const char* pattern;
  DateFields fields = DateFields::Calendar;
  ptrdiff_t width = 0;  ///< if not 0, the characters that it must take: strptime also takes fields of one digit
};

// No text fits two of these with different results, except for the two orders of day and month.
constexpr auto kUsualDateFormats = std::to_array<DateFormat>({
    {"%Y-%m-%d"},
    {"%Y/%m/%d"},
    {"%Y.%m.%d"},
    {"%Y. %m. %d."},
    {"%Y%m%d", DateFields::Calendar, 8},
    {"%Y-%b-%d"},
    {"%Y %b %d"},
    {"%Y\u5e74%m\u6708%d\u65e5"},
    {"%Y:%m:%d"},
    {"%d/%m/%Y", DateFields::DayFirst},
    {"%d/%m/%y", DateFields::DayFirst},
    {"%d-%m-%Y", DateFields::DayFirst},
    {"%d-%m-%y", DateFields::DayFirst},
    {"%m/%d/%Y", DateFields::MonthFirst},
    {"%m/%d/%y", DateFields::MonthFirst},
    {"%m-%d-%Y", DateFields::MonthFirst},
    {"%m-%d-%y", DateFields::MonthFirst},
    {"%d.%m.%Y", DateFields::DayFirst},
    {"%d.%m.%y", DateFields::DayFirst, 8},
    {"%m.%d.%Y", DateFields::MonthFirst},
    {"%d. %m. %Y"},
    {"%d %b %Y"},
    {"%d %b %y"},
    {"%d-%b-%Y"},
    {"%d-%b-%y"},
    {"%d/%b/%Y"},
    {"%d. %b %Y"},
    {"%d %b, %Y"},
    {"%d %b. %Y"},
    {"%b %d, %Y"},
    {"%b %d %Y"},
    {"%b. %d, %Y"},
    {"%b-%d-%Y"},
    {"%b %d %H:%M:%S %Y"},
    {"%b %d %H:%M:%S %z %Y"},
    {"%Y-%m", DateFields::Calendar, 7},
    {"%Y/%m"},
    {"%YM%m"},
    {"%Ym%m"},
    {"%m/%Y"},
    {"%b %Y"},
    {"%b-%Y"},
    {"%Y %b"},
    {"%Y-%b"},
    {"%Y Q%m", DateFields::QuarterAsMonth},
    {"%Yq%m", DateFields::QuarterAsMonth},
    {"%Y-Q%m", DateFields::QuarterAsMonth},
    {"Q%m %Y", DateFields::QuarterAsMonth},
    {"%Y-W%j", DateFields::WeekAsDayOfYear},
});

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

/// Moves `text` past what fits `pattern`. If nothing does, `text` and `fields` stay as they were.
bool take_pattern(const char*& text, const char* pattern, std::tm& fields) {
  std::tm found = fields;
  const char* rest = strptime(text, pattern, &found);
  if (rest == nullptr) return false;
  text = rest;
  fields = found;
  return true;
}

/// Takes a time of day, if there is one. ISO 8601's compact form and 14.30 are times only after a date.
bool take_clock(const char*& text, std::tm& fields, bool follows_date) {
  if (take_pattern(text, "%H:%M:%S", fields)) return true;
  // 16:9 is a ratio, and 1:23.456 has minutes and seconds.
  if (take_pattern(text, "%H:%M", fields)) return is_digit(text[-2]) && *text != '.' && *text != ',';
  if (take_pattern(text, "24:00:00", fields) || take_pattern(text, "24:00", fields)) {
    fields.tm_hour = 24;
    return true;
  }
  const auto takes = [&](const char* pattern) { return take_pattern(text, pattern, fields); };
  return follows_date && std::ranges::any_of(std::array{"%H.%M.%S", "%H.%M", "%H%M%S", "%I %p"}, takes);
}

/// The seconds from midnight in UTC, of the time in `fields` and of all that follows it: a fraction, AM or PM, a zone.
std::optional<double> finish_time(const char* text, std::tm& fields, bool& has_zone) {
  double fraction = 0;
  if ((*text == '.' || *text == ',') && is_digit(text[1])) {
    double unit = 1;
    for (++text; is_digit(*text); ++text) fraction += (*text - '0') / (unit *= 10);
  }
  while (*text == ' ') ++text;
  for (const auto& [word, hours] : {std::pair("am", 0), {"pm", 12}, {"a.m.", 0}, {"p.m.", 12}}) {
    if (*text == 0 || fields.tm_hour > 12 || strncasecmp(text, word, std::strlen(word)) != 0) continue;
    text += std::strlen(word);
    fields.tm_hour = fields.tm_hour % 12 + hours;
  }
  // A zone's name, such as CST, does not say its offset, so such a time stays as the clock showed it.
  const auto skip_zone_name = [&] {
    while (*text == ' ') ++text;
    const char* end = text;
    while (is_capital(*end)) ++end;
    has_zone |= std::strncmp(text, "UTC", 3) == 0 || std::strncmp(text, "GMT", 3) == 0;
    if (end - text == 3 || end - text == 4) text = end;
  };
  skip_zone_name();
  if (*text != 0 && take_pattern(text, "%z", fields)) {
    has_zone = true;
    skip_zone_name();
  }
  if (*text != 0) return std::nullopt;
  return static_cast<double>(3600L * fields.tm_hour + 60L * fields.tm_min + fields.tm_sec - fields.tm_gmtoff) +
         fraction;
}

std::optional<chrono::sys_days> day_of(const std::tm& fields, DateFields meaning) {
  const chrono::year year(fields.tm_year + 1900);
  if (meaning == DateFields::WeekAsDayOfYear) {
    const chrono::sys_days fourth = year / chrono::January / 4;  // always in week 1
    if (fields.tm_yday >= 53) return std::nullopt;
    return fourth - (chrono::weekday(fourth) - chrono::Monday) + chrono::weeks(fields.tm_yday);
  }
  const chrono::year_month_day day(year,
                                   chrono::month(fields.tm_mon * (meaning == DateFields::QuarterAsMonth ? 3 : 1) + 1),
                                   chrono::day(fields.tm_mday));
  return day.ok() ? std::optional(chrono::sys_days(day)) : std::nullopt;
}

/// The usual format with which `format` starts, if that has the day or the month first.
const DateFormat* ordered_start_of(std::string_view format) {
  const auto* const found = std::ranges::find_if(kUsualDateFormats, [&](const DateFormat& usual) {
    return (usual.fields == DateFields::DayFirst || usual.fields == DateFields::MonthFirst) &&
           format.starts_with(usual.pattern);
  });
  return found == kUsualDateFormats.end() ? nullptr : found;
}

bool has_any_field(std::string_view pattern, std::string_view letters) {
  for (size_t at = pattern.find('%'); at != std::string_view::npos && at + 1 < pattern.size();
       at = pattern.find('%', at + 2)) {
    if (letters.find(pattern[at + 1]) != std::string_view::npos) return true;
  }
  return false;
}

std::tm start_of_1970() {
  std::tm fields{};
  fields.tm_year = 70;
  fields.tm_mday = 1;
  return fields;
}

/// Parses the whole of `text` as `format`, which a time of day may follow.
std::optional<ParsedDate> parse_date_as(const char* text, const DateFormat& format, DateOrder order, bool is_usual) {
  constexpr int kFirstYear = 1600;  // other years are more likely codes, or stand for "never"
  constexpr int kLastYear = 2200;
  const char* const start = text;
  std::tm fields = start_of_1970();
  if (!take_pattern(text, format.pattern, fields) || (format.width > 0 && text - start != format.width)) return {};
  if (is_usual && (fields.tm_year + 1900 < kFirstYear || fields.tm_year + 1900 > kLastYear)) return {};
  // Only a time has a zone, or 2023-02-30 would be a month in the zone -30.
  if (*text != 0 && !has_any_field(format.pattern, "HIMRTcr")) {
    if (std::strchr(" T,_:", *text) == nullptr || !take_clock(++text, fields, true)) return {};
  }
  ParsedDate date{.has_zone = has_any_field(format.pattern, "zs"),
                  .has_short_year = has_any_field(format.pattern, "yD")};
  const std::optional<double> time = finish_time(text, fields, date.has_zone);
  date.has_offset = fields.tm_gmtoff != 0;
  // strptime's 50 is 2050, where spreadsheets and birth dates mean 1950.
  if (date.has_short_year && fields.tm_year >= 150) fields.tm_year -= 100;

  if (format.fields == DateFields::DayFirst || format.fields == DateFields::MonthFirst) {
    const DateOrder own = format.fields == DateFields::DayFirst ? DateOrder::DayFirst : DateOrder::MonthFirst;
    if (fields.tm_mday > 12) date.shown = own;
    date.is_ambiguous = fields.tm_mday <= 12 && fields.tm_mday != fields.tm_mon + 1;
    if (date.is_ambiguous && (own == DateOrder::DayFirst) != (order == DateOrder::DayFirst))
      fields.tm_mday = std::exchange(fields.tm_mon, fields.tm_mday - 1) + 1;
  }
  const std::optional<chrono::sys_days> day = day_of(fields, format.fields);
  if (!day || !time) return std::nullopt;
  date.seconds = kDaySeconds * static_cast<double>(day->time_since_epoch().count()) + *time;
  if (std::fmod(*time, kDaySeconds) != 0) date.kind = TimeKind::DateTime;
  return date;
}

std::optional<ParsedDate> parse_time_of_day(const char* text) {
  std::tm fields = start_of_1970();
  ParsedDate date{.kind = TimeKind::Time};
  const std::optional<double> time =
      take_clock(text, fields, false) ? finish_time(text, fields, date.has_zone) : std::nullopt;
  if (!time) return std::nullopt;
  date.seconds = std::fmod(*time + kDaySeconds, kDaySeconds);
  date.has_offset = fields.tm_gmtoff != 0;
  return date;
}

/// Removes what strptime cannot read: the "rd" of "3rd", the "t" of "Sept", and a narrow space before AM or PM.
void simplify_date_text(std::string& text) {
  for (const std::string_view ending : {"st", "nd", "rd", "th"}) {
    const size_t at = text.find(ending, 1);
    if (at != std::string::npos && is_digit(text[at - 1])) text.erase(at, 2);
  }
  if (const size_t at = text.find("Sept"); at != std::string::npos && text[at + 4] != 'e') text.erase(at + 3, 1);
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    for (size_t at = 0; (at = text.find(space, at)) != std::string::npos;) text.replace(at, space.size(), 1, ' ');
  }
}

}  // namespace

void DateSpelling::add(std::string format) {
  if (has_any_field(format, "GgV") || (has_any_field(format, "UW") && !has_any_field(format, "uwaA"))) {
    throw usage_error(
        fmt::format("--date-format {} has a week, which strptime does not turn into a day", in_quotes(format)),
        "write weeks as 2024-W05, which needs no option");
  }
  // A zone is read after any time, and so is the fraction of a second, which Python writes as %f.
  if (format.ends_with("%z")) format.resize(format.size() - 2);
  format.resize(std::min(format.find(".%f"), format.size()));
  if (const DateFormat* usual = ordered_start_of(format)) {
    order = usual->fields == DateFields::DayFirst ? DateOrder::DayFirst : DateOrder::MonthFirst;
    if (format == usual->pattern) return;
  }
  if (!format.empty()) formats.insert(formats.begin(), std::move(format));
}

std::optional<ParsedDate> DateParser::parse(std::string_view text) {
  constexpr size_t kLongestDate = 64;
  if (text.size() > kLongestDate || text.find('\0') != std::string_view::npos) return std::nullopt;
  text_ = text;
  for (size_t i = 0; i < spelling_->formats.size(); ++i) {
    const std::string& pattern = spelling_->formats[i];
    const DateFormat* usual = ordered_start_of(pattern);
    const DateFormat format{pattern.c_str(), usual != nullptr ? usual->fields : DateFields::Calendar};
    std::optional<ParsedDate> date = parse_date_as(text_.c_str(), format, spelling_->order, false);
    if (!date) continue;
    date->format = static_cast<int>(i);
    if (!has_any_field(pattern, "YyCmbBhdejDFsxc")) date->kind = TimeKind::Time;
    return date;
  }
  if (auto date = parse_date_as(text_.c_str(), kUsualDateFormats[last_fit_], spelling_->order, true)) return date;
  if (std::ranges::none_of(text, is_digit)) return std::nullopt;

  simplify_date_text(text_);
  const char* start = text_.c_str();
  if (const std::optional<ParsedDate> time = parse_time_of_day(start)) return time;
  if (std::tm weekday{}; !take_pattern(start, "%a, ", weekday)) take_pattern(start, "%a ", weekday);
  for (size_t i = 0; i < kUsualDateFormats.size(); ++i) {
    if (auto date = parse_date_as(start, kUsualDateFormats[i], spelling_->order, true)) {
      last_fit_ = i;
      return date;
    }
  }
  return std::nullopt;
}

const char* format_of_order(DateOrder order) { return order == DateOrder::DayFirst ? "%d/%m/%Y" : "%m/%d/%Y"; }

bool is_compact_date(double number) {
  if (number < 1900'00'00 || number > 2100'00'00 || number != std::floor(number)) return false;
  const auto digits = static_cast<int>(number);
  return (chrono::year(digits / 10'000) / (digits / 100 % 100) / (digits % 100)).ok();
}

}  // namespace convoy
