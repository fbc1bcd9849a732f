#pragma once

#include <string>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Throws Error if a data set's values are in other files.
void check_hdf5_values_are_inside(int64_t dataset);

/// The elements of the data set `path` in the file `root`, in stored order, but for the last two axes with
/// `transposes_planes`. Messages call it `place`. Throws Error, without a place, if they are stored in a way that
/// cannot or should not be read.
std::unique_ptr<ByteSource> open_hdf5_values(int64_t root, const std::string& path, bool transposes_planes,
                                             const std::string& place);

}  // namespace convoy
