#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ingest/io/inputs.h"
#include "ingest/shard_options.h"
#include "ingest/table/table_file.h"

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

/// What the first rows of a table show of the images that it lists.
struct ImageList {
  ShardOptions options;        ///< for opening the table; they settle whether it has a header
  std::vector<TableRow> rows;  ///< the first rows, without bad ones
  std::optional<size_t> path;  ///< the column that names the images
};

/// Throws Error if the table cannot be read, or if several of its columns could be the ids of the images.
ImageList probe_image_list(Inputs& inputs, size_t input, ImageFinder& finder);

/// The role of each column in a table that lists images.
struct ListColumns {
  size_t path = 0;
  TargetKind kind = TargetKind::None;
  std::vector<size_t> targets;
  bool is_class_assumed = false;  ///< no option names the class column, and it is not called "label" or "class"
  std::optional<size_t> id;
  std::optional<size_t> group;
  std::optional<size_t> weight;
  std::vector<size_t> unused;  ///< the columns with no role that neither --drop nor --like names
};

std::vector<std::string> names_of_columns(const TableFile& table, const std::vector<size_t>& columns);

/// `list.path` must be set. Throws a usage Error if an option names an absent column.
ListColumns choose_list_columns(const TableFile& table, const ImageList& list);

}  // namespace convoy
