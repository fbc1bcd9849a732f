#pragma once

#include <string>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Throws Error if a data set's values are in other files.
void check_hdf5_values_are_inside(int64_t dataset);

/// Opens the elements of the data set `path` in the file `root`, in stored order. With `transposes_planes` the last two
/// axes are swapped. `place` names the data set in errors during reading. Throws an Error that names no file if the
/// storage is not supported or is past a limit.
std::unique_ptr<ByteSource> open_hdf5_values(int64_t root, const std::string& path, bool transposes_planes,
                                             const std::string& place);

}  // namespace convoy
