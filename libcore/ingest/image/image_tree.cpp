#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/io/console.h"
#include "base/io/encoding.h"
#include "base/text.h"
#include "ingest/image/class_folders.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/image_sources.h"
#include "ingest/image/mask_pairs.h"

namespace convoy {
namespace {

constexpr int64_t kSniffedImageBytes = 64;
constexpr int64_t kMaxPairedLabelBytes = 4096;

/// WebDataset's key: the path up to the first dot in the file's name.
std::string_view pair_key(std::string_view path) { return path.substr(0, path.find('.', path.rfind('/') + 1)); }

/// What the first pass over a tree finds.
struct TreeSurvey {
  std::vector<std::string> images;  ///< as the tree spells them, in the order of the visit
  std::vector<bool> is_image;       ///< for each file visited
  std::map<std::string, std::map<std::string, std::string>, std::less<>> labels;  ///< by extension, then by key
  int64_t hidden = 0;
  int64_t others = 0;
};

bool holds_image(FileTree::Entry& entry) {
  if (has_image_extension(entry.path())) return true;
  try {
    return starts_like_image(text_of(entry.read(kSniffedImageBytes)));
  } catch (const Error&) {
    return false;  // nothing suggests that it was meant to be read
  }
}

TreeSurvey survey_tree(FileTree& tree, const std::string& name, const std::vector<std::string>& label_extensions,
                       const ShardOptions& options) {
  TreeSurvey survey;
  survey.hidden = tree.visit([&](FileTree::Entry& entry) {
    const std::string& path = entry.path();
    if (!options.masks.empty() && is_mask_among_images(entry.file(), name, options.masks))
      return survey.is_image.push_back(false);
    const auto extension =
        std::ranges::find_if(label_extensions, [&](const std::string& each) { return path.ends_with('.' + each); });
    const bool is_label = extension != label_extensions.end();
    survey.is_image.push_back(!is_label && holds_image(entry));
    if (survey.is_image.back()) {
      survey.images.push_back(path);
    } else if (!is_label) {
      ++survey.others;
    } else {
      try {
        survey.labels[*extension][std::string(pair_key(path))] =
            decode_text(text_of(entry.read(kMaxPairedLabelBytes)), options.encoding);
      } catch (const Error& error) {
        throw error.at(fmt::format("{}, {}", name, path));
      }
    }
  });
  return survey;
}

/// The length of the common folder prefix that an archive wraps around its contents. If all files are in one folder,
/// two or more deep, that folder stays as their class.
size_t wrapper_length(const std::vector<std::string>& paths) {
  const auto [first, last] = std::ranges::minmax_element(paths);
  const auto common = std::string_view(first->begin(), std::ranges::mismatch(*first, *last).in1);
  const size_t length = common.rfind('/') + 1;
  const bool one_folder =
      std::ranges::all_of(paths, [&](const std::string& path) { return path.find('/', length) == std::string::npos; });
  const size_t outer = length > 1 ? common.rfind('/', length - 2) : std::string_view::npos;
  return one_folder && outer != std::string_view::npos ? outer + 1 : length;
}

/// Where the targets of a tree's images come from.
struct TreeTargets {
  TargetKind kind = TargetKind::None;
  std::vector<std::string> extensions;  ///< of the files beside each image; none for class folders
  int64_t level = 0;                    ///< the depth of the class folders, or 0

