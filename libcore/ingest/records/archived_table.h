#pragma once

#include <optional>
#include <string>

#include "base/io/file.h"

namespace convoy {

struct ArchivedTable {
  File file;         ///< a temporary file, which messages call by the archive's name
  std::string note;  ///< says which member was read, and which were left out
};

/// Unpacks the one table of a zip or tar file into `scratch`. Returns nothing if the archive holds none, or holds
/// images and `despite_images` is not set. Throws Error if it holds several.
std::optional<ArchivedTable> extract_table(File archive, const Path& scratch, bool despite_images);

}  // namespace convoy
