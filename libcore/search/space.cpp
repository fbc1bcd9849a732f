#include "search/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kMostParams = 64;
constexpr int64_t kMostListed = 1000;
constexpr double kLargestBound = 1e15;
constexpr const char* kRangeHint = "write a range as lr=1e-4..1e-1:log or momentum=0..0.9, and add :N for N even steps";

double warp(const SearchParam& param, double value) { return param.is_log ? std::log(value) : value; }

/// The ends of a range after warp(). An integer range grows by 0.5 at each end, so that its ends get their full share.
std::pair<double, double> warped_ends(const SearchParam& param) {
  const double margin = param.is_whole ? 0.5 : 0;
  return {warp(param, param.low - margin), warp(param, param.high + margin)};
}

std::string spell(const SearchParam& param, double warped) {
  const double value = std::clamp(param.is_log ? std::exp(warped) : warped, param.low, param.high);
  if (param.is_whole) return std::to_string(std::llround(value));
  // Four digits, and more where the range is narrow beside its values.
  const double narrowness = std::max(std::abs(param.low), std::abs(param.high)) / (param.high - param.low);
  const int digits = std::clamp(4 + static_cast<int>(std::log10(narrowness)), 4, 17);
  const double rounded = parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value);
  return fmt::format("{}", std::clamp(rounded, param.low, param.high));
}

std::vector<std::string> even_steps(const SearchParam& range, int64_t count) {
  std::vector<std::string> values;
  for (int64_t i = 0; i < count; ++i) {
    const double share = static_cast<double>(i) / static_cast<double>(count - 1);
    values.push_back(spell(range, std::lerp(warp(range, range.low), warp(range, range.high), share)));
  }
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// Returns nullopt for text that is no range, such as "../data". An Error's message is written to follow "--param ...".
std::optional<SearchParam> parse_range(std::string_view text, ValueKind kind) {
  const std::vector<std::string_view> fields = split(text, ':');
  const size_t dots = fields[0].find("..");
  if (dots == std::string_view::npos) return std::nullopt;
  const std::string_view first = trim(fields[0].substr(0, dots));
  const std::string_view last = trim(fields[0].substr(dots + 2));
  const std::optional<double> low = parse_number(first);
  const std::optional<double> high = parse_number(last);
  if (!(low && high) && kind == ValueKind::Text) return std::nullopt;
  if (!(low && high) || last.starts_with('.')) throw Error("is not a range from one number to another");

  const bool looks_whole = parse_integer(first) && parse_integer(last);
  SearchParam range{
      .low = *low, .high = *high, .is_whole = kind == ValueKind::Whole || (kind == ValueKind::Text && looks_whole)};
  std::optional<int64_t> steps;
  for (size_t i = 1; i < fields.size(); ++i) {
    if (trim(fields[i]) == "log") {
      range.is_log = true;
    } else if (steps = parse_integer(trim(fields[i])); !(steps >= 2 && steps <= kMostListed)) {
      throw Error(
          fmt::format("has {}, which is neither log nor a count from 2 to {}", in_quotes(fields[i]), kMostListed));
    }
  }
  if (*low >= *high) throw Error("does not rise");
  if (std::max(-*low, *high) > kLargestBound) throw Error(fmt::format("goes past {:g}", kLargestBound));
  if (range.is_log && *low <= 0) throw Error("is on a log scale, so it must start above 0");
  if (range.is_whole && (*low != std::floor(*low) || *high != std::floor(*high)))
    throw Error("has a fraction, and that option takes whole numbers");
  if (steps) return SearchParam{.values = even_steps(range, *steps)};
  return range;
}

SearchParam parse_values(std::string_view text, ValueKind kind) {
  if (std::optional<SearchParam> range = parse_range(text, kind)) return *range;
  return {.values = {std::string(text)}};
}

bool is_same_value(const std::string& one, const std::string& other) {
  if (parse_integer(one) && parse_integer(other)) return parse_integer(one) == parse_integer(other);
  return one == other || (parse_number(one) && parse_number(one) == parse_number(other));
}

void add_param(SearchSpace& space, const SearchParam& param) {
  const auto earlier = std::ranges::find(space, param.name, &SearchParam::name);
  if (earlier == space.end()) return space.push_back(param);
  if (!earlier->is_list() || !param.is_list()) {
    throw usage_error(fmt::format("--param {} has a range and something more", param.name),
                      "give it one range, or repeat it to list values");
  }
  for (const std::string& value : param.values) {
    if (std::ranges::any_of(earlier->values, [&](const std::string& other) { return is_same_value(value, other); }))
      throw usage_error(fmt::format("--param {} lists {} twice", param.name, in_quotes(value)), "leave out one");
    earlier->values.push_back(value);
  }
  if (std::ssize(earlier->values) > kMostListed)
    throw usage_error(fmt::format("--param {} lists over {} values", param.name, kMostListed), "give a range");
}

}  // namespace

