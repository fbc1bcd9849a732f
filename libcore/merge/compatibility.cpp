#include "merge/compatibility.h"

#include <fmt/core.h>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "model/model_file.h"

namespace convoy {
namespace {

constexpr const char* kSameNetworkHint =
    "merge only checkpoints of one network, trained on data that was prepared alike";

void check_has_tensors(const SafetensorsFile& file, const SafetensorsFile& other) {
  for (const TensorInfo& expected : other.tensors()) {
    const TensorInfo* found = file.find(expected.name);
    const std::string tensor = "tensor " + in_quotes(expected.name);
    if (found == nullptr)
      throw Error(fmt::format("{} is in {} but not in {}", tensor, other.name(), file.name()), kSameNetworkHint);
    if (found->shape != expected.shape) {
      throw Error(fmt::format("{} is {} in {} but {} in {}", tensor, shape_text(found->shape), file.name(),
                              shape_text(expected.shape), other.name()),
                  kSameNetworkHint);
    }
    if (found->dtype != expected.dtype) {
      throw Error(fmt::format("{} is {} in {} but {} in {}", tensor, dtype_name(found->dtype), file.name(),
                              dtype_name(expected.dtype), other.name()),
                  "save all the inputs with the same types");
    }
  }
}

/// What differs between two models, or null.
const char* difference(const ModelInfo& one, const ModelInfo& other) {
  if (graph_text(one.graph) != graph_text(other.graph)) return "networks";
  if (one.preprocessing.targets != other.preprocessing.targets)
    return one.loss.is_for_classes() ? "classes" : "targets";
  if (one.preprocessing != other.preprocessing) return "preprocessing";
  return nullptr;
}

}  // namespace

void check_mergeable(const std::vector<SafetensorsFile>& files) {
  for (const SafetensorsFile& file : files) {
    check_has_tensors(file, files.front());
    check_has_tensors(files.front(), file);
  }
  std::optional<ModelInfo> first;
  std::string first_name;
  std::string stranger;
  for (const SafetensorsFile& file : files) {
    const std::optional<ModelInfo> info = read_model_info(file);
    if (!info) continue;
    if (!first) {
      first = info;
      first_name = file.name();
    }
    if (const char* what = difference(*first, *info))
      throw Error(fmt::format("{} and {} have different {}", file.name(), first_name, what), kSameNetworkHint);
    if (info->provenance.initial_weights != first->provenance.initial_weights) stranger = file.name();
  }
  if (!stranger.empty()) {
    warn(
        fmt::format("{} and {} began from different weights, so their mean is unlikely to be a good model; start them "
                    "with one --seed or --init",
                    stranger, first_name));
  }
}

}  // namespace convoy
