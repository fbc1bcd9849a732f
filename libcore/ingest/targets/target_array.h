#pragma once

#include <optional>

#include "ingest/array/array_reader.h"

namespace convoy {

/// Opens the array of a --label-file or --regress-file, which is the only input of `file`. Returns nothing for a table.
/// In an .npz or HDF5 file it takes the array that the options name, or else the only one that could be the targets of
/// `samples` samples, and throws Error if there is none or several. The reader may outlive `file`.
std::optional<ArrayReader> open_target_array(Inputs& file, std::optional<int64_t> samples);

}  // namespace convoy
