#include "ingest/array/array_bundle.h"

namespace convoy {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps the file
std::unique_ptr<ArrayBundle> open_hdf5(File file) {
  throw reader_left_out("HDF5", "CONVOY_HDF5", "save the arrays with numpy.savez").at(file.name());
}

}  // namespace convoy
