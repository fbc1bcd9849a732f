#pragma once

#include <cstdint>

namespace convoy {

/// Loads each filter that a data set's creation property list names, or throws an Error that says where to get it.
/// Returns whether any filter comes from outside the HDF5 library.
bool load_hdf5_filters(int64_t creation);

}  // namespace convoy
