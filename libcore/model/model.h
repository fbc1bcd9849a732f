#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io/json.h"
#include "data/encoding/preprocessing.h"
#include "graph/graph.h"
#include "model/safetensors.h"

namespace convoy {

/// Where a model's weights came from. It has no dates or paths, so that equal runs write equal files.
struct Provenance {
  std::string convoy;           ///< the release that wrote it
  std::string initial_weights;  ///< a hash of the starting weights; models average well only if they share it
  std::string data;             ///< the training data's fingerprint
  int sample_order = 0;
  uint64_t seed = 0;
  int64_t step = 0;
  int64_t epoch = 0;
  int64_t merged = 0;           ///< how many files were averaged to make this model, or 0
  std::string monitor;          ///< the name of the score that chose the run's best model; empty without validation
  std::optional<double> score;  ///< the value of `monitor`, if these weights were validated and it is defined
  /// The validation data's fingerprint. Empty unless the validation data has changed since the run began.
  std::string val;
};

/// The text of config.json and of the other settings in a Hugging Face folder, by file name.
using HubFiles = std::map<std::string, std::string>;

/// All that a model file records besides the weights.
struct ModelInfo {
  Graph graph;
  Preprocessing preprocessing;
  Loss loss;
  Provenance provenance;
  /// Each batch norm's num_batches_tracked, by layer name; an absent one is 0. Stored as tensors, not as metadata.
  std::map<std::string, int64_t> batches_tracked;
  HubFiles hub_files;  ///< for export-hf; empty unless the network came from a Hugging Face folder
};

struct Model {
  ModelInfo info;
  std::vector<float> weights;  ///< laid out by the graph's ParameterLayout
};

/// The loss of this kind for these targets. Nothing if it does not suit them.
std::optional<Loss> loss_for(LossKind kind, const Targets& targets);

/// The model's loss, for the targets that a SampleEncoder makes of `data`.
inline Loss loss_on(const Dataset& data, const ModelInfo& model) {
  Loss loss = model.loss;
  loss.is_weighted = data.schema().has_weights;
  return loss;
}

Json provenance_json(const Provenance& provenance);

/// An object with the keys "graph", "preprocessing", "outputs" and "provenance", and "hub" and "tokenizer" if needed.
Json model_json(const ModelInfo& info);

/// The inverse of model_json(). Throws Error or Json::exception.
ModelInfo model_info_of(const ParsedJson& object);

Metadata to_metadata(const ModelInfo& info);

/// The inverse of to_metadata(). Nullopt if convoy did not write the metadata. Throws Error if the metadata is damaged
/// or in a newer format.
std::optional<ModelInfo> from_metadata(const Metadata& metadata);

}  // namespace convoy
