#include "data/format/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {

std::string Targets::describe() const {
  if (kind == TargetKind::None) return "no labels";
  return kind == TargetKind::Class ? count_text(outputs(), "class") : count_text(outputs(), "number") + " to predict";
}

const char* Column::describe_values() const {
  if (time != TimeKind::None) return has_dates() ? "dates" : "times of day";
  return is_categorical() ? "categories" : "numbers";
}

void InputForm::check() const {
  const bool may_be_image = kind == InputKind::Array || kind == InputKind::Image;
  const bool is_row = shape.size() == 1 && kind != InputKind::Image && element_count(shape) > 0;
  const bool is_photo = kind == InputKind::Image && is_image() && (channels() == 1 || channels() == 3);
  const bool is_picture =
      may_be_image && is_image() && element_count(shape) > 0 && (kind == InputKind::Array || is_photo);
  if (!is_row && !is_picture && !(is_photo && shape[1] == 0 && shape[2] == 0)) {
    throw Error(fmt::format("a sample has the shape {}, which is neither a row nor an image", shape_text(shape)));
  }
  const int64_t limit = kind == InputKind::Sparse ? kMaxSparseWidth : kMaxChannels;
  if (channels() > limit) {
    throw Error(
        fmt::format("a sample has {} features, and the limit is {}", count_text(channels()), count_text(limit)));
  }
  const auto has_two_types = [](const Column& column) {
    return column.is_categorical() && column.time != TimeKind::None;
  };
  if (std::ssize(columns) != (kind == InputKind::Table ? channels() : 0) || resize < 0 || first_index < 0 ||
      first_index > 1 || std::ranges::any_of(columns, has_two_types) ||
      !(decimal.empty() || decimal == "." || decimal == ",")) {
    throw Error("the description of its inputs contradicts itself");
  }
}

std::string Schema::describe() const {
  std::string input = fmt::format("{} {}", dtype_name(dtype), shape_text(shape));
  if (has_lists) input = "sparse " + input;
  if (kind == InputKind::Table) input = count_text(channels(), "column");
  if (kind == InputKind::Sparse) input = fmt::format("sparse, {} wide", count_text(channels()));
  if (kind == InputKind::Image) {
    input = has_mixed_sizes() ? fmt::format("{} images of mixed sizes", channels() == 1 ? "grey" : "colour")
                              : "images " + shape_text(shape);
  }
  return fmt::format("{}, {}", input, targets.describe());
}

void Schema::check() const {
  InputForm::check();
  if (input_bytes() > kMaxSampleBytes) {
    throw Error(fmt::format("a sample of shape {} takes {}, and the limit is 1 GiB", shape_text(shape),
                            bytes_text(input_bytes())));
  }
  if (targets.outputs() > kMaxTargets || targets.names.empty() != (targets.kind == TargetKind::None)) {
    throw Error(fmt::format("there are {}, and from 1 to {} are allowed", targets.describe(), count_text(kMaxTargets)));
  }
}

std::string Schema::row_name(int64_t source) const {
  for (size_t i = 0; i < sources.size() && sources.size() > 1; ++i) {
    if (source < sources[i].rows)
      return fmt::format("{}:{}", sources[i].name.empty() ? std::to_string(i + 1) : sources[i].name, source + 1);
    source -= sources[i].rows;
  }
  return std::to_string(source + 1);
}

void sort_class_names(std::vector<std::string>& names) {
  std::ranges::sort(names);
  if (std::ranges::all_of(names, [](const std::string& name) { return parse_number(name).has_value(); })) {
    std::ranges::stable_sort(names, std::less(), [](const std::string& name) { return parse_number(name); });
  }
}

std::vector<int32_t> match_names(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  std::unordered_map<std::string_view, int32_t> index_of;
  for (size_t i = 0; i < known.size(); ++i) index_of.emplace(known[i], static_cast<int32_t>(i));
  std::vector<int32_t> indices;
  indices.reserve(names.size());
  for (const std::string& name : names) {
    const auto found = index_of.find(name);
    indices.push_back(found == index_of.end() ? -1 : found->second);
  }
  return indices;
}

std::vector<int32_t> match_typed_names(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  std::vector<int32_t> indices = match_names(names, known);
  for (const auto& form : {normalize_name, fold_case}) {
    if (std::ranges::count(indices, -1) == 0) break;
    std::unordered_map<std::string, int32_t> index_of;  // -1 where several known names have the form
    for (size_t i = 0; i < known.size(); ++i) {
      if (const auto [entry, is_new] = index_of.emplace(form(known[i]), i); !is_new) entry->second = -1;
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (indices[i] >= 0) continue;
      if (const auto found = index_of.find(form(names[i])); found != index_of.end()) indices[i] = found->second;
    }
  }
  return indices;
}

std::vector<int32_t> match_distinct_names(const std::vector<std::string>& names,
                                          const std::vector<std::string>& known) {
  std::vector<int32_t> indices = match_typed_names(names, known);
  std::unordered_map<int32_t, int64_t> claims;
  for (const int32_t index : indices) ++claims[index];
  for (size_t i = 0; i < names.size(); ++i) {
    if (indices[i] >= 0 && claims[indices[i]] > 1 && names[i] != known[indices[i]]) indices[i] = -1;
  }
  return indices;
}

bool needs_float64(double least, double most) {
  constexpr double kLastWholeFloat = 1 << 24;
  constexpr double kLeastShare = 1.0 / 1024;  // which leaves float32 at least 8,192 steps from least to most
  const double magnitude = std::max(-least, most);
  return magnitude > kLastWholeFloat || (least < most && most - least < kLeastShare * magnitude);
}

}  // namespace convoy
