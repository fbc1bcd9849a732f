#pragma once

#include "base/function_ref.h"
#include "data/encoding/preprocessing.h"

// Measuring the values of a data set, to compare them with those that a model was trained on.

namespace convoy {

/// Stands for all the channels of a data set together.
constexpr int32_t kAllChannels = -1;

/// The data's channel or column for each of the model's, or just kAllChannels where they are not told apart.
std::vector<int32_t> range_sources(const Preprocessing& model, const Dataset& data);

/// The ranges of `data`, in the order of range_sources() and of the model's targets. `typical` takes reading a few
/// blocks, and is 0 unless it is asked for.
TrainingRanges measure_ranges(const Preprocessing& model, const Dataset& data, bool with_typical);

/// One range for all of `ranges`.
ValueRange pool_ranges(const std::vector<ValueRange>& ranges);

/// Gives `take` the channel and value of each of an input's values, in runs of about a thousand, of which only every
/// `stride`th is read. Zeros that are not stored are left out, and an image file gives its channels' extremes.
void for_each_value(const Schema& schema, ByteView input, int64_t stride, FunctionRef<void(int64_t, double)> take);

}  // namespace convoy
