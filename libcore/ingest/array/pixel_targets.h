#pragma once

#include <string>
#include <vector>

#include "ingest/array/pixel_rows.h"
#include "ingest/targets/mask_writer.h"

namespace convoy {

/// Whether `target` gives each pixel of the samples a class or numbers, and not each sample. It consumes no values.
/// `is_layout_known` says that the samples' layout was not guessed.
bool is_per_pixel(ArrayReader& target, TargetKind kind, const ArrayGeometry& input, bool is_layout_known,
                  const ShardOptions& options);

/// Reads arrays that have the extent of the samples: masks, or numbers to predict at each pixel.
class PixelTargets {
 public:
  /// An array, and its name in a bundle, if it has one.
  using Source = std::pair<ArrayReader, std::string>;

  /// `inputs` must outlive this object.
  PixelTargets(Inputs& inputs, TargetKind kind)
      : inputs_(inputs), kind_(kind), masks_(inputs.options(), inputs.tiles()) {}

  TargetKind kind() const { return kind_; }

  /// Starts a file, whose samples are in the array called `input_name`. The channels of several `arrays` are joined.
  /// Throws Error if one has another extent, or if their channels or type differ from the first file's.
  void start(std::vector<Source> arrays, const ArrayGeometry& input, const std::string& input_name);

  /// The Sample::target of one of the file's samples, valid until the next call. Samples must rise. Throws BadSample.
  ByteView read(int64_t sample);

  /// Sets the schema's targets and their type, and warns if the classes look wrong. Call it once.
  void describe(Schema& schema) const;

 private:
  Bytes read_mask(int64_t sample);
  Bytes read_numbers(int64_t sample);
  ByteView join_channels(int64_t sample, Range piece);

  Inputs& inputs_;
  TargetKind kind_;
  MaskWriter masks_;
  std::vector<std::string> names_;  // of the numbers
  DType dtype_ = DType::F32;

  std::vector<PixelRows> arrays_;
  Extent extent_{};
  std::vector<double> classes_;
  std::vector<float> part_;
  std::vector<float> joined_;
  Bytes stored_;
};

}  // namespace convoy
