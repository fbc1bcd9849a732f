#pragma once

#include <map>
#include <string>
#include <vector>

#include "ingest/shard_options.h"

namespace convoy {

/// Finds the image files that a table names. A name may have backslashes for slashes, differ from the file's in case,
/// Unicode form or encoding, and lack its extension.
class ImageFinder {
 public:
  /// Relative names start from --image-dir, or else from the folder of `table` or the current one. Throws Error if
  /// --image-dir is no folder. `options` must outlive the finder.
  ImageFinder(const Path& table, const ShardOptions& options);

  /// The files that `name` may stand for: one, unless the name is wrong or ambiguous.
  std::vector<Path> find(const std::string& name);

  /// Where `name` is looked for first.
  Path expected(const std::string& name) const { return roots_.front() / name; }

 private:
  struct Entry {
    std::string name;  // normalised
    Path file;
  };
  /// A folder's entries by their case-folded names. An image is also listed without its extension.
  using Listing = std::unordered_multimap<std::string, Entry>;

  std::vector<Path> find_below(Path folder, std::string name);
  std::vector<Path> entries_named(const Path& folder, std::string_view name, bool are_folders);
  Listing list_folder(const Path& folder) const;

  const ShardOptions& options_;
  std::vector<Path> roots_;
  std::map<Path, Listing> listings_;
};

}  // namespace convoy
