#include "ingest/image/image_finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/image/image_sources.h"

namespace convoy {
namespace {

bool is_entry(const Path& path, bool is_folder) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(path, absent);
  return std::filesystem::exists(status) && std::filesystem::is_directory(status) == is_folder;
}

}  // namespace

ImageFinder::ImageFinder(const Path& table, const ShardOptions& options)
    : options_(options), roots_{options.image_dir} {
  if (options.image_dir.empty()) {
    if (!is_stream(table) && table.has_parent_path()) roots_.insert(roots_.begin(), table.parent_path());
  } else if (!is_entry(options.image_dir, true)) {
    throw Error(fmt::format("--image-dir {} is not a folder", options.image_dir.string()),
                "name the folder that holds the images, after unpacking if they are in an archive");
  }
}

std::vector<Path> ImageFinder::find(const std::string& name) {
  for (const Path& root : roots_) {
    if (is_entry(root / name, false)) return {root / name};
    if (std::vector<Path> found = find_below(root, name); !found.empty()) return found;
  }
  return {};
}

std::vector<Path> ImageFinder::find_below(Path folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  if (name.starts_with('/')) folder = "/";
  const std::vector<std::string_view> steps = split(name, '/');
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].empty()) continue;
    const std::vector<Path> found = entries_named(folder, steps[i], true);
    if (found.size() != 1) return {};
    folder = found.front();
  }
  return entries_named(folder, steps.back(), false);
}

std::vector<Path> ImageFinder::entries_named(const Path& folder, std::string_view name, bool are_folders) {
  if (is_entry(folder / name, are_folders)) return {folder / name};
  const auto [listing, is_new] = listings_.try_emplace(folder);
  if (is_new) listing->second = list_folder(folder);
  std::vector<Path> same;
  std::vector<Path> but_for_case;
  for (auto [each, end] = listing->second.equal_range(fold_case(name)); each != end; ++each) {
    const Entry& entry = each->second;
    if (is_entry(folder / entry.file, are_folders))
      (entry.name == normalize_name(name) ? same : but_for_case).push_back(folder / entry.file);
  }
  std::vector<Path>& found = same.empty() ? but_for_case : same;
  std::ranges::sort(found);
  return found;
}

ImageFinder::Listing ImageFinder::list_folder(const Path& folder) const {
  Listing listing;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const Path file = entry.path().filename();
    std::string name;
    try {
      name = decode_file_name(file.string(), folder.string(), options_);
    } catch (const Error&) {
      continue;  // no cell can spell this name
    }
    const auto add = [&](std::string_view as) { listing.emplace(fold_case(as), Entry{normalize_name(as), file}); };
    add(name);
    if (has_image_extension(name)) add(name.substr(0, name.rfind('.')));
  }
  return listing;
}

}  // namespace convoy
