#include "base/error.h"
#include "ingest/volume/volume.h"

namespace convoy {

std::unique_ptr<Volume> open_nifti(const ImageFile& /*file*/) {
  throw reader_left_out("NIfTI", "CONVOY_NIFTI", "save the volumes as .npy arrays");
}

}  // namespace convoy
