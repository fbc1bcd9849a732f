#include "model/hub_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/file_kind.h"
#include "base/text.h"
#include "model/safetensors_index.h"

namespace convoy {
namespace {

/// A link counts even if it leads nowhere, so that a damaged copy of the cache is not taken for a lesser model.
bool has_entry(const Path& path) {
  std::error_code absent;
  return std::filesystem::exists(std::filesystem::symlink_status(path, absent));
}

void refuse_broken_link(const Path& path) {
  if (std::error_code absent; std::filesystem::exists(path, absent)) return;
  throw Error(fmt::format("{} is a link that leads nowhere", path.string()),
              "a folder in Hugging Face's cache holds only links, so copy it with `cp -rL`");
}

/// The tensors are cloned, since safetensors refuses those that share memory.
std::string folder_conversion_line(const Path& folder) {
  return fmt::format(R"(import pathlib, torch, safetensors.torch as st; d = pathlib.Path({}); )"
                     R"(st.save_file({{k: v.contiguous().clone() for f in d.glob("pytorch_model*.bin") )"
                     R"(for k, v in torch.load(f, map_location="cpu", weights_only=True).items()}}, d / "{}"))",
                     json_text(folder.string()), kHubWeightsFile);
}

}  // namespace

bool is_hub_folder(const Path& path) {
  return !is_standard_stream(path) && !path.empty() && has_entry(path / kHubConfigFile) &&
         !has_entry(path / "config.toml");
}

HubFiles read_hub_files(const Path& folder) {
  HubFiles files;
  for (const char* name : {kHubConfigFile, kHubPreprocessorFile, kHubGenerationFile, kHubChatTemplateFile}) {
    const Path path = folder / name;
    if (!has_entry(path)) continue;
    refuse_broken_link(path);
    const std::string& text = files[name] = read_text_file(path);
    if (path.extension() == ".json" && (text.empty() || text.starts_with("version https://git-lfs")))
      throw wrong_file(File::open_seekable(path), "JSON", "download it again");
  }
  return files;
}

Path hub_weights_path(const Path& folder) {
  if (Path whole = folder / kHubWeightsFile; has_entry(whole)) {
    refuse_broken_link(whole);
    return whole;
  }
  if (const std::optional<Path> index = index_of_weights(folder)) return *index;
  if (has_entry(folder / "pytorch_model.bin") || has_entry(folder / "pytorch_model.bin.index.json")) {
    throw Error(fmt::format("{} has its weights only as a pickled PyTorch checkpoint", folder.string()),
                "convert it in Python: " + folder_conversion_line(folder));
  }
  throw Error(fmt::format("{} has neither {} nor {}.index.json", folder.string(), kHubWeightsFile, kHubWeightsFile),
              "download the model's weights too, or save it again with save_pretrained()");
}

void refuse_hub_folder(const Path& path, std::string_view taker) {
  if (!is_hub_folder(path)) return;
  throw Error(fmt::format("{} is a Hugging Face folder, and {} takes only convoy's models", path.string(), taker),
              fmt::format("give the run that made it, or make one: `convoy train --model {} --data DATASET --lr 0 "
                          "--steps 1 -o RUN`",
                          path.string()));
}

void refuse_hub_name(const Path& path) {
  const std::string& name = path.native();
  if (name.find("models--") != std::string::npos && has_entry(path / "snapshots")) {
    throw Error(fmt::format("{} holds a model's versions in Hugging Face's cache", name),
                fmt::format("name one of the folders in {}", (path / "snapshots").string()));
  }
  const auto slashes = std::ranges::count(name, '/');
  const bool is_name = slashes == 1 ? path.has_filename() && !has_entry(path.parent_path())
                                    : slashes == 0 && name.find_first_of("-2") != std::string::npos;
  if (!is_name || is_standard_stream(path) || has_entry(path) || path.extension() == ".safetensors") return;
  throw Error(fmt::format("cannot open {}: there is no such file or folder", printable(name)),
              fmt::format("check the path. convoy downloads nothing, so if it names a model on the Hugging Face Hub, "
                          "run `hf download {} --local-dir DIR` and give DIR",
                          printable(name)));
}

}  // namespace convoy
