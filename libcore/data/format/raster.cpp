#include "data/format/raster.h"

#include <fmt/format.h>

#include <charconv>

#include "base/error.h"
#include "data/format/shard_format.h"

namespace convoy {

Bytes decode_tile(ByteView frame, const TileEntry& entry, int64_t value_bytes) {
  const ByteView payload = decode_frame(kTileTag, frame);
  if (load<uint64_t>(frame.last(8).data()) != entry.checksum) throw Error("it is not the tile that its block names");
  return decode_block(payload, {.samples = 1, .body_bytes = value_bytes});
}

Raster::Raster(ByteView value, const InputForm& form, const TileSource* tiles)
    : value_(value),
      tiles_(tiles),
      pixel_bytes_(form.channels() * size_of(form.dtype)),
      is_tiled_(load<RasterHead>(value.data()).tile[0] > 0) {
  const auto head = load<RasterHead>(value.data());
  for (size_t axis = 0; axis < 3; ++axis) {
    extent_[axis] = head.extent[axis];
    tile_[axis] = is_tiled_ ? head.tile[axis] : head.extent[axis];
    grid_[axis] = ceil_div(extent_[axis], std::max<int64_t>(1, tile_[axis]));
  }
}

bool Raster::is_valid(ByteView value, const InputForm& form) {
  if (value.size() < sizeof(RasterHead)) return false;
  const Raster raster(value, form);
  const auto bytes_in = [&](const Extent& extent) {
    double bytes = static_cast<double>(raster.pixel_bytes_);
    for (const int64_t size : extent) bytes *= static_cast<double>(size);
    return bytes;
  };
  const Shape shape = with_extent(form.shape, raster.extent_);
  if (extent_of(shape) != raster.extent_ || (shape != form.shape && !form.has_mixed_sizes()) ||
      bytes_in(raster.extent_) == 0 || bytes_in(raster.extent_) > kMaxElements || bytes_in(raster.tile_) == 0)
    return false;
  if (!raster.is_tiled_) return static_cast<double>(value.size() - sizeof(RasterHead)) == bytes_in(raster.extent_);
  return bytes_in(raster.tile_) <= kMaxTileBytes && std::ssize(value) == entry_offset(raster.tile_count());
}

void Raster::for_each_part(const Box& wanted, FunctionRef<void(const Box&, ByteView)> visit) const {
  const Box whole = Box::of(extent_);
  if (!is_tiled_) return visit(whole, value_.subspan(sizeof(RasterHead)));
  Box places = wanted.within(whole);
  if (places.pixels() == 0) return;
  for (size_t axis = 0; axis < 3; ++axis)
    places.axes[axis] = {places.axes[axis].begin / tile_[axis], ceil_div(places.axes[axis].end, tile_[axis])};
  for_each_row(places, Box::of(grid_), places, [&](int64_t first, int64_t /*to*/, int64_t count) {
    for (int64_t tile = first; tile < first + count; ++tile) {
      const Extent place{tile / grid_[2] / grid_[1], tile / grid_[2] % grid_[1], tile % grid_[2]};
      Box box;
      for (size_t axis = 0; axis < 3; ++axis)
        box.axes[axis] = {place[axis] * tile_[axis], std::min((place[axis] + 1) * tile_[axis], extent_[axis])};
      visit(box, tiles_->read_tile(load<TileEntry>(&value_[entry_offset(tile)]), box.pixels() * pixel_bytes_));
    }
  });
}

Extent extent_of(const InputForm& form, ByteView input) {
  if (form.kind == InputKind::Raster) return Raster(input, form).extent();
  if (form.kind != InputKind::Image) return extent_of(form.shape);
  const auto summary = load<ImageSummary>(input.data());
  return {1, summary.height, summary.width};
}

std::string mask_class_name(int32_t value) {
  return value < kMaskColour ? std::to_string(value) : fmt::format("#{:06x}", value - kMaskColour);
}

std::optional<int32_t> mask_value_of(std::string_view class_name) {
  const bool is_colour = class_name.starts_with('#');
  int32_t value = -1;
  std::from_chars(class_name.data() + (is_colour ? 1 : 0), class_name.data() + class_name.size(), value,
                  is_colour ? 16 : 10);
  if (value < 0 || value >= kMaskColour) return std::nullopt;
  value += is_colour ? kMaskColour : 0;
  return mask_class_name(value) == class_name ? std::optional(value) : std::nullopt;
}

}  // namespace convoy
