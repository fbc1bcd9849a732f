#include "hub/export_hf.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/output_file.h"
#include "base/io/output_folder.h"
#include "base/text.h"
#include "data/text/tokenizer.h"
#include "hub/image_settings.h"
#include "hub/stored_head.h"
#include "hub/tensor_table.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "workdir/run_files.h"

namespace convoy {
namespace hub {
namespace {

Model read_hub_model(const SafetensorsFile& file) {
  const std::optional<ModelInfo> info = read_model_or_checkpoint_info(file);
  if (info && info->hub_files.contains(kHubConfigFile)) return read_model(file);
  throw Error(
      fmt::format("{} was not trained from a Hugging Face folder, so transformers has no class for it", file.name()),
      "export-hf takes the models of `train --model DIR`; `convoy export-onnx` takes the others");
}

/// Makes the head give numbers in the units of the data, since transformers knows no scaling of targets.
void fold_target_scaling(Model& model, const ParameterLayout& layout) {
  const Scaling& scaling = model.info.preprocessing.numbers;
  bool has_bias = false;
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.layer != model.info.graph.layers.back().name) continue;
    const bool is_bias = parameter.spec.role == Role::Bias;
    const std::span<float> values = parameter.in(std::span(model.weights));
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t output = i / (values.size() / scaling.mean.size());
      const double shift = is_bias ? scaling.mean[output] + scaling.offset_of(output) : 0;
      values[i] = static_cast<float>(double{values[i]} * scaling.deviation[output] + shift);
    }
    has_bias = has_bias || is_bias;
  }
  if (has_bias || (scaling.offset.empty() && std::ranges::all_of(scaling.mean, [](float mean) { return mean == 0; })))
    return;
  throw Error("its targets are centred, and its head has no bias that could undo that",
              "train it again from the folder");
}

/// One of our parameters, as the folder is to have it.
struct ExportedParameter {
  Parameter parameter;
  std::vector<float> replacement;  ///< empty if the model's own values serve
};

/// Resizes a table of positions to the model's own image size, for a library that takes only the table's.
void resize_positions(ExportedParameter& table, const Positions& positions, std::span<const float> weights) {
  Shape& shape = table.parameter.spec.shape;
  const int64_t width = shape[1];
  const std::span<const float> stored = table.parameter.in(weights);
  shape[0] += element_count(positions.grid) - element_count(positions.stored_grid);
  table.replacement.resize(element_count(shape));
  const std::vector<PositionTap> taps = positions.taps({width, shape[0]});
  for (int64_t i = 0; i < std::ssize(taps); ++i) {
    float* row = &table.replacement[i / positions.taps_per_token() * width];
    for (int64_t feature = 0; feature < width; ++feature)
      row[feature] += taps[i].share * stored[taps[i].row * width + feature];
  }
}

std::vector<ExportedParameter> exported_parameters(const Model& model, const ParameterLayout& layout,
                                                   const Network& network) {
  std::vector<ExportedParameter> all;
  for (const Parameter& parameter : layout.parameters) {
    all.push_back({parameter});
    const Layer& layer = *std::ranges::find(model.info.graph.layers, parameter.layer, &Layer::name);
    const auto* positions = std::get_if<Positions>(&layer.op);
    if (positions != nullptr && positions->grid != positions->stored_grid && !network.resizes_positions)
      resize_positions(all.back(), *positions, model.weights);
  }
  return all;
}

/// Returns the number of tensors. Only a transposed one is ever copied.
size_t write_folder_weights(const Path& path, const std::string& name, const Model& model, const Network& network) {
  const ParameterLayout layout(model.info.graph);
  const std::vector<ExportedParameter> parameters = exported_parameters(model, layout, network);
  TensorStream stream{.metadata = {{"format", "pt"}}};
  std::vector<int64_t> counters;
  for (const std::string& layer : batch_norms_of(layout)) {
    stream.tensors.push_back({stored_counter_name(network, layer), DType::I64, {}});
    counters.push_back(model.info.batches_tracked.contains(layer) ? model.info.batches_tracked.at(layer) : 0);
  }
  std::vector<std::pair<StoredTensor, std::span<const float>>> parts;
  for (const auto& [parameter, replacement] : parameters) {
    const std::span<const float> values =
        replacement.empty() ? parameter.in(std::span(model.weights)) : std::span(replacement);
    for (const StoredTensor& part : stored_tensors(network, parameter)) {
      stream.tensors.push_back({part.name, DType::F32, part.shape});
      parts.emplace_back(part, part.in(values));
    }
  }
  stream.produce = [&](ByteSink sink) {
    sink(std::as_bytes(std::span(counters)));
    for (const auto& [part, values] : parts) {
      std::vector<float> transposed(part.is_transposed ? values.size() : 0);
      if (part.is_transposed) transpose_matrix(values, part.shape[1], transposed);
      sink(part.is_transposed ? std::as_bytes(std::span(transposed)) : std::as_bytes(values));
    }
  };
  OutputFile file(path);
  write_safetensors(file, name, stream);
  file.commit();
  return stream.tensors.size();
}

