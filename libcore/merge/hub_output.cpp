#include "merge/hub_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/output_file.h"
#include "base/text.h"
#include "data/text/tokenizer.h"
#include "graph/dropout_rates.h"
#include "hub/folder.h"
#include "hub/settings.h"
#include "model/hub_files.h"

namespace convoy {
namespace {

constexpr std::string_view kTokenizerFileNames =
    "tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json vocab.json vocab.txt merges.txt "
    "tokenizer.model spiece.model sentencepiece.bpe.model";

ParsedJson read_hub_config(const Path& folder) {
  const std::string text = read_hub_files(folder).at(kHubConfigFile);
  try {
    const hub::Settings checked(text);
  } catch (const Error& error) {
    throw error.at((folder / kHubConfigFile).string());
  }
  return parse_json(text);
}

/// Nothing if convoy cannot run the folder's network, whose weights it can merge all the same.
std::optional<hub::Folder> known_folder(const Path& path) try {
  return hub::Folder(path, hub::Task::Classification);
} catch (const Error&) {
  return std::nullopt;
}

std::optional<uint64_t> known_tokenizer(const Path& folder) try {
  return Tokenizer(read_tokenizer_files(folder)).fingerprint();
} catch (const Error&) {
  return std::nullopt;
}

bool prepare_images_alike(const hub::ImageSettings& one, const hub::ImageSettings& other) {
  // Exported numbers have been through float32.
  const auto are_near = [](double first, double second) { return std::abs(first - second) <= 1e-6 * std::abs(first); };
  return !one.scaling.any() || !other.scaling.any() ||
         (std::ranges::equal(one.scaling.mean, other.scaling.mean, are_near) &&
          std::ranges::equal(one.scaling.deviation, other.scaling.deviation, are_near) &&
          one.needs.size == other.needs.size);
}

/// What folders must agree on.
struct FolderFacts {
  explicit FolderFacts(const Path& path)
      : config(read_hub_config(path)), tokenizer(known_tokenizer(path)), known(known_folder(path)) {}

  ParsedJson config;
  std::optional<uint64_t> tokenizer;
  std::optional<hub::Folder> known;
};

/// What differs between the models of two folders, or nothing.
std::string hub_difference(const FolderFacts& one, const FolderFacts& other) {
  for (const char* key : {"model_type", "architecture", "id2label", "label_names", "problem_type"}) {
    const std::array values{one.config.value(key, ParsedJson()), other.config.value(key, ParsedJson())};
    if (!values[0].is_null() && !values[1].is_null() && values[0] != values[1])
      return fmt::format("a different \"{}\" in {}", key, kHubConfigFile);
  }
  if (one.tokenizer && other.tokenizer && one.tokenizer != other.tokenizer) return "different tokenizers";
  if (!one.known || !other.known) return "";
  if (!is_same_network(one.known->network.graph, other.known->network.graph))
    return fmt::format("different networks in {}", kHubConfigFile);
  return prepare_images_alike(one.known->images, other.known->images) ? "" : "different sizes or scalings of images";
}

}  // namespace

bool merges_into_folder(const MergeOptions& options) {
  return std::ranges::all_of(options.inputs, is_hub_folder) && !is_stream(options.output) &&
         options.output.extension() != ".safetensors";
}

void check_same_hub_models(const std::vector<Path>& inputs) {
  std::vector<Path> folders;
  std::ranges::copy_if(inputs, std::back_inserter(folders), is_hub_folder);
  if (folders.size() < 2) return;
  const FolderFacts first(folders[0]);
  for (size_t i = 1; i < folders.size(); ++i) {
    const std::string difference = hub_difference(first, FolderFacts(folders[i]));
    if (difference.empty()) continue;
    throw Error(fmt::format("{} and {} have {}", folders[0].string(), folders[i].string(), difference),
                "merge only models of one network, with the same inputs and the same classes in the same order");
  }
}

NameRule hub_name_rule(const std::vector<Path>& inputs) {
  const std::optional<hub::Folder> last =
      std::ranges::all_of(inputs, is_hub_folder) ? known_folder(inputs.back()) : std::nullopt;
  if (!last) return {};
  return [prefix = last->network.prefix](const std::string& name) {
    return hub::is_buffer(name) ? "" : hub::plain_name(name, prefix);
  };
}

void write_merged_folder(OutputFolder& folder, const TensorStream& mean, const MergeOptions& options) {
  const Path& last = options.inputs.back();
  HubFiles files = read_hub_files(last);
  if (options.dtype) {
    ParsedJson config = read_hub_config(last);
    for (const char* key : {"torch_dtype", "dtype"}) {
      if (config.contains(key)) config[key] = dtype_name(*options.dtype);
    }
    files[kHubConfigFile] = hub::settings_text(config);
  }
  for (const auto& [name, text] : files) folder.write(name, text);
  for (const std::string_view name : split(kTokenizerFileNames, ' ')) {
    if (!std::filesystem::is_regular_file(last / name)) continue;
    const File file = File::open_seekable(last / name);
    folder.write(std::string(name), text_of(file.read_at(0, file.size())));
  }
  OutputFile weights(folder.add(kHubWeightsFile));
  write_safetensors(weights, (options.output / kHubWeightsFile).string(), mean);
  weights.commit();
  folder.commit();
}

}  // namespace convoy
