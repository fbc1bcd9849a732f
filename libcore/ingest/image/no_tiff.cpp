#include "base/error.h"
#include "ingest/image/decoders.h"
#include "ingest/volume/volume.h"

namespace convoy {
namespace {

Error tiff_left_out() { return reader_left_out("TIFF", "CONVOY_TIFF", "convert the images to PNG"); }

}  // namespace

Image decode_tiff(ByteView /*file*/) { throw tiff_left_out(); }

std::unique_ptr<Volume> open_tiff_stack(const ImageFile& /*file*/, PageMeaning /*pages*/) { throw tiff_left_out(); }

}  // namespace convoy
