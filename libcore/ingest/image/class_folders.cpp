#include "ingest/image/class_folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

constexpr size_t kMostUsualSplits = 3;
constexpr int64_t kDeepestClassLevel = 32;

/// A folder that has images in it, at any depth.
struct ImageFolder {
  int64_t level = 0;
  bool has_images = false;  // directly inside
  std::map<std::string, ImageFolder, std::less<>> folders;

  void add(std::string_view path) {
    const size_t slash = path.find('/');
    if (slash == std::string_view::npos || level == kDeepestClassLevel) {
      has_images = true;
      return;
    }
    ImageFolder& below = folders[std::string(path.substr(0, slash))];
    below.level = level + 1;
    below.add(path.substr(slash + 1));
  }

  /// Descends through folders that hold only one other folder, as the outer one of seg_train/seg_train does.
  const ImageFolder& unwrapped() const {
    return folders.size() == 1 && !has_images ? folders.begin()->second.unwrapped() : *this;
  }

  bool forks() const { return unwrapped().folders.size() > 1; }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& [name, folder] : folders) all.push_back(name);
    return all;
  }
};

/// Finds a folder in `top` whose subfolder names recur in the other folders of `top`: most of them, and at least two.
const ImageFolder* find_repeated_folders(const ImageFolder& top) {
  std::map<std::string, int64_t> uses;
  for (const auto& [name, folder] : top.folders) {
    for (const std::string& inner : folder.unwrapped().names()) ++uses[fold_case(inner)];
  }
  for (const auto& [name, folder] : top.folders) {
    const std::vector<std::string> names = folder.unwrapped().names();
    const auto repeated =
        std::ranges::count_if(names, [&](const std::string& inner) { return uses[fold_case(inner)] > 1; });
    if (repeated > 1 && 2 * repeated > std::ssize(names)) return &folder.unwrapped();
  }
  return nullptr;
}

/// The one folder in `top` that is divided into subfolders, if a few undivided ones lie beside it, as an unlabelled
/// test set does.
const ImageFolder* find_lone_divided_folder(const ImageFolder& top) {
  const auto is_divided = [](const auto& entry) {
    return entry.second.forks() && !entry.second.unwrapped().has_images;
  };
  const auto forks = [](const auto& entry) { return entry.second.forks(); };
  const auto found = std::ranges::find_if(top.folders, is_divided);
  const bool is_lone = found != top.folders.end() && std::ranges::count_if(top.folders, forks) == 1;
  return is_lone && top.folders.size() > 1 && top.folders.size() <= kMostUsualSplits ? &found->second.unwrapped()
                                                                                     : nullptr;
}

/// Only their names give away splits that have no classes, or none in common.
bool are_named_as_splits(const ImageFolder& top) {
  size_t training = 0;
  size_t held_out = 0;
  for (const std::string& name : top.names()) {
    const auto has = [folded = fold_case(name)](const char* word) { return folded.find(word) != std::string::npos; };
    training += has("train") ? 1 : 0;
    held_out += !has("train") && (has("val") || has("test")) ? 1 : 0;
  }
  return training > 0 && held_out > 0 && training + held_out == top.folders.size();
}

void refuse_splits(const ImageFolder& top, const std::string& name) {
  const ImageFolder* divided = find_repeated_folders(top);
  std::string sign = "they repeat the subfolders";
  if (divided == nullptr) {
    divided = find_lone_divided_folder(top);
    sign = "only one of them has subfolders:";
  }
  if (divided == nullptr && !are_named_as_splits(top)) return;
  std::string problem = fmt::format("the folders in {} are {}, which look like splits and not like classes", name,
                                    list_text(top.names()));
  std::string cure = fmt::format(
      "shard each of them by itself, after unpacking if this is an archive; if they are classes, pass --label {}",
      top.level + 1);
  if (divided != nullptr) {
    problem += fmt::format(", as {} {}", sign, list_text(divided->names()));
    cure += fmt::format("; --label {} pools them, with the subfolders as classes", divided->level + 1);
  }
  throw Error(problem, cure);
}

void refuse_masks(const ImageFolder& top, const std::string& name) {
  const auto has = [&](const std::string& word) {
    return std::ranges::any_of(top.names(), [&](const std::string& folder) {
      return fold_case(folder) == word || fold_case(folder) == word + 's';
    });
  };
  if (!has("image") || !(has("mask") || has("label") || has("annotation"))) return;
  throw Error(
      fmt::format("the folders in {} are {}, which look like images and their masks", name, list_text(top.names())),
      fmt::format("give the folder of images as the input, and that of the masks to --masks; if they are classes, pass "
                  "--label {}",
                  top.level + 1));
}

bool are_known_classes(const ImageFolder& top, const ShardOptions& options) {
  return options.like && options.like->targets.kind == TargetKind::Class &&
         std::ranges::count(match_typed_names(top.names(), options.like->targets.names), -1) == 0;
}

}  // namespace

std::string class_folder(std::string_view path, int64_t level) {
  const std::vector<std::string_view> names = split(path, '/');
  return level < std::ssize(names) ? normalize_name(names[level - 1]) : std::string();
}

std::optional<int64_t> find_class_level(const std::vector<std::string>& paths, const std::string& name,
                                        const ShardOptions& options) {
  ImageFolder root;
  for (const std::string& path : paths) root.add(path);
  if (root.folders.empty()) return std::nullopt;
  if (are_known_classes(root, options)) return 1;
  const ImageFolder& top = root.forks() ? root.unwrapped() : root;
  if (!are_known_classes(top, options)) {
    refuse_masks(top, name);
    refuse_splits(top, name);
  }
  if (top.level > 0) {
    note(fmt::format("{} holds only the folder {}, so the classes are those inside: {}; with --label 1 it is one class",
                     name, in_quotes(root.folders.begin()->first), list_text(top.names())));
  }
  return top.level + 1;
}

}  // namespace convoy