  void apply(ListedImage& image, const TreeSurvey& survey, const std::string& path,
             std::string_view below_wrapper) const {
    if (level > 0) {
      image.label = class_folder(below_wrapper, level);
      if (image.label.empty())
        image.problem = Error("it lies beside the class folders, so it has no class", "move it into one");
    }
    for (const std::string& extension : extensions) {
      const std::string key(pair_key(path));
      const auto& labels = survey.labels.at(extension);
      take_target(image, kind, labels.contains(key) ? labels.at(key) : "", CellSyntax(),
                  fmt::format("its file {}.{}", key, extension));
    }
  }
};

TreeTargets wanted_targets(const ShardOptions& options) {
  if (has_pixel_targets(options)) return {};
  if (options.regress.empty()) return {TargetKind::Class, {options.label.empty() ? "cls" : options.label}};
  TreeTargets targets{TargetKind::Numbers};
  for (const std::string& list : options.regress) {
    for (const std::string_view extension : split(list, ',')) targets.extensions.emplace_back(trim(extension));
  }
  return targets;
}

TreeTargets settle_targets(TreeTargets wanted, const TreeSurvey& survey, const std::vector<std::string>& paths,
                           const ShardOptions& options, const std::string& name) {
  for (const std::string& extension : wanted.extensions) {
    if (survey.labels.contains(extension)) continue;
    if (const int64_t level = parse_integer(options.label).value_or(0); level > 0)
      return {TargetKind::Class, {}, level};
    if (options.label.empty() && options.regress.empty()) {
      const std::optional<int64_t> level = find_class_level(paths, name, options);
      return {level ? TargetKind::Class : TargetKind::None, {}, level.value_or(0)};
    }
    throw usage_error(
        fmt::format("{} has no .{} files beside its images", name, extension),
        "class folders need no option; for other targets, list the images and their targets in a CSV file");
  }
  return wanted;
}

}  // namespace

int64_t queue_tree(FileTree& tree, const Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue) {
  const std::string name = inputs.name(input);
  const bool is_folder = std::filesystem::is_directory(inputs.path(input));
  const TreeTargets wanted = wanted_targets(inputs.options());
  const TreeSurvey survey = survey_tree(tree, name, wanted.extensions, inputs.options());
  if (survey.hidden + survey.others > 0) {
    note(fmt::format("{}: ignored {} hidden or system files and folders, and {} besides the images", name,
                     count_text(survey.hidden), count_text(survey.others, "other file")));
  }
  if (survey.images.empty())
    throw Error(
        fmt::format("{} holds no images", name),
        "convoy reads JPEG, PNG, WebP, TIFF, BMP and NIfTI; name tables and arrays one by one, as in FOLDER/*.csv");

  std::vector<std::string> paths;
  for (const std::string& path : survey.images) paths.push_back(decode_file_name(path, name, inputs.options()));
  const size_t wrapper = is_folder ? 0 : wrapper_length(paths);
  for (std::string& path : paths) path.erase(0, wrapper);
  const TreeTargets targets = settle_targets(wanted, survey, paths, inputs.options(), name);
  queue.expect(name, targets.kind,
               targets.kind == TargetKind::Numbers ? targets.extensions : std::vector<std::string>());
  if (targets.level > 0) queue.expect_class_folders();

  // Sources are numbered by path, so that an archive gives the samples of the folder that it was made from.
  std::vector<int64_t> by_path(paths.size());
  std::iota(by_path.begin(), by_path.end(), 0);
  std::ranges::stable_sort(by_path, std::less(), [&](int64_t i) { return std::string_view(paths[i]); });
  std::vector<int64_t> sources(paths.size());
  for (int64_t rank = 0; rank < std::ssize(by_path); ++rank) sources[by_path[rank]] = first_source + rank;

  size_t visited = 0;
  size_t next = 0;
  tree.visit([&](FileTree::Entry& entry) {
    const bool known = visited < survey.is_image.size();
    if (known && !survey.is_image[visited++]) return;
    if (!known || entry.path() != survey.images[next])
      throw Error(fmt::format("{} changed while it was being read", name), "run this again");
    const std::string& path = paths[next];
    ListedImage image{.source = sources[next++],
                      .id = inputs.size() > 1 ? (Path(name) / path).string() : path,
                      .place = is_folder ? entry.file().string() : fmt::format("{}, {}", name, entry.path()),
                      .file = entry.file()};
    targets.apply(image, survey, entry.path(), path);
    Bytes content;
    try {
      if (!is_folder) content = entry.read(kMaxImageFileBytes + 1);
      if (std::ssize(content) > kMaxImageFileBytes) throw Error("it is over the limit of 512 MiB", "scale it down");
    } catch (const Error& error) {
      image.problem = error;
    }
    queue.add(std::move(image), std::move(content));
  });
  return std::ssize(paths);
}

}  // namespace convoy
