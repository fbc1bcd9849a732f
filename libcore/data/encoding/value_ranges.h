#pragma once

#include "base/function_ref.h"
#include "data/encoding/preprocessing.h"

// Measuring the values of a data set, to compare them with those that a model was trained on.

namespace convoy {

/// Stands for all the channels of a data set together.
constexpr int32_t kAllChannels = -1;

/// For each of the model's channels or columns, the index of the data's. If channels are not compared one by one, the
/// list is just {kAllChannels}.
std::vector<int32_t> range_sources(const InputEncoding& model, const DatasetInput& data);

/// A few blocks from all over a data set, which are read when they are first needed.
class BlockProbe {
 public:
  /// `data` must outlive the probe.
  explicit BlockProbe(const Dataset& data) : data_(data) {}

  /// Gives `take` some of the blocks' samples, with the stride at which to read the values of `input`.
  void visit(size_t input, FunctionRef<void(const Sample&, int64_t)> take);

 private:
  const Dataset& data_;
  std::vector<Block> blocks_;
};

/// The ranges of `data`, in the order of range_sources(). If `probe` is null, ValueRange::typical is 0 except for image
/// files.
std::vector<ValueRange> measure_ranges(const InputEncoding& model, const DatasetInput& data, BlockProbe* probe);

/// Likewise, the ranges of the numbers to predict, in the order of the model's. Empty if the data has none.
std::vector<ValueRange> measure_target_ranges(const Targets& model, const Dataset& data, BlockProbe* probe);

/// Merges `ranges`, which must not be empty, into one.
ValueRange pool_ranges(const std::vector<ValueRange>& ranges);

/// Calls `take(channel, value)` for the values of a stored input. Values are read in runs of about a thousand, and only
/// every `stride`th run is read. Zeros that are not stored are left out. An image file gives only each channel's
/// minimum and maximum, and a raster with tiles only the values of its middle tile.
void for_each_value(const InputForm& form, ByteView input, const TileSource* tiles, int64_t stride,
                    FunctionRef<void(int64_t, double)> take);

}  // namespace convoy
