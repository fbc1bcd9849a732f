#pragma once

#include <optional>
#include <string>

#include "ingest/shard_options.h"

namespace convoy {

/// How an array divides into samples.
struct ArrayGeometry {
  int64_t samples = 1;
  Shape shape;  ///< of a sample
  bool channels_first = false;
  bool has_sample_axis = true;
};

/// Chooses the layout by --layout, else by --like, else by the usual numbers of channels. Throws Error, naming the
/// array, if no layout fits, if several do, or if the samples' shape differs from that of --like.
ArrayGeometry geometry_of(const std::string& name, const Shape& shape, const ShardOptions& options);

/// Whether an array of this shape could hold the samples, though --layout may still be needed. `samples` is their
/// number, if known.
bool could_hold_samples(const Shape& shape, const ShardOptions& options, std::optional<int64_t> samples);

/// Throws Error if --like has samples of another shape.
void check_shape_is_like(const std::string& name, const Shape& sample_shape, const ShardOptions& options);

/// Converts an image from one plane for each channel to the channels-last order of a shard.
void move_channels_last(ByteView planes, const Schema& schema, Bytes& pixels);

}  // namespace convoy
