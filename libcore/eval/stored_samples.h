#pragma once

#include <optional>

#include "data/dataset.h"

namespace convoy {

/// Finds the stored sample at a position of a data set's stored order, in which each window has a position. Positions
/// must not fall from call to call.
class StoredSamples {
 public:
  /// `data` must outlive this object.
  explicit StoredSamples(const Dataset& data) : data_(data) {}

  /// The position of the sample's first window, which identifies the sample. It reads nothing.
  int64_t first_window(int64_t position) { return position - seek(position).patch; }

  /// The views are valid until the next call.
  Sample read(int64_t position) {
    const int64_t sample = seek(position).sample;
    if (!block_) block_ = data_.read_block(next_block_ - 1);
    return (*block_)[sample];
  }

 private:
  Dataset::StoredPlace seek(int64_t position) {
    for (; position >= block_positions_.end; ++next_block_) {
      block_positions_ = {block_positions_.end, block_positions_.end + data_.blocks()[next_block_].samples};
      block_.reset();
    }
    return data_.locate(next_block_ - 1, position - block_positions_.begin);
  }

  const Dataset& data_;
  std::optional<Block> block_;
  Range block_positions_;
  int64_t next_block_ = 0;
};

}  // namespace convoy
