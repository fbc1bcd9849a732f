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
  std::string initial_weights;  ///< a hash; models can be averaged to good effect only if they share it
  std::string data;             ///< the training data's fingerprint
  int sample_order = 0;
  uint64_t seed = 0;
  int64_t step = 0;
  int64_t epoch = 0;
  int64_t merged = 0;           ///< how many files were averaged to make it, or 0
  std::string monitor;          ///< the key of the score that its run went by; empty without validation
  std::optional<double> score;  ///< that score, if these very weights were validated and it is defined
  std::string val;              ///< the validation data's fingerprint, if that is not the data that the run began with
};

/// All that a model file records besides the weights.
struct ModelInfo {
  Graph graph;
  Preprocessing preprocessing;
  Loss loss;
  Provenance provenance;
  std::map<std::string, int64_t> batches_tracked;  ///< by batch norm, 0 if absent; stored as tensors, not as metadata
};

struct Model {
  ModelInfo info;
  std::vector<float> weights;  ///< as the graph's ParameterLayout places them
};

Json provenance_json(const Provenance& provenance);

/// An object with the keys "graph", "preprocessing", "outputs" and "provenance".
Json model_json(const ModelInfo& info);

/// From an object that has those keys. Throws Error or Json::exception.
ModelInfo model_info_of(const ParsedJson& object);

Metadata to_metadata(const ModelInfo& info);

/// Nothing if convoy did not write the metadata. Throws Error if it is damaged or from a newer format.
std::optional<ModelInfo> from_metadata(const Metadata& metadata);

}  // namespace convoy
