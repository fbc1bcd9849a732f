#include "merge/hub_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/output_file.h"
#include "base/text.h"
#include "hub/image_settings.h"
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

}  // namespace

bool merges_into_folder(const MergeOptions& options) {
  return std::ranges::all_of(options.inputs, is_hub_folder) && !is_stream(options.output) &&
         options.output.extension() != ".safetensors";
}

void check_same_hub_outputs(const std::vector<Path>& inputs) {
  std::vector<Path> folders;
  std::ranges::copy_if(inputs, std::back_inserter(folders), is_hub_folder);
  for (size_t i = 1; i < folders.size(); ++i) {
    const ParsedJson first = read_hub_config(folders[0]);
    const ParsedJson other = read_hub_config(folders[i]);
    for (const char* key : {"model_type", "architecture", "id2label", "label_names"}) {
      if (!first.contains(key) || !other.contains(key) || first[key] == other[key]) continue;
      throw Error(fmt::format("{} and {} have a different \"{}\" in {}", folders[0].string(), folders[i].string(), key,
                              kHubConfigFile),
                  "merge only models of one network, with the same classes in the same order");
    }
  }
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
