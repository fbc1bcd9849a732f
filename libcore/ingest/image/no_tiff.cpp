#include "base/error.h"
#include "ingest/image/decoders.h"

namespace convoy {

Image decode_tiff(ByteView /*file*/) { throw reader_left_out("TIFF", "CONVOY_TIFF", "convert the images to PNG"); }

}  // namespace convoy
