#pragma once

#include "model/model.h"

// The files of a folder that transformers' save_pretrained() or timm wrote.

namespace convoy {

constexpr const char* kHubConfigFile = "config.json";
constexpr const char* kHubPreprocessorFile = "preprocessor_config.json";
constexpr const char* kHubGenerationFile = "generation_config.json";
constexpr const char* kHubChatTemplateFile = "chat_template.jinja";
constexpr const char* kHubWeightsFile = "model.safetensors";
constexpr const char* kHubTokenizerFile = "tokenizer.json";

/// Whether `path` is a folder with a config.json, and not a run's.
bool is_hub_folder(const Path& path);

/// Reads the folder's config.json, and whichever of the other HubFiles it has.
HubFiles read_hub_files(const Path& folder);

/// The file that open_weights() takes for the folder's weights. Throws Error, with the cure, if there is none.
Path hub_weights_path(const Path& folder);

/// Throws Error if `path` is such a folder, where `taker`, such as an option, needs a model that convoy wrote.
void refuse_hub_folder(const Path& path, std::string_view taker);

/// Throws Error if nothing is at `path`, and it is spelt like the name of a model on the Hugging Face Hub; or if it is
/// a model's folder in the cache, which holds the snapshots.
void refuse_hub_name(const Path& path);

}  // namespace convoy