std::string exported_config(const std::string& stored, const ModelInfo& model, const Network& network) {
  ParsedJson config = parse_json(stored);
  write_targets(config, model.preprocessing.targets, network.is_timm());
  const Shape& image = model.preprocessing.input().form.shape;
  if (network.vocabulary == 0 && network.is_transformer && !network.resizes_positions &&
      image != network.graph.input_shape()) {
    (network.is_timm() ? config["model_args"]["img_size"] : config["image_size"]) =
        image[1] == image[2] ? ParsedJson(image[1]) : ParsedJson{image[1], image[2]};
  }
  if (network.is_timm()) return settings_text(config);
  config["architectures"] = ParsedJson::array({network.task_class});
  config.erase("_name_or_path");
  for (const char* key : {"torch_dtype", "dtype"}) {
    if (config.contains(key)) config[key] = "float32";
  }
  if (config["model_type"] == "dinov2") config["use_mask_token"] = false;  // only pretraining has a use for that tensor
  return settings_text(config);
}

bool is_causal(const Graph& graph) {
  return std::ranges::any_of(graph.layers, [](const Layer& layer) {
    const auto* attention = std::get_if<Attention>(&layer.op);
    return attention != nullptr && attention->is_causal;
  });
}

/// transformers finds the last token of a text in a batch by the padding token, which GPT-2 and Llama come without.
void name_padding_token(HubFiles& files, const TokenizerFiles& tokenizer) {
  ParsedJson config = parse_json(files.at(kHubConfigFile));
  const std::optional<uint32_t> end = Tokenizer(tokenizer).end_of_text();
  if (!config.value("pad_token_id", ParsedJson()).is_null() || !end) return;
  constexpr const char* kSettingsFile = "tokenizer_config.json";
  ParsedJson settings = files.contains(kSettingsFile) ? parse_json(files[kSettingsFile]) : ParsedJson::object();
  const ParsedJson own = settings.value("pad_token", ParsedJson());
  const ParsedJson own_text = own.is_object() ? own.value("content", ParsedJson()) : own;
  for (const ParsedJson& token : parse_json(files.at(kHubTokenizerFile)).value("added_tokens", ParsedJson::array())) {
    if (own.is_null() ? token["id"] != *end : token["content"] != own_text) continue;
    config["pad_token_id"] = token["id"];
    settings["pad_token"] = token["content"];
    files[kHubConfigFile] = settings_text(config);
    files[kSettingsFile] = settings_text(settings);
  }
}

HubFiles exported_files(const ModelInfo& model, const Network& network) {
  const bool generates = model.preprocessing.targets.kind == TargetKind::NextToken;
  const InputEncoding& input = model.preprocessing.input();
  if (input.form.is_text() != (network.vocabulary > 0) || !(input.form.is_text() || input.form.is_image()))
    throw Error(fmt::format("its input is not that of {}", network.family), "use the model file as `train` wrote it");
  HubFiles files = input.form.is_text() ? input.form.text.tokenizer->files().files : HubFiles();
  for (const auto& [name, text] : model.hub_files) {
    if (is_one_of(name, kHubConfigFile, kHubPreprocessorFile, kHubChatTemplateFile) ||
        (generates && name == kHubGenerationFile))
      files[name] = text;
  }
  if (!input.form.is_text()) write_image_settings(files, network, input);
  files[kHubConfigFile] = exported_config(files.at(kHubConfigFile), model, network);
  if (!generates && is_causal(model.graph)) name_padding_token(files, input.form.text.tokenizer->files());
  return files;
}

Outcome write_folder(Model model, const Path& output, OutputFolder& folder) {
  const TargetKind kind = model.info.preprocessing.targets.kind;
  const Network network = describe_network(model.info.hub_files.at(kHubConfigFile),
                                           kind == TargetKind::NextToken ? Task::NextToken : Task::Classification);
  if (kind == TargetKind::Numbers) fold_target_scaling(model, ParameterLayout(model.info.graph));
  std::vector<std::string> names{kHubWeightsFile};
  for (const auto& [name, text] : exported_files(model.info, network)) folder.write(names.emplace_back(name), text);
  const size_t tensors =
      write_folder_weights(folder.add(kHubWeightsFile), (output / kHubWeightsFile).string(), model, network);
  std::ranges::sort(names);
  return {fmt::format("wrote {} to {}\n", network.is_timm() ? network.family : network.task_class, output_name(output)),
          json_text({{"output", output.string()},
                     {"library", network.is_timm() ? "timm" : "transformers"},
                     {"class", network.is_timm() ? Json() : Json(network.task_class)},
                     {"tensors", tensors},
                     {"files", names}})};
}

}  // namespace
}  // namespace hub

Outcome export_hf(const ExportHfOptions& options) {
  if (is_hub_folder(options.model))
    throw usage_error(fmt::format("{} is a Hugging Face folder already", options.model.string()),
                      "give a run or its model");
  OutputFolder folder(options.output);
  const SafetensorsFile file = open_model(options.model);
  Model model = hub::read_hub_model(file);
  Outcome outcome;
  try {
    outcome = hub::write_folder(std::move(model), options.output, folder);
  } catch (const Error& error) {
    throw error.at("cannot export " + file.name());
  }
  folder.commit();
  return outcome;
}

}  // namespace convoy
