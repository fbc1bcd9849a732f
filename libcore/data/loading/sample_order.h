#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/random.h"
#include "data/format/shard_format.h"

namespace convoy {

/// The version of the shuffle, which every model records. A change to what SampleOrder computes needs a new version
/// beside the old one.
constexpr int kSampleOrderVersion = 1;
constexpr int64_t kWindowBytes = int64_t{64} << 20;

struct SampleAddress {
  int64_t block = 0;
  int64_t index = 0;  ///< within the block
};

/// The order of one epoch: blocks are permuted and cut into windows, and samples are permuted within each window.
/// It depends on the data set, the seed and the epoch, and on nothing about the job that reads it.
class SampleOrder {
 public:
  /// The order in which the samples are stored, without shuffling.
  explicit SampleOrder(const std::vector<BlockEntry>& blocks, int64_t window_bytes = kWindowBytes);

  /// A shuffled order. Epochs count from 0.
  SampleOrder(const std::vector<BlockEntry>& blocks, uint64_t seed, int64_t epoch, int64_t window_bytes = kWindowBytes);

  /// A window is a run of positions whose blocks total about `window_bytes` at most. A reader needs only one window's
  /// blocks at a time.
  int64_t window_count() const { return std::ssize(window_starts_) - 1; }

  int64_t window_at(int64_t position) const;
  Range positions_of(int64_t window) const { return {window_starts_[window], window_starts_[window + 1]}; }
  std::span<const int64_t> blocks_of(int64_t window) const;

  /// Where the sample at `position` in the epoch is stored.
  SampleAddress operator[](int64_t position) const;

 private:
  void cut_windows(const std::vector<BlockEntry>& blocks, int64_t window_bytes);

  std::optional<RandomKey> key_;
  std::vector<int64_t> blocks_;         // block indices, in the order that they are visited
  std::vector<int64_t> block_starts_;   // the number of samples before each of `blocks_`
  std::vector<int64_t> window_starts_;  // the number of samples before each window, then the total
};

}  // namespace convoy
