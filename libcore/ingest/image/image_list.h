#pragma once

#include <optional>
#include <vector>

#include "ingest/image/image_finder.h"
#include "ingest/io/inputs.h"
#include "ingest/table/table_file.h"

namespace convoy {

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
  std::vector<size_t> unused;  ///< the columns with no role that --drop does not name
};

/// `list.path` must be set. Throws a usage Error if an option names an absent column.
ListColumns choose_list_columns(const TableFile& table, const ImageList& list);

}  // namespace convoy
