#pragma once

#include <optional>

#include "ingest/array/array_reader.h"

namespace convoy {

/// The array in a file of labels or numbers to predict, which is the one input of `file`. Nothing if it is a table.
/// Of an .npz or HDF5 file it is the array that the options name, or else the only one that could be targets for
/// `samples`. Throws Error if there is none, or several. The reader may outlive `file`.
std::optional<ArrayReader> open_target_array(Inputs& file, std::optional<int64_t> samples);

}  // namespace convoy
