#include "ingest/sparse/libsvm_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "ingest/bad_sample.h"
#include "ingest/io/text_stream.h"
#include "ingest/sparse/libsvm.h"

namespace convoy {
namespace {

/// Removes the next token from `rest` and returns it. The token is empty at the end of the line or at a comment.
std::string_view take_libsvm_token(std::string_view& rest) {
  // Old Windows programs end a file with control-Z.
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\x1a'; };
  size_t begin = 0;
  while (begin < rest.size() && is_blank(rest[begin])) ++begin;
  size_t end = begin;
  while (end < rest.size() && !is_blank(rest[end]) && rest[end] != '#') ++end;
  const std::string_view token = rest.substr(begin, end - begin);
  rest.remove_prefix(end);
  return token;
}

std::optional<std::pair<int64_t, double>> parse_libsvm_pair(std::string_view token) {
  const size_t colon = token.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> index = parse_integer(token.substr(0, colon));
  const std::optional<double> value = parse_real(token.substr(colon + 1));
  if (!index || !value || *index < 0) return std::nullopt;
  return std::pair(*index, *value);
}

LibsvmLine::Entry parse_libsvm_entry(std::string_view token) {
  const auto pair = parse_libsvm_pair(token);
  if (!pair) {
    throw BadSample(fmt::format("{} is not of the form index:value", in_quotes(token)),
                    "write a whole number from 0 up, a colon, and a number with a decimal point");
  }
  if (pair->first > kMaxSparseWidth) {
    throw BadSample(fmt::format("the index {} is over the limit of {}", pair->first, count_text(kMaxSparseWidth)),
                    "number the features from 1, or hash them into fewer columns");
  }
  const auto value = static_cast<float>(pair->second);
  if (!std::isfinite(value)) {
    throw BadSample(fmt::format("the value in {} is not a finite float32", in_quotes(token)),
                    "replace it, or leave it out");
  }
  return {static_cast<uint32_t>(pair->first), value};
}

double parse_libsvm_label(std::string_view token) {
  const std::optional<double> label = parse_real(token);
  if (label && std::isfinite(static_cast<float>(*label))) return *label;
  throw BadSample(fmt::format("the label {} is not a finite number", in_quotes(token)),
                  "start each line with a number, or with whole numbers and commas between them");
}

/// Whether `token` is a number, or whole numbers with commas between them.
bool is_libsvm_label(std::string_view token) {
  const auto is_whole = [](std::string_view part) { return parse_integer(part).has_value(); };
  return parse_real(token) || std::ranges::all_of(split(token, ','), is_whole);
}

}  // namespace

bool LibsvmLine::parse(std::string_view line) {
  labels.clear();
  has_list = false;
  entries.clear();
  std::string_view token = take_libsvm_token(line);
  if (token.empty()) return false;
  // A space may follow a comma.
  for (bool has_more = true; has_more && !token.empty() && token.find(':') == std::string_view::npos;) {
    has_more = token.ends_with(',');
    if (token.find(',') == std::string_view::npos) {
      labels.push_back(parse_libsvm_label(token));
    } else {
      has_list = true;
      for (const std::string_view part : split(token.substr(0, token.size() - (has_more ? 1 : 0)), ','))
        labels.push_back(parse_libsvm_label(part));
    }
    token = take_libsvm_token(line);
  }
  if (token.starts_with("qid:")) token = take_libsvm_token(line);
  for (; !token.empty(); token = take_libsvm_token(line)) entries.push_back(parse_libsvm_entry(token));

  if (!std::ranges::is_sorted(entries, {}, &Entry::index)) std::ranges::sort(entries, {}, &Entry::index);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::index); twice != entries.end()) {
    throw BadSample(fmt::format("the index {} occurs twice", twice->index), "keep one of its values");
  }
  return true;
}

bool looks_like_libsvm(std::string_view start) {
  std::string text(start);
  std::ranges::replace(text, '\r', '\n');
  for (std::string_view line : split(text, '\n')) {
    const std::string_view first = take_libsvm_token(line);
    const std::string_view second = take_libsvm_token(line);
    if (first.empty() || (second.empty() && is_libsvm_label(first))) continue;  // an empty row shows nothing
    const auto is_pair = [](std::string_view token) { return token.starts_with("qid:") || parse_libsvm_pair(token); };
    if (second.empty()) return is_pair(first);
    // Two pairs outweigh a bad label, which the reader can then name.
    const bool is_pair_next = is_pair(take_libsvm_token(line));
    return (is_libsvm_label(first) || is_pair(first))
               ? is_pair(second) || (is_pair_next && is_pair(take_libsvm_token(line)))
               : is_pair(second) && is_pair_next;
  }
  return false;
}

}  // namespace convoy
