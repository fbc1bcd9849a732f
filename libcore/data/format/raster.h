#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "data/format/extent.h"
#include "data/format/schema.h"

// A raster is a signal, an image or a volume that carries its own extent. A large one is cut into tiles, which lie
// outside its block and can be read alone. formats/shard.md has the bytes.

namespace convoy {

constexpr int64_t kMaxRasterSide = INT32_MAX;
constexpr int64_t kMaxTileBytes = int64_t{1} << 26;

/// The start of a raster's stored value. The values follow it, or else a TileEntry for each tile.
struct RasterHead {
  std::array<uint32_t, 3> extent;
  std::array<uint32_t, 3> tile;  ///< zeros if the raster has no tiles
};

/// Where a tile's frame lies in its TileSource.
struct TileEntry {
  int64_t offset;
  int64_t frame_bytes;
  uint64_t checksum;  ///< the frame's own, so that the block's checksum covers the tile
};

/// Holds the frames of tiles: the shard that a block was read from, or the file in which `shard` keeps them meanwhile.
class TileSource {
 public:
  virtual ~TileSource() = default;

  /// Returns the `value_bytes` of a tile. Throws Error if it is damaged. Thread-safe.
  virtual Bytes read_tile(const TileEntry& entry, int64_t value_bytes) const = 0;
};

/// Checks and decompresses a tile's frame.
Bytes decode_tile(ByteView frame, const TileEntry& entry, int64_t value_bytes);

/// A view of a stored raster.
class Raster {
 public:
  /// `value` must have passed is_valid(). `tiles` may be null if no pixels are read.
  Raster(ByteView value, const InputForm& form, const TileSource* tiles = nullptr);

  /// Whether `value` is a raster of this form.
  static bool is_valid(ByteView value, const InputForm& form);

  const Extent& extent() const { return extent_; }
  int64_t tile_count() const { return is_tiled_ ? pixels_in(grid_) : 0; }

  /// The offset of a tile's entry in the stored value.
  static int64_t entry_offset(int64_t tile) { return int64_t{sizeof(RasterHead)} + tile * int64_t{sizeof(TileEntry)}; }

  /// Calls `visit(box, values)` for each tile that meets `wanted`, or once for a raster without tiles.
  void for_each_part(const Box& wanted, FunctionRef<void(const Box&, ByteView)> visit) const;

 private:
  ByteView value_;
  const TileSource* tiles_;
  int64_t pixel_bytes_;
  Extent extent_{};
  Extent tile_{};
  Extent grid_{1, 1, 1};  // the tiles along each axis
  bool is_tiled_;
};

/// The extent of one sample's input, which must not be a row.
Extent extent_of(const InputForm& form, ByteView input);

/// A mask is a raster of int32. A pixel holds the number that names its class, a colour, or kIgnoredPixel.
constexpr int32_t kIgnoredPixel = -1;
/// Added to 0xRRGGBB, which makes the class "#rrggbb". The numbers that name classes are below it.
constexpr int32_t kMaskColour = 1 << 24;

std::string mask_class_name(int32_t value);
std::optional<int32_t> mask_value_of(std::string_view class_name);

}  // namespace convoy
