#include "base/error.h"
#include "data/image/codecs.h"

namespace convoy {

Image decode_webp(ByteView /*file*/, Alpha /*alpha*/) {
  throw reader_left_out("WebP", "CONVOY_WEBP", "convert the images to PNG");
}

}  // namespace convoy
