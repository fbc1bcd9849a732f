#include "model/model.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "model/preprocessing_json.h"

namespace convoy {
namespace {

// Version 2 only adds keys, so version 1 is read as it is.
constexpr const char* kModelVersion = "2";
constexpr const char* kVersionKey = "convoy.format_version";
constexpr const char* kGraphKey = "convoy.graph";
constexpr const char* kInputsKey = "convoy.preprocessing";
constexpr const char* kOutputsKey = "convoy.outputs";
constexpr const char* kProvenanceKey = "convoy.provenance";
constexpr const char* kHubKey = "convoy.hub";
constexpr const char* kTokenizerKey = "convoy.tokenizer";

/// The key of `convoy.outputs` that holds the targets' names.
const char* names_key(TargetKind kind) {
  return kind == TargetKind::Class ? "classes" : kind == TargetKind::Labels ? "labels" : "targets";
}

Targets read_targets(const ParsedJson& outputs) {
  if (outputs.contains("vocabulary")) return {.kind = TargetKind::NextToken, .vocabulary = outputs.at("vocabulary")};
  const TargetKind kind = outputs.contains("classes")  ? TargetKind::Class
                          : outputs.contains("labels") ? TargetKind::Labels
                                                       : TargetKind::Numbers;
  return {kind, outputs.at(names_key(kind)), outputs.value("per_pixel", false)};
}

Provenance read_provenance(const ParsedJson& object) {
  const bool has_score = object.contains("score") && !object.at("score").is_null();
  return {.convoy = object.at("convoy"),
          .initial_weights = object.at("initial_weights"),
          .data = object.at("data"),
          .sample_order = object.at("sample_order"),
          .seed = object.at("seed"),
          .step = object.at("step"),
          .epoch = object.at("epoch"),
          .merged = object.at("merged"),
          .monitor = object.value("monitor", ""),
          .score = has_score ? std::optional(object.at("score").get<double>()) : std::nullopt,
          .val = object.value("val", "")};
}

ModelInfo read_info(const Metadata& metadata) {
  const auto value = [&](const char* key) {
    if (!metadata.contains(key)) throw Error(fmt::format("it lacks {}", key));
    return metadata.at(key);
  };
  return model_info_of({{"graph", value(kGraphKey)},
                        {"preprocessing", parse_json(value(kInputsKey))},
                        {"outputs", parse_json(value(kOutputsKey))},
                        {"provenance", parse_json(value(kProvenanceKey))},
                        {"hub", parse_json(metadata.contains(kHubKey) ? metadata.at(kHubKey) : "{}")},
                        {"tokenizer", metadata.contains(kTokenizerKey) ? value(kTokenizerKey) : ""}});
}

}  // namespace

ModelInfo model_info_of(const ParsedJson& object) {
  // With one braced list, GCC 12 destroys the members that it leaves out twice if a later one throws.
  ModelInfo info;
  info.graph = parse_graph(object.at("graph").get<std::string>());
  info.provenance = read_provenance(object.at("provenance"));
  info.hub_files = object.value("hub", HubFiles());
  const Shape output = infer_shapes(info.graph).back();

  const ParsedJson& outputs = object.at("outputs");
  const LossKind kind = known_choice(outputs.at("loss"), "loss", kLossNames);
  Preprocessing& preprocessing = info.preprocessing;
  const Targets& targets = preprocessing.targets = read_targets(outputs);
  const std::optional<Loss> loss = loss_for(kind, targets);
  const auto misfit = [] { return Error("its classes or targets do not fit the network"); };
  if (!loss || output[0] != targets.outputs() || (targets.per_pixel && targets.kind == TargetKind::Labels))
    throw misfit();
  info.loss = *loss;
  read_preprocessing(object.at("preprocessing"), info.graph.inputs, object.value("tokenizer", ""), preprocessing);
  if (output != preprocessing.output_shape()) throw misfit();
  return info;
}

std::optional<Loss> loss_for(LossKind kind, const Targets& targets) {
  const Loss loss{.kind = kind, .is_one_vs_rest = kind == LossKind::Bce && targets.kind == TargetKind::Class};
  if (targets.kind == TargetKind::NextToken) return kind == LossKind::CrossEntropy ? std::optional(loss) : std::nullopt;
  const bool suits =
      targets.kind == TargetKind::Class    ? loss.is_for_classes() && (targets.per_pixel || !loss.has_dice())
      : targets.kind == TargetKind::Labels ? kind == LossKind::Bce
                                           : is_one_of(kind, LossKind::Mse, LossKind::Mae, LossKind::Huber);
  return suits ? std::optional(loss) : std::nullopt;
}

Json provenance_json(const Provenance& provenance) {
  Json object{{"convoy", provenance.convoy}, {"initial_weights", provenance.initial_weights},
              {"data", provenance.data},     {"sample_order", provenance.sample_order},
              {"seed", provenance.seed},     {"step", provenance.step},
              {"epoch", provenance.epoch},   {"merged", provenance.merged}};
  if (!provenance.monitor.empty()) {
    object["monitor"] = provenance.monitor;
    object["score"] = number_or_null(provenance.score);
  }
  if (!provenance.val.empty()) object["val"] = provenance.val;
  return object;
}

Json model_json(const ModelInfo& info) {
  const Targets& targets = info.preprocessing.targets;
  Json outputs{{"loss", info.loss.describe()}};
  if (targets.kind == TargetKind::NextToken) {
    outputs["vocabulary"] = targets.vocabulary;
  } else {
    outputs[names_key(targets.kind)] = targets.names;
  }
  if (targets.per_pixel) outputs["per_pixel"] = true;
  Json model{{"graph", graph_text(info.graph)},
             {"preprocessing", preprocessing_json(info.preprocessing)},
             {"outputs", outputs},
             {"provenance", provenance_json(info.provenance)}};
  if (!info.hub_files.empty()) model["hub"] = info.hub_files;
  if (const auto& tokenizer = info.preprocessing.input().form.text.tokenizer)
    model["tokenizer"] = to_base64(tokenizer->packed_files);
  return model;
}

Metadata to_metadata(const ModelInfo& info) {
  const Json model = model_json(info);
  Metadata metadata{{"format", "pt"},
                    {kVersionKey, kModelVersion},
                    {kGraphKey, model["graph"].get<std::string>()},
                    {kInputsKey, json_text(model["preprocessing"])},
                    {kOutputsKey, json_text(model["outputs"])},
                    {kProvenanceKey, json_text(model["provenance"])}};
  if (model.contains("hub")) metadata[kHubKey] = json_text(model["hub"]);
  if (model.contains("tokenizer")) metadata[kTokenizerKey] = model["tokenizer"].get<std::string>();
  return metadata;
}

std::optional<ModelInfo> from_metadata(const Metadata& metadata) {
  const auto version = metadata.find(kVersionKey);
  if (version == metadata.end()) return std::nullopt;
  if (version->second != kModelVersion && version->second != "1") {
    throw Error(fmt::format("it has model format {}, and this convoy reads formats 1 to {}", in_quotes(version->second),
                            kModelVersion),
                "use a newer convoy");
  }
  const auto damaged = [](const char* reason) {
    return Error(fmt::format("its metadata is damaged or from a newer convoy: {}", reason),
                 "copy it again, or use the convoy that wrote it");
  };
  try {
    return read_info(metadata);
  } catch (const Error& error) {
    throw damaged(error.what());
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
}

}  // namespace convoy
