#include "data/format/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/format/token_row.h"

namespace convoy {
namespace {

bool suits_kind(const InputForm& form) {
  const Shape& shape = form.shape;
  if (shape.empty() || shape.size() > 4 || shape[0] < 1) return false;
  const bool is_mixed = shape.size() > 1 && std::ranges::count(shape, 0) == std::ssize(shape) - 1;
  if (element_count(shape) == 0 && !is_mixed) return false;
  switch (form.kind) {
    case InputKind::Array: return !is_mixed;
    case InputKind::Image: return form.is_image() && (shape[0] == 1 || shape[0] == 3);
    case InputKind::Raster: return !form.is_row();
    default: return form.is_row();
  }
}

void check_text_form(const TextForm& text) {
  const int64_t vocabulary = text.tokenizer ? text.tokenizer->vocabulary_size : 0;
  if (vocabulary < 1 || vocabulary > kMaxTargets) {
    throw Error(fmt::format("its tokenizer has {}, and from 1 to {} are allowed", count_text(vocabulary, "token"),
                            count_text(kMaxTargets)));
  }
  if (text.max_length < 1 || text.max_length > kMaxChannels || text.columns.size() > 2)
    throw Error("the description of its texts contradicts itself");
}

}  // namespace

std::string Targets::describe() const {
  if (kind == TargetKind::None) return "no labels";
  if (kind == TargetKind::NextToken) return "next tokens to predict";
  if (kind == TargetKind::Labels) return "any of " + count_text(outputs(), "label");
  if (kind == TargetKind::Class) return (per_pixel ? "masks of " : "") + count_text(outputs(), "class");
  return count_text(outputs(), "number") + (per_pixel ? " to predict at each place" : " to predict");
}

const char* Column::describe_values() const {
  if (time != TimeKind::None) return has_dates() ? "dates" : "times of day";
  return is_categorical() ? "categories" : "numbers";
}

std::string InputForm::describe() const {
  if (kind == InputKind::Table) return count_text(channels(), "column");
  if (is_text())
    return fmt::format("{} of up to {}", text.columns.size() == 2 ? "pairs of texts" : "texts",
                       count_text(shape[0], "token"));
  if (kind == InputKind::Sparse) return fmt::format("sparse, {} wide", count_text(channels()));
  if (kind == InputKind::Image) {
    return has_mixed_sizes() ? fmt::format("{} images of mixed sizes", channels() == 1 ? "grey" : "colour")
                             : "images " + shape_text(shape);
  }
  if (!has_mixed_sizes())
    return fmt::format("{}{} {}", has_lists ? "sparse " : "", dtype_name(dtype), shape_text(shape));
  const char* plural = is_image() ? "images" : shape.size() == 2 ? "signals" : "volumes";
  return fmt::format("{} {} of mixed sizes, {}", dtype_name(dtype), plural, count_text(channels(), "channel"));
}

void InputForm::check() const {
  if (is_text()) check_text_form(text);
  if (!suits_kind(*this)) {
    throw Error(fmt::format("a sample has the shape {}, which is not a row, a signal, an image or a volume",
                            shape_text(shape)));
  }
  const int64_t limit = kind == InputKind::Sparse ? kMaxSparseWidth : kMaxChannels;
  if (channels() > limit) {
    throw Error(
        fmt::format("a sample has {} features, and the limit is {}", count_text(channels()), count_text(limit)));
  }
  if (kind != InputKind::Raster && bytes() > kMaxSampleBytes) {
    throw Error(
        fmt::format("a sample of shape {} takes {}, and the limit is 1 GiB", shape_text(shape), bytes_text(bytes())));
  }
  const auto has_two_types = [](const Column& column) {
    return column.is_categorical() && column.time != TimeKind::None;
  };
  if (std::ssize(columns) != (kind == InputKind::Table ? channels() : 0) || resize < 0 || first_index < 0 ||
      first_index > 1 || std::ranges::any_of(columns, has_two_types) || (has_lists && kind != InputKind::Array))
    throw Error("the description of its inputs contradicts itself");
}

InputForm token_form(TextForm text, int64_t longest) {
  const DType dtype = token_dtype(text.tokenizer->vocabulary_size);
  return {.kind = InputKind::Tokens, .shape = {longest}, .dtype = dtype, .text = std::move(text)};
}

std::optional<int64_t> Schema::target_bytes() const {
  if (targets.kind == TargetKind::NextToken) return 0;
  if (targets.per_pixel || targets.kind == TargetKind::Labels) return std::nullopt;
  return targets.values() * size_of(target_dtype);
}

InputForm Schema::target_raster() const {
  InputForm form{InputKind::Raster, input().shape, targets.is_mask() ? DType::I32 : target_dtype};
  form.shape[0] = targets.values();
  return form;
}

std::string Schema::describe() const {
  std::string text;
  for (const InputForm& form : inputs)
    text += fmt::format("{}{}, ", inputs.size() > 1 ? printable(form.name) + ": " : "", form.describe());
  return text + targets.describe() + (has_weights ? ", with weights" : "");
}

void Schema::check() const {
  if (inputs.empty() || inputs.size() > kMaxInputs)
    throw Error(fmt::format("a sample has {} inputs, and from 1 to {} are allowed", inputs.size(), kMaxInputs));
  for (const InputForm& form : inputs) {
    form.check();
    if (form.name.empty() || std::ranges::count(inputs, form.name, &InputForm::name) > 1)
      throw Error(fmt::format("two inputs have the name {}", in_quotes(form.name)), "give each input once");
  }
  if (targets.outputs() > kMaxTargets || (targets.outputs() == 0) != (targets.kind == TargetKind::None)) {
    throw Error(fmt::format("there are {}, and from 1 to {} are allowed", targets.describe(), count_text(kMaxTargets)));
  }
  const bool may_be_per_pixel = !input().is_row() && is_one_of(targets.kind, TargetKind::Class, TargetKind::Numbers);
  const bool has_floats = targets.per_pixel || is_one_of(target_dtype, DType::F32, DType::F64);
  const bool has_text = std::ranges::any_of(inputs, &InputForm::is_text);
  const bool text_fits = has_text ? inputs.size() == 1 : targets.kind != TargetKind::NextToken;
  if ((targets.per_pixel && !may_be_per_pixel) || !has_floats || !text_fits ||
      !is_one_of(settings.decimal, "", ".", ","))
    throw Error("the description of its samples contradicts itself");
}

std::string Schema::row_name(int64_t source) const {
  for (size_t i = 0; i < sources.size() && sources.size() > 1; ++i) {
    if (source < sources[i].rows)
      return fmt::format("{}:{}", sources[i].name.empty() ? std::to_string(i + 1) : sources[i].name, source + 1);
    source -= sources[i].rows;
  }
  return std::to_string(source + 1);
}

void require_same_tokenizer(const TextForm& found, const std::string& found_name, const TextForm& expected,
                            const std::string& expected_name) {
  if (found.has_tokenizer_of(expected)) return;
  throw Error(fmt::format("{} was made with another tokenizer ({}) than {} ({})", found_name,
                          found.tokenizer->describe(), expected_name, expected.tokenizer->describe()),
              fmt::format("shard its texts again, with the tokenizer of {}", expected_name));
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