bool SearchParam::is_ordered() const {
  std::vector<double> numbers;
  for (const std::string& value : values) {
    const std::optional<double> number = parse_number(value);
    if (!number) return false;
    numbers.push_back(*number);
  }
  return std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
}

double SearchParam::count() const {
  if (is_list()) return static_cast<double>(values.size());
  return is_whole ? high - low + 1 : HUGE_VAL;
}

std::string SearchParam::value_at(double place) const {
  if (is_list()) return values[std::min(values.size() - 1, static_cast<size_t>(place * count()))];
  const auto [first, last] = warped_ends(*this);
  return spell(*this, std::lerp(first, last, place));
}

double SearchParam::place_of(const std::string& value) const {
  if (is_list()) return (static_cast<double>(std::ranges::find(values, value) - values.begin()) + 0.5) / count();
  const auto [first, last] = warped_ends(*this);
  return (warp(*this, std::clamp(parse_number(value).value_or(low), low, high)) - first) / (last - first);
}

std::vector<std::string> SearchParam::landmarks() const { return is_list() ? values : even_steps(*this, 2); }

SearchSpace parse_space(const std::vector<std::string>& texts, FunctionRef<ValueKind(const std::string&)> kind_of) {
  SearchSpace space;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    std::string name(trim(std::string_view(text).substr(0, equals)));
    name.erase(0, name.find_first_not_of('-'));
    std::ranges::replace(name, '_', '-');
    const std::string_view values = equals == std::string::npos ? "" : trim(std::string_view(text).substr(equals + 1));
    const std::string given = fmt::format("--param {}", in_quotes(text));
    if (name.empty() || values.empty())
      throw usage_error(given + " is not NAME=VALUE or NAME=LOW..HIGH",
                        "write it as optimizer=sgd or lr=1e-4..1e-1:log");
    const ValueKind kind = kind_of(name);
    if (kind != ValueKind::Text && values.find(',') != std::string_view::npos)
      throw usage_error(given + " has a comma", fmt::format("to list values, give --param {}=VALUE for each", name));
    SearchParam param;
    try {
      param = parse_values(values, kind);
    } catch (const Error& error) {
      throw usage_error(fmt::format("{} {}", given, error.what()), kRangeHint);
    }
    param.name = name;
    add_param(space, param);
    if (std::ssize(space) > kMostParams) throw usage_error(fmt::format("--param names over {} options", kMostParams));
  }
  return space;
}

double count_points(const SearchSpace& space) {
  double count = 1;
  for (const SearchParam& param : space) count *= param.count();
  return count;
}

SearchPoint first_point(const SearchSpace& space) {
  SearchPoint point;
  for (const SearchParam& param : space) point.push_back(param.landmarks()[0]);
  return point;
}

std::string point_text(const SearchSpace& space, const SearchPoint& point) {
  std::string text;
  for (size_t i = 0; i < space.size(); ++i) text += fmt::format("{}{}={}", i == 0 ? "" : " ", space[i].name, point[i]);
  return text;
}

}  // namespace convoy
