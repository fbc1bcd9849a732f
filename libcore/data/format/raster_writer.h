#pragma once

#include "base/io/file.h"
#include "data/format/raster.h"

namespace convoy {

/// A raster of more bytes is cut into tiles.
constexpr int64_t kLargestWholeRaster = int64_t{2} << 20;

/// A temporary file that keeps the frames of tiles until their shards are written. Add to it from one thread only, so
/// that the same inputs give the same offsets.
class TileSpool final : public TileSource {
 public:
  /// Makes its file in `folder`, when the first tile comes.
  explicit TileSpool(Path folder) : folder_(std::move(folder)) {}

  TileEntry add(ByteView values);
  int64_t bytes() const { return bytes_; }

  Bytes read_frame(const TileEntry& entry) const { return file_.value().read_at(entry.offset, entry.frame_bytes); }
  Bytes read_tile(const TileEntry& entry, int64_t value_bytes) const override {
    return decode_tile(read_frame(entry), entry, value_bytes);
  }

 private:
  Path folder_;
  std::optional<File> file_;
  int64_t bytes_ = 0;
};

/// Makes the stored value of one raster. It holds one layer of tiles at a time, and never a large raster whole.
class RasterWriter {
 public:
  /// `spool` must outlive the writer. Throws Error if the extent or a pixel is too large.
  RasterWriter(const Extent& extent, int64_t pixel_bytes, TileSpool& spool);

  /// Adds the next bytes, in pieces of any size. The channel varies fastest, then the column, the row and the slice.
  void append(ByteView values);

  /// Call it once all the values are in.
  Bytes finish() &&;

 private:
  void write_layer();

  Extent extent_;
  Extent tile_;
  int64_t pixel_bytes_;
  TileSpool& spool_;
  bool is_tiled_;
  size_t layer_axis_ = 0;  // the first axis that has more than one pixel
  Box layer_;              // the layer of tiles that is being filled
  Bytes waiting_;
  Bytes value_;
};

}  // namespace convoy
