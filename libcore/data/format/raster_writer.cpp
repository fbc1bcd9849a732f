#include "data/format/raster_writer.h"

#include <fmt/format.h>

#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "data/format/shard_format.h"

namespace convoy {
namespace {

// Small beside a patch, so that little is read in vain, and large enough to compress well.
constexpr int64_t kTileBytes = int64_t{128} << 10;
// A layer of tiles is held in memory, so very wide rasters get flatter tiles.
constexpr int64_t kMostLayerBytes = int64_t{256} << 20;

/// Halves the longest side until the tile is small enough.
Extent choose_tile(const Extent& extent, int64_t pixel_bytes, size_t layer_axis) {
  Extent tile = extent;
  while (pixels_in(tile) > 1 && pixels_in(tile) * pixel_bytes > kTileBytes) {
    int64_t& longest = *std::ranges::max_element(tile);
    longest = ceil_div(longest, 2);
  }
  const int64_t slice_bytes = pixels_in(extent) / extent[layer_axis] * pixel_bytes;
  tile[layer_axis] = std::clamp<int64_t>(kMostLayerBytes / slice_bytes, 1, tile[layer_axis]);
  return tile;
}

}  // namespace

TileEntry TileSpool::add(ByteView values) {
  if (!file_) file_ = File::temporary(folder_);
  const Bytes frame = encode_frame(kTileTag, encode_block(values, 1));
  file_->write(frame);
  bytes_ += std::ssize(frame);
  return {bytes_ - std::ssize(frame), std::ssize(frame), load<uint64_t>(&frame[frame.size() - 8])};
}

RasterWriter::RasterWriter(const Extent& extent, int64_t pixel_bytes, TileSpool& spool)
    : extent_(extent),
      tile_(extent),
      pixel_bytes_(pixel_bytes),
      spool_(spool),
      is_tiled_(element_count({extent[0], extent[1], extent[2], pixel_bytes}) > kLargestWholeRaster),
      layer_(Box::of(extent)) {
  if (std::ranges::max(extent) > kMaxRasterSide || pixels_in(extent) == 0) {
    throw Error(fmt::format("a sample has {} values along an axis, and from 1 to {} are allowed",
                            count_text(pixels_in(extent) == 0 ? 0 : std::ranges::max(extent)),
                            count_text(kMaxRasterSide)));
  }
  while (layer_axis_ < 2 && extent[layer_axis_] == 1) ++layer_axis_;
  if (is_tiled_) tile_ = choose_tile(extent, pixel_bytes, layer_axis_);
  layer_.axes[layer_axis_].end = tile_[layer_axis_];
  RasterHead head{};
  for (size_t axis = 0; axis < 3; ++axis) {
    head.extent[axis] = static_cast<uint32_t>(extent[axis]);
    head.tile[axis] = is_tiled_ ? static_cast<uint32_t>(tile_[axis]) : 0;
  }
  append_value(value_, head);
}

void RasterWriter::append(ByteView values) {
  if (!is_tiled_) return convoy::append(value_, values);
  while (!values.empty()) {
    const auto layer_bytes = static_cast<size_t>(layer_.pixels() * pixel_bytes_);
    ensure(layer_bytes > 0, "a raster gets no more values than its extent has");
    const size_t taken = std::min(values.size(), layer_bytes - waiting_.size());
    convoy::append(waiting_, values.first(taken));
    values = values.subspan(taken);
    if (waiting_.size() == layer_bytes) write_layer();
  }
}

void RasterWriter::write_layer() {
  Bytes values;
  for (int64_t row = layer_.axes[1].begin; row < layer_.axes[1].end; row += tile_[1]) {
    for (int64_t column = layer_.axes[2].begin; column < layer_.axes[2].end; column += tile_[2]) {
      const Box tile = Box{{layer_.axes[0], {row, row + tile_[1]}, {column, column + tile_[2]}}}.within(layer_);
      values.resize(tile.pixels() * pixel_bytes_);
      for_each_row(tile, layer_, tile, [&](int64_t from, int64_t to, int64_t count) {
        std::memcpy(&values[to * pixel_bytes_], &waiting_[from * pixel_bytes_], count * pixel_bytes_);
      });
      append_value(value_, spool_.add(values));
    }
  }
  waiting_.clear();
  Range& next = layer_.axes[layer_axis_];
  next = {next.end, std::min(next.end + tile_[layer_axis_], extent_[layer_axis_])};
}

Bytes RasterWriter::finish() && {
  ensure(
      is_tiled_ ? layer_.pixels() == 0 : std::ssize(value_) == Raster::entry_offset(0) + layer_.pixels() * pixel_bytes_,
      "a raster gets all its values");
  return std::move(value_);
}

}  // namespace convoy
