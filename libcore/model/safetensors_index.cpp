#include "model/safetensors_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/file_kind.h"
#include "base/io/json.h"
#include "base/os/machine.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr const char* kIndexHint = "copy or save the index and all its parts again, into one folder";

/// Matches "model.safetensors.index.json" and variants such as "model.safetensors.index.fp16.json". Also matches
/// "pytorch_model.bin.index.json", whose parts get an error of their own.
bool has_index_name(const Path& path) {
  return path.extension() == ".json" && path.filename().native().find("index.") != std::string::npos;
}

/// As in "model-00001-of-00003.safetensors".
bool has_part_name(const Path& path) {
  const std::string stem = path.stem().string();
  const size_t mark = stem.rfind("-of-");
  return path.extension() == ".safetensors" && mark != std::string::npos && parse_integer(stem.substr(mark + 4));
}

std::vector<Path> indexes_in(const Path& folder) {
  std::vector<Path> indexes;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const Path name = entry.path().filename();
    if (has_index_name(name) && name.native().find(".safetensors.") != std::string::npos)
      indexes.push_back(folder / name);
  }
  std::ranges::sort(indexes);
  return indexes;
}

/// The name of each tensor's file.
std::map<std::string, std::string> read_weight_map(const Path& index) {
  const std::string text = read_text_file(index);
  if (text.empty() || kind_of_content(text)) throw wrong_file(File::open_seekable(index), "an index", kIndexHint);
  try {
    const ParsedJson object = parse_json(text);
    const auto map = object.find("weight_map");
    if (map == object.end() || !map->is_object() || map->empty() ||
        !std::all_of(map->begin(), map->end(), [](const ParsedJson& file) { return file.is_string(); }))
      throw Error("it has no \"weight_map\" from tensors to file names");
    return map->get<std::map<std::string, std::string>>();
  } catch (const Error& error) {
    throw Error(fmt::format("{} is not an index of weights: {}", index.string(), error.what()), kIndexHint);
  }
}

Path checked_part(const Path& index, const std::string& name) {
  const Path relative = name;
  const auto outside = [&] {
    return Error(fmt::format("{} names {}, which is not inside its folder", index.string(), in_quotes(name)),
                 "a part needs a relative path with no \"..\", and no link that leads elsewhere; copy the index and "
                 "its parts into one folder, as with `cp -L`");
  };
  if (name.find('\0') != std::string::npos || relative.is_absolute() ||
      std::find(relative.begin(), relative.end(), "..") != relative.end())
    throw outside();
  Path part = index.parent_path() / relative;
  if (std::error_code absent; !std::filesystem::is_regular_file(part, absent))
    throw Error(fmt::format("{} needs the part {}, which is missing", index.string(), in_quotes(name)), kIndexHint);
  // In Hugging Face's cache, the index and its parts are all links into one other folder.
  const Path real = std::filesystem::canonical(part);
  for (const Path& folder : {std::filesystem::canonical(std::filesystem::absolute(index).parent_path()),
                             std::filesystem::canonical(index).parent_path()}) {
    if (std::mismatch(folder.begin(), folder.end(), real.begin(), real.end()).first == folder.end()) return part;
  }
  throw outside();
}

/// The path of each part, keyed by its name in the index.
std::map<std::string, Path> checked_parts(const Path& index, const std::map<std::string, std::string>& weight_map) {
  std::map<std::string, Path> parts;
  for (const auto& [tensor, file] : weight_map) {
    if (!parts.contains(file)) parts[file] = checked_part(index, file);
  }
  return parts;
}

SafetensorsFile open_index(const Path& index) {
  allow_many_open_files();
  const std::map<std::string, std::string> weight_map = read_weight_map(index);
  std::map<std::string, SafetensorsFile> parts;
  for (const auto& [name, path] : checked_parts(index, weight_map)) parts.emplace(name, path);
  for (const auto& [tensor, file] : weight_map) {
    if (parts.at(file).find(tensor) != nullptr) continue;
    throw Error(fmt::format("{} lacks the tensor {}, which {} says it has", parts.at(file).name(), in_quotes(tensor),
                            index.string()),
                kIndexHint);
  }
  std::vector<SafetensorsFile> files;
  for (auto& [name, part] : parts) files.push_back(std::move(part));
  return {index.string(), std::move(files)};
}

}  // namespace

std::optional<Path> index_of_weights(const Path& path) {
  if (std::error_code absent; !is_standard_stream(path) && std::filesystem::is_directory(path, absent)) {
    const std::vector<Path> indexes = indexes_in(path);
    if (indexes.size() < 2) return indexes.empty() ? std::nullopt : std::optional(indexes[0]);
    throw Error(fmt::format("{} holds several models: {}", path.string(), list_text({indexes.begin(), indexes.end()})),
                "name one of these");
  }
  if (has_index_name(path)) return path;
  if (!has_part_name(path)) return std::nullopt;
  for (const Path& index : indexes_in(path.parent_path())) {
    for (const auto& [tensor, file] : read_weight_map(index)) {
      if (file == path.filename().native()) return index;
    }
  }
  return std::nullopt;
}

std::vector<Path> parts_of_index(const Path& index) {
  std::vector<Path> paths;
  for (const auto& [name, path] : checked_parts(index, read_weight_map(index))) paths.push_back(path);
  return paths;
}

SafetensorsFile open_weights(const Path& path) {
  const std::optional<Path> index = index_of_weights(path);
  if (index && *index != path) note(fmt::format("{} stands for all the weights of {}", path.string(), index->string()));
  if (index) return open_index(*index);
  SafetensorsFile file(path);
  if (has_part_name(path))
    warn(fmt::format("{} is one part of a model, and no index beside it names the others", path.string()));
  return file;
}

std::vector<Path> with_parts_joined(const std::vector<Path>& paths) {
  std::vector<Path> joined;
  std::set<Path> indexes;
  for (const Path& path : paths) {
    const std::optional<Path> index = has_part_name(path) ? index_of_weights(path) : std::nullopt;
    if (!index) {
      joined.push_back(path);
    } else if (indexes.insert(*index).second) {
      note(fmt::format("{} stands for all the weights of {}", path.string(), index->string()));
      joined.push_back(*index);
    }
  }
  return joined;
}

}  // namespace convoy
