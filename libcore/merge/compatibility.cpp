#include "merge/compatibility.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "graph/dropout_rates.h"
#include "model/model_file.h"
#include "model/preprocessing_json.h"
#include "model/text_fit.h"

namespace convoy {
namespace {

constexpr const char* kSameNetworkHint =
    "merge only checkpoints of one network, trained on data that was prepared alike";

/// Strips the prefixes of PyTorch's wrappers. DataParallel and the like wrap a whole network, and torch.compile any
/// part.
std::string bare_name(const std::string& name) {
  std::vector<std::string_view> parts = split(name, '.');
  const std::string_view last = parts.back();
  parts.pop_back();
  std::string bare;
  for (const std::string_view part : parts) {
    if (part != "_orig_mod" && (part != "module" || !bare.empty())) bare.append(part).push_back('.');
  }
  return bare.append(last);
}

bool have_same_names(const std::vector<SafetensorsFile>& files) {
  const std::vector<TensorInfo>& expected = files.back().tensors();
  return std::ranges::all_of(files, [&](const SafetensorsFile& file) {
    return file.tensors().size() == expected.size() &&
           std::ranges::all_of(expected, [&](const TensorInfo& tensor) { return file.find(tensor.name) != nullptr; });
  });
}

/// A file's tensors, by the names under which they match.
struct TensorIndex {
  TensorIndex(const SafetensorsFile& indexed, NameRule naming) : file(indexed), rule(std::move(naming)) {
    for (const TensorInfo& tensor : file.tensors()) {
      if (key_of(tensor).empty() && rule) continue;
      tensors.push_back(&tensor);
      const auto [place, is_new] = by_key.emplace(key_of(tensor), &tensor);
      if (is_new) continue;
      throw Error(fmt::format("the inputs' tensors have different names, and without prefixes {} and {} in {} are one",
                              in_quotes(place->second->name), in_quotes(tensor.name), file.name()),
                  "save all the inputs with the same names");
    }
  }

  std::string key_of(const TensorInfo& tensor) const { return rule ? rule(tensor.name) : tensor.name; }

  const TensorInfo& counterpart(const TensorInfo& tensor, const SafetensorsFile& owner) const {
    const auto found = by_key.find(key_of(tensor));
    if (found != by_key.end()) return *found->second;
    throw Error(fmt::format("tensor {} is in {} but not in {}", in_quotes(tensor.name), owner.name(), file.name()),
                kSameNetworkHint);
  }

  const SafetensorsFile& file;
  NameRule rule;
  std::vector<const TensorInfo*> tensors;
  std::map<std::string, const TensorInfo*> by_key;
};

void check_alike(const TensorInfo& tensor, const SafetensorsFile& file, const TensorInfo& expected,
                 const SafetensorsFile& other, bool converts) {
  const auto differs = [&](std::string_view found, std::string_view wanted, const char* hint) {
    return Error(fmt::format("tensor {} is {} in {} but {} in {}", in_quotes(tensor.name), found, file.name(), wanted,
                             other.name()),
                 hint);
  };
  if (tensor.shape != expected.shape)
    throw differs(shape_text(tensor.shape), shape_text(expected.shape), kSameNetworkHint);
  const bool floats = is_floating(tensor.dtype) && is_floating(expected.dtype);
  if (tensor.type_name() == expected.type_name() || (floats && converts)) return;
  throw differs(tensor.type_name(), expected.type_name(),
                floats ? "choose the output's type with --dtype" : "save all the inputs with the same types");
}

std::vector<MatchedTensor> match_tensors(const std::vector<SafetensorsFile>& files, std::optional<DType> dtype,
                                         const NameRule& given) {
  const NameRule rule = have_same_names(files) ? NameRule() : given ? given : bare_name;
  const TensorIndex last(files.back(), rule);
  std::vector<MatchedTensor> tensors;
  for (const TensorInfo* tensor : last.tensors) {
    TensorInfo& merged = tensors.emplace_back(MatchedTensor{*tensor}).merged;
    if (dtype && is_floating(tensor->dtype)) merged.dtype = *dtype;
  }
  for (const SafetensorsFile& file : files) {
    const TensorIndex index(file, rule);
    for (const TensorInfo* tensor : index.tensors)
      check_alike(last.counterpart(*tensor, file), last.file, *tensor, file, dtype.has_value());
    for (MatchedTensor& tensor : tensors) {
      const TensorInfo& source = index.counterpart(tensor.merged, last.file);
      tensor.sources.push_back(&source);
    }
  }
  const auto name_size = [](const TensorInfo* one) { return one->name.size(); };
  for (auto& [merged, sources] : tensors)
    merged.name = given ? merged.name : std::ranges::min(sources, std::less(), name_size)->name;
  std::ranges::stable_sort(tensors, is_stored_before, &MatchedTensor::merged);
  return tensors;
}

void note_prefixes(const std::vector<SafetensorsFile>& files, const std::vector<MatchedTensor>& tensors) {
  for (size_t i = 0; i < files.size(); ++i) {
    const auto is_renamed = [&](const MatchedTensor& tensor) { return tensor.sources[i]->name != tensor.merged.name; };
    const auto example = std::ranges::find_if(tensors, is_renamed);
    if (example == tensors.end()) continue;
    note(fmt::format("matched {} of {} without a wrapper's prefix, such as {} as {}",
                     count_text(std::ranges::count_if(tensors, is_renamed), "tensor"), files[i].name(),
                     in_quotes(example->sources[i]->name), in_quotes(example->merged.name)));
  }
}

/// What differs between two models, or null.
const char* difference(const ModelInfo& one, const ModelInfo& other) {
  if (!is_same_network(with_text_length(one, 1).graph, with_text_length(other, 1).graph)) return "networks";
  if (one.preprocessing.targets != other.preprocessing.targets)
    return one.preprocessing.targets.kind == TargetKind::Class ? "classes" : "targets";
  if (encoding_json(one.preprocessing) != encoding_json(other.preprocessing)) return "preprocessing";
  return nullptr;
}

void check_models(const std::vector<SafetensorsFile>& files, const std::vector<std::optional<ModelInfo>>& models) {
  const size_t first =
      std::ranges::find_if(models, [](const auto& model) { return model.has_value(); }) - models.begin();
  for (size_t i = first + 1; i < files.size(); ++i) {
    if (!models[i]) continue;
    if (const char* what = difference(*models[first], *models[i]))
      throw Error(fmt::format("{} and {} have different {}", files[i].name(), files[first].name(), what),
                  kSameNetworkHint);
  }
}

}  // namespace

MatchedFiles::MatchedFiles(std::vector<SafetensorsFile> opened, std::optional<DType> dtype, const NameRule& rule)
    : files(std::move(opened)), tensors(match_tensors(files, dtype, rule)) {
  for (const SafetensorsFile& file : files) models.push_back(read_model_info(file));
  check_models(files, models);
  if (!rule) note_prefixes(files, tensors);
}

void MatchedFiles::require_common_start() const {
  std::optional<size_t> first;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!models[i] || models[i]->provenance.initial_weights.empty()) continue;
    if (!first) first = i;
    if (models[i]->provenance.initial_weights == models[*first]->provenance.initial_weights) continue;
    throw Error(fmt::format("{} and {} began from different weights, so their mean would be a poor model",
                            files[*first].name(), files[i].name()),
                "train them from one --seed or one --init, or pass --unrelated to merge them anyway");
  }
}

const ModelInfo* MatchedFiles::network() const {
  for (size_t i = models.size(); i-- > 0;) {
    if (models[i]) return &*models[i];
  }
  return nullptr;
}

}  // namespace convoy
