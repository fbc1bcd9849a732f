#pragma once

#include <optional>
#include <vector>

#include "ingest/image/image_finder.h"
#include "ingest/io/inputs.h"
#include "ingest/table/table_file.h"

namespace convoy {

/// What the first rows of a table show of the images that it lists.
struct ImageList {
  ShardOptions options;        ///< with which to open the table, so that its header is told from its data
  std::vector<TableRow> rows;  ///< the first, without bad ones
  std::optional<size_t> path;  ///< the column that names the images
};

/// Throws Error if the table cannot be read, or if several of its columns could be the ids of the images.
ImageList probe_image_list(Inputs& inputs, size_t input, ImageFinder& finder);

/// What each column of a list is for.
struct ListColumns {
  size_t path = 0;
  TargetKind kind = TargetKind::None;
  std::vector<size_t> targets;
  bool is_class_assumed = false;  ///< the header calls its column something else, and no option names it
  std::optional<size_t> id;
  std::optional<size_t> group;
  std::vector<size_t> unused;  ///< and not named by --drop either
};

/// `list` has a path. Throws a usage Error for a column that is absent.
ListColumns choose_list_columns(const TableFile& table, const ImageList& list);

}  // namespace convoy
