#include "ingest/text_targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>

#include "base/console.h"
#include "base/encoding.h"
#include "base/text.h"
#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"

namespace convoy {
namespace {

constexpr size_t kTargetCopyBytes = size_t{1} << 16;
constexpr int64_t kLinesPerStrayWord = 10;

bool is_quoted_label(std::string_view text) { return text.size() >= 2 && text.front() == '"' && text.back() == '"'; }

std::string unquoted_label(std::string_view text) {
  if (!is_quoted_label(text)) return std::string(text);
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    plain += text[i];
    if (text[i] == '"' && text[i + 1] == '"') ++i;
  }
  return std::string(trim(plain));
}

bool is_missing_label(std::string_view text) {
  constexpr std::array<std::string_view, 10> kWords{"",    "NA",   "N/A", "n/a",  "NaN",
                                                    "nan", "NULL", "?",   "#N/A", "#NAME?"};
  const bool is_spreadsheet_error = text.starts_with('#') && text.ends_with('!');
  return is_spreadsheet_error || std::ranges::count(kWords, text) > 0;
}

bool is_usual_label_header(std::string text) {
  constexpr std::array<std::string_view, 7> kWords{"label", "labels", "class", "category", "target", "y", "x"};
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(kWords, text) > 0;
}

/// Without the blanks around it, and the empty cells that a spreadsheet leaves after it.
std::string_view trim_target_line(std::string_view line) {
  return trim(line.substr(0, line.find_last_not_of(",; \t\x1a") + 1));
}

char target_separator(std::string_view line) {
  const size_t mark = std::min(line.find(';'), line.find('\t'));
  return mark != std::string_view::npos ? line[mark] : (line.find(',') < line.size() ? ',' : ' ');
}

/// Nothing unless the header has `width` distinct names.
std::vector<std::string> target_names_in(std::string_view header, int64_t width) {
  std::vector<std::string> names;
  for (const std::string_view field : split(header, target_separator(header)))
    names.push_back(to_utf8(unquoted_label(trim(field))));
  const std::set<std::string> distinct(names.begin(), names.end());
  return std::ssize(names) == width && std::ssize(distinct) == width ? names : std::vector<std::string>();
}

/// Nothing unless every field is a number. Between semicolons or tabs, a comma is a decimal mark.
std::optional<std::vector<double>> numbers_on_line(std::string_view line) {
  const char separator = target_separator(line);
  if (std::ranges::count(line, separator) > 4 * kMaxTargets) return std::nullopt;
  std::vector<double> numbers;
  for (const std::string_view field : split(line, separator)) {
    if (separator == ' ' && field.empty() && !line.empty()) continue;
    std::string text = unquoted_label(trim(field));
    std::ranges::replace(text, ',', '.');
    const std::optional<double> number = parse_real(text);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

/// pandas names the columns of a plain array 0, 1, 2 and so on.
bool counts_from_zero(const std::vector<double>& numbers) {
  double expected = 0;
  return std::ranges::all_of(numbers, [&](double number) { return number == expected++; });
}

/// "3,cat" has two fields, but "tench, Tinca tinca" is a name.
bool has_several_fields(std::string_view line) {
  if (is_quoted_label(line) && line.find('"', 1) == line.size() - 1) return false;
  for (size_t i = 0; i + 1 < line.size(); ++i) {
    if (line[i] == '\t' || ((line[i] == ',' || line[i] == ';') && line[i + 1] != ' ')) return true;
  }
  return false;
}

}  // namespace

/// Counts leave out what precedes the first line of content, and the blank lines after the last.
struct TextTargets::Survey {
  std::string first;
  std::string first_word;  ///< describes the first of later_words
  bool first_recurs = false;
  int64_t lines = 0;
  int64_t filled = 0;
  int64_t later_words = 0;  ///< lines after the first that are neither numbers nor missing
  int64_t later_width = 0;  ///< of the first line of numbers after the first
  int64_t leading_blanks = 0;
  bool may_be_decimal_commas = true;
};

TextTargets::TextTargets(InputStream stream, TargetKind kind, std::optional<int64_t> samples, const Path& scratch)
    : name_(stream.name()) {
  File copy = File::temporary(scratch);
  const Survey survey = copy_lines(std::move(stream), copy);
  if (survey.filled == 0) throw Error(fmt::format("{} is empty", name_), "put a target on each line");
  if (survey.first.starts_with(',') || survey.first.starts_with("\"\",")) {
    throw Error(fmt::format("{} has a column of row numbers, under the header {}", name_, in_quotes(survey.first)),
                "save it with index=False in pandas, or row.names=FALSE in R");
  }
  settle_rows(survey, samples);
  if (kind == TargetKind::Numbers && width_ == 2 && survey.may_be_decimal_commas) {
    warn(fmt::format("{}: reading two numbers on each line; if its commas are decimal marks, change them to points",
                     name_));
  }
  if (kind == TargetKind::Class && survey.later_words > 0 && survey.later_words * kLinesPerStrayWord <= survey.filled) {
    warn(fmt::format("{}: nearly all its labels are numbers, but {}", name_, survey.first_word));
  }
  copy.rewind();
  lines_.emplace(InputStream::of_file(std::move(copy)));
  while (lines_->number() < lines_to_skip_ && lines_->next()) continue;
}

TextTargets::Survey TextTargets::copy_lines(InputStream stream, File& copy) {
  Survey survey;
  TextLines lines(std::move(stream));
  std::string pending;
  while (const std::optional<std::string_view> whole = lines.next()) {
    const std::string_view line = trim_target_line(*whole);
    if (line.find('\0') != std::string_view::npos) {
      throw Error(fmt::format("{} is not an IDX, .npy or text file: line {} has a zero byte", name_, lines.number()),
                  "save the targets with numpy.save, or as UTF-8 text with one on each line");
    }
    pending.append(line).push_back('\n');
    if (pending.size() >= kTargetCopyBytes) copy.write(bytes_of(std::exchange(pending, {})));
    // numpy.savetxt writes its header as a comment.
    if (survey.filled == 0 && (line.empty() || line.starts_with("# ") || line.starts_with("sep="))) {
      ++lines_to_skip_;
      survey.leading_blanks = line.empty() ? survey.leading_blanks + 1 : 0;
      continue;
    }
    if (line.empty()) continue;
    survey.lines = lines.number() - lines_to_skip_;
    if (++survey.filled == 1) {
      survey.first = line;
      continue;
    }
    survey.first_recurs |= line == survey.first;
    survey.may_be_decimal_commas &= line.find_first_not_of("+-0123456789,") == std::string_view::npos;
    const std::optional<std::vector<double>> numbers = numbers_on_line(line);
    if (numbers && survey.later_width == 0) survey.later_width = std::ssize(*numbers);
    if (!numbers && !is_missing_label(line) && ++survey.later_words == 1) {
      survey.first_word = fmt::format("line {} has {}", count_text(lines.number()), in_quotes(line));
    }
  }
  copy.write(bytes_of(pending));
  return survey;
}

void TextTargets::settle_rows(const Survey& survey, std::optional<int64_t> samples) {
  const std::optional<std::vector<double>> first = numbers_on_line(survey.first);
  // A first line that could be a target is no header: dropping it might shift every label by one.
  const bool may_be_header =
      !survey.first_recurs && (first ? counts_from_zero(*first) : !is_missing_label(survey.first));
  const bool heads_numbers = survey.later_width > 0 && survey.later_words == 0;
  bool has_header = may_be_header && !first && (heads_numbers || is_usual_label_header(unquoted_label(survey.first)));
  if (may_be_header && samples && survey.lines != *samples) {
    has_header |= survey.lines == *samples + 1 && survey.filled != *samples;
    has_header |= survey.filled == *samples + 1;
  }
  const int64_t header_lines = has_header ? 1 : 0;
  if (has_header) note(fmt::format("{}: taking {} for a header", name_, in_quotes(survey.first)));
  lines_to_skip_ += header_lines;
  skips_blanks_ = survey.filled - header_lines == samples;
  rows_ = (skips_blanks_ ? survey.filled : survey.lines) - header_lines;
  if (!has_header && rows_ + survey.leading_blanks == samples) {
    rows_ += survey.leading_blanks;
    lines_to_skip_ -= survey.leading_blanks;
  }
  width_ = first && !has_header ? std::ssize(*first) : std::max<int64_t>(1, survey.later_width);
  if (has_header && !first && width_ > 1) names_ = target_names_in(survey.first, width_);
}

std::string_view TextTargets::next_line() {
  std::optional<std::string_view> line = lines_->next();
  while (skips_blanks_ && line && line->empty()) line = lines_->next();
  ensure(line.has_value(), "no more targets are read than were announced");
  return *line;
}

std::string TextTargets::place() const { return fmt::format("{}, line {}", name_, count_text(lines_->number())); }

std::string TextTargets::next_class() {
  const std::string_view line = next_line();
  const std::string name = unquoted_label(line);
  if (is_missing_label(name)) throw BadSample(place() + ": the label is missing", "give every sample a class");
  if (name.starts_with('0') && parse_integer(name)) return to_utf8(name);  // 007 is a code, as in a table
  if (const std::optional<int64_t> whole = parse_integer(name)) return std::to_string(*whole);  // a double would round
  if (const std::optional<std::vector<double>> numbers = numbers_on_line(line)) {
    return class_of_numbers(*numbers, [&] { return place(); });
  }
  if (has_several_fields(line)) {
    throw BadSample(fmt::format("{}: {} has several fields", place(), in_quotes(line)),
                    "keep only the labels' column, and put a label that has commas in double quotes");
  }
  return to_utf8(name);
}

ByteView TextTargets::next_numbers() {
  const std::string_view line = next_line();
  const std::optional<std::vector<double>> numbers = numbers_on_line(line);
  if (numbers) numbers_.assign(numbers->begin(), numbers->end());
  const auto is_finite = [](double number) { return std::isfinite(static_cast<float>(number)); };
  if (!numbers || std::ssize(numbers_) != width_ || !std::ranges::all_of(numbers_, is_finite)) {
    throw BadSample(fmt::format("{}: {} is not {}", place(), in_quotes(line), count_text(width_, "finite number")),
                    "correct the line; class names go in --label-file");
  }
  return std::as_bytes(std::span(numbers_));
}

}  // namespace convoy
