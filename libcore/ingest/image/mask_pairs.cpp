#include "ingest/image/mask_pairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/image/image_sources.h"

namespace convoy {
namespace {

using AffixWords = std::span<const std::string_view>;

constexpr auto kMaskWords = std::to_array<std::string_view>(
    {"mask", "masks", "seg", "segmentation", "label", "labels", "lbl", "gt", "groundtruth", "annotation", "labelids"});
constexpr auto kImageWords =
    std::to_array<std::string_view>({"image", "images", "img", "raw", "volume", "vol", "input", "sat"});

bool is_name_separator(char letter) { return letter == '_' || letter == '-' || letter == '.' || letter == ' '; }

/// Removes one of `words` from the start or the end of a name. A separator or a digit must stand next to the word.
std::string without_affix(std::string_view name, AffixWords words) {
  for (const std::string_view word : words) {
    if (name.size() <= word.size()) continue;
    const size_t rest = name.size() - word.size();
    if (name.ends_with(word) && is_name_separator(name[rest - 1])) return std::string(name.substr(0, rest - 1));
    if (name.ends_with(word) && is_digit(name[rest - 1])) return std::string(name.substr(0, rest));
    if (name.starts_with(word) && is_name_separator(name[word.size()]))
      return std::string(name.substr(word.size() + 1));
    if (name.starts_with(word) && is_digit(name[word.size()])) return std::string(name.substr(word.size()));
  }
  return std::string(name);
}

/// nnU-Net ends the name of an image with the number of its modality, as in a_0000.
std::string without_modality(const std::string& name) {
  constexpr size_t kLength = 5;
  const bool has_one = name.size() > kLength && name.compare(name.size() - kLength, 4, "_000") == 0;
  return has_one && is_digit(name.back()) ? name.substr(0, name.size() - kLength) : name;
}

std::string bare_name(const Path& file) { return normalize_name(without_image_extension(file.filename().native())); }

bool is_named_as_mask(const Path& file) {
  const std::string name = fold_case(bare_name(file));
  return without_affix(name, kMaskWords) != name;
}

Path absolute_path(const Path& path) { return std::filesystem::absolute(path).lexically_normal(); }

/// How far the names of a pair are apart, and then how few folders they share. Less is better.
using PairDistance = std::pair<size_t, int64_t>;

class MaskIndex {
 public:
  struct Found {
    PairDistance distance;
    std::vector<size_t> masks;  // all that are at that distance
  };

  /// Files among `images` are not masks.
  MaskIndex(const Path& folder, const std::vector<Path>& images) : folder_(folder) {
    std::set<Path> taken;
    for (const Path& image : images) taken.insert(absolute_path(image));
    open_folder_tree(folder)->visit([&](FileTree::Entry& entry) {
      if (!has_image_extension(entry.path()) || taken.contains(absolute_path(entry.file()))) return;
      const std::string name = bare_name(entry.path());
      by_name_[0].emplace(name, masks_.size());
      by_name_[1].emplace(fold_case(name), masks_.size());
      by_name_[2].emplace(without_affix(fold_case(name), kMaskWords), masks_.size());
      masks_.emplace_back(entry.path());
    });
  }

  size_t size() const { return masks_.size(); }
  Path file(size_t mask) const { return folder_ / masks_[mask]; }

  Found find(const Path& image) const {
    const std::string name = bare_name(image);
    const std::string folded = fold_case(name);
    const std::string place = absolute_path(image).parent_path().string();
    const std::array<std::pair<size_t, std::string>, 5> spellings{
        {{0, name}, {1, folded}, {2, folded}, {2, without_affix(folded, kImageWords)}, {2, without_modality(folded)}}};
    Found found{{spellings.size(), 0}};
    for (size_t rank = 0; rank < spellings.size() && found.masks.empty(); ++rank) {
      for (auto [each, end] = by_name_[spellings[rank].first].equal_range(spellings[rank].second); each != end;
           ++each) {
        const std::string folders = masks_[each->second].parent_path().string();
        if (!folders.empty() && !place.ends_with('/' + folders)) continue;
        const PairDistance distance(rank, -std::ssize(folders));
        if (distance < found.distance) found = {distance};
        if (distance == found.distance) found.masks.push_back(each->second);
      }
    }
    return found;
  }

