#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "data/dataset.h"
#include "data/loading/sample_order.h"

namespace convoy {

/// A cache of the blocks in one window of a SampleOrder. A block is read when it is first needed, and kept if it will
/// be needed again.
class BlockWindow {
 public:
  /// `data` must outlive the BlockWindow.
  explicit BlockWindow(const Dataset& data) : data_(data) {}

  /// The most bytes of blocks that a BlockWindow keeps for `data`.
  static int64_t memory_bytes(const Dataset& data);

  /// Begins a pass. A data set of one window stays in memory from pass to pass.
  void restart(const SampleOrder& order);

  /// Makes `window` current. Drops the blocks of any other window, and prefetches those that the next window will keep.
  void move_to(const SampleOrder& order, int64_t window);

  /// Returns a block of the current window. A block that is not worth keeping is read into `passing`. Thread-safe.
  const Block& read(int64_t block, std::optional<Block>& passing);

  /// Prefetches a block that will be read soon, unless it is one that move_to() prefetches. Thread-safe.
  void expect(int64_t block) const;

 private:
  struct Slot {
    std::mutex mutex;
    std::atomic<bool> is_read = false;
    std::optional<Block> block;
  };

  const Dataset& data_;
  bool is_whole_set_ = false;
  std::optional<int64_t> window_;
  std::unordered_map<int64_t, Slot> kept_;
};

}  // namespace convoy
