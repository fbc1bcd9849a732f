#pragma once

#include <optional>
#include <string>

#include "ingest/array/array_reader.h"
#include "ingest/shard_options.h"

namespace convoy {

/// How an array divides into samples.
struct ArrayGeometry {
  int64_t samples = 1;
  Shape shape;  ///< of a sample
  bool channels_first = false;
  bool has_sample_axis = true;
  std::optional<Layout> layout;  ///< none for rows

  int64_t pixels() const { return element_count(shape) / shape[0]; }
};

/// What is known of an array of samples, besides its shape and its values.
struct LayoutClues {
  std::optional<Layout> layout;
  const InputForm* like = nullptr;   ///< the same input in --like
  Shape target;                      ///< the shape of an array of the samples' targets, or empty
  bool is_mask = false;              ///< those targets are classes
  std::string option = "--layout ";  ///< what messages put before a layout
};

/// The clues that the options give about a sample's only input.
LayoutClues clues_of_only_input(const ShardOptions& options);

/// Chooses the layout by --layout, else by --like, else by the targets, else by what such arrays usually hold, and then
/// a note says what is not obvious. It consumes no values. Throws Error, naming the array, if no layout fits, if
/// several do, or if the samples' shape differs from that of --like.
ArrayGeometry geometry_of(ArrayReader& array, const LayoutClues& clues);

/// The ways to read an array of this shape. If some give the shape of --like, only those are returned.
std::vector<ArrayGeometry> possible_geometries(const Shape& shape, const LayoutClues& clues);

/// Whether an array of this shape could hold the samples, though --layout may still be needed. `samples` is their
/// number, if known.
bool could_hold_samples(const Shape& shape, const LayoutClues& clues, std::optional<int64_t> samples);

/// How an array of the shape `target` gives values for each pixel of `input`, or nothing if its extent differs.
std::optional<ArrayGeometry> pixel_target_geometry(const Shape& target, const ArrayGeometry& input);

/// Whether an array of targets has too many axes to be a row for each sample.
bool spans_pixels(const Shape& target, bool has_sample_axis);

/// Throws Error if --like has samples of another shape.
void check_shape_is_like(const std::string& name, const Shape& sample_shape, const ShardOptions& options);

/// Converts values from one plane for each channel to the channels-last order of a shard.
void move_channels_last(ByteView planes, int64_t channels, DType dtype, Bytes& pixels);

}  // namespace convoy