 private:
  Path folder_;
  std::vector<Path> masks_;                                    // relative to the folder
  std::array<std::multimap<std::string, size_t>, 3> by_name_;  // as spelled, with case folded, and without affixes
};

Error shared_mask_error(const Path& image, const Path& other, const Path& mask) {
  const bool are_modalities =
      bare_name(image) != bare_name(other) && without_modality(bare_name(image)) == without_modality(bare_name(other));
  return Error(fmt::format("the mask {} could be its own or that of {}", mask.string(), other.string()),
               are_modalities ? "join the modalities into one file along a fourth axis, as `fslmerge -t` does"
                              : "give each image a mask of its own name, in the same subfolder");
}

void warn_of_unused_masks(const MaskIndex& index, const std::vector<MaskIndex::Found>& found) {
  std::vector<bool> is_used(index.size());
  for (const MaskIndex::Found& each : found) {
    for (const size_t mask : each.masks) is_used[mask] = true;
  }
  if (const int64_t unused = std::count(is_used.begin(), is_used.end(), false); unused > 0) {
    warn(fmt::format("found no image for {}; the first is {}", count_text(unused, "mask"),
                     index.file(std::find(is_used.begin(), is_used.end(), false) - is_used.begin()).string()));
  }
}

}  // namespace

bool is_mask_among_images(const Path& file, const Path& folder, const Path& masks) {
  std::error_code absent;
  if (std::filesystem::equivalent(folder, masks, absent)) return is_named_as_mask(file);
  for (Path above = file.parent_path(); above.native().size() > folder.native().size(); above = above.parent_path()) {
    if (std::filesystem::equivalent(above, masks, absent)) return true;
  }
  return false;
}

std::vector<MaskPair> pair_masks(const std::vector<Path>& images, const Path& folder) {
  if (!std::filesystem::is_directory(folder)) {
    if (images.size() == 1) return {{folder}};
    throw usage_error(
        fmt::format("--masks {} is one file, for {}", folder.string(), count_text(std::ssize(images), "image")),
        "put the masks in a folder, each under its image's name");
  }
  const MaskIndex index(folder, images);
  if (index.size() == 0) {
    throw Error(fmt::format("--masks {} holds no masks", folder.string()),
                "give it a folder of image files; masks that lie beside their images need names such as a_mask.png");
  }
  std::vector<MaskIndex::Found> found;
  std::vector<std::vector<size_t>> claimants(index.size());
  for (const Path& image : images) {
    const MaskIndex::Found& own = found.emplace_back(index.find(image));
    if (own.masks.size() == 1) claimants[own.masks[0]].push_back(found.size() - 1);
  }
  if (std::ranges::all_of(found, [](const MaskIndex::Found& each) { return each.masks.empty(); })) {
    throw Error(fmt::format("no image has a mask in {}: the first image is {}, and the first mask is {}",
                            folder.string(), images.at(0).string(), index.file(0).string()),
                "give each mask its image's name, with any extension, and put it in the same subfolder");
  }
  warn_of_unused_masks(index, found);

  std::vector<MaskPair> pairs(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    const std::vector<size_t>& masks = found[i].masks;
    std::optional<Error>& problem = pairs[i].problem;
    const auto absent = [&] {
      return Error(
          fmt::format("it has no mask in {}", folder.string()),
          fmt::format("add one named {}, with any extension, or remove the image", in_quotes(bare_name(images[i]))));
    };
    if (masks.empty()) {
      problem = absent();
      continue;
    }
    pairs[i].mask = index.file(masks[0]);
    if (masks.size() > 1) {
      problem = Error(fmt::format("its mask could be {} or {}", pairs[i].mask.string(), index.file(masks[1]).string()),
                      "keep only one of them in the folder of masks");
      continue;
    }
    for (const size_t other : claimants[masks[0]]) {
      if (found[other].distance > found[i].distance || images[other] == images[i]) continue;
      problem = found[other].distance < found[i].distance ? absent()
                                                          : shared_mask_error(images[i], images[other], pairs[i].mask);
      break;
    }
  }
  return pairs;
}

}  // namespace convoy
