#pragma once

#include <cstdint>

namespace convoy {

/// Makes sure that the library has each filter that a data set's creation list names, or throws an Error that says
/// where to get it. Returns whether any comes from outside the library.
bool load_hdf5_filters(int64_t creation);

}  // namespace convoy
