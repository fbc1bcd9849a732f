#pragma once

#include "base/function_ref.h"
#include "data/encoding/preprocessing.h"

// Measuring the values of a data set, to compare them with those that a model was trained on.

namespace convoy {

/// Stands for all the channels of a data set together.
constexpr int32_t kAllChannels = -1;

/// For each of the model's channels or columns, the index of the data's. If channels are not compared one by one, the
/// list is just {kAllChannels}.
std::vector<int32_t> range_sources(const Preprocessing& model, const Dataset& data);

/// The ranges of `data`, in the order of range_sources() and of the model's targets. `with_typical` reads a few blocks
/// to measure ValueRange::typical, which is otherwise 0 except for image files.
TrainingRanges measure_ranges(const Preprocessing& model, const Dataset& data, bool with_typical);

/// Merges `ranges`, which must not be empty, into one.
ValueRange pool_ranges(const std::vector<ValueRange>& ranges);

/// Calls `take(channel, value)` for the values of a stored input. Values are read in runs of about a thousand, and only
/// every `stride`th run is read. Zeros that are not stored are left out. An image file gives only each channel's
/// minimum and maximum.
void for_each_value(const Schema& schema, ByteView input, int64_t stride, FunctionRef<void(int64_t, double)> take);

}  // namespace convoy
