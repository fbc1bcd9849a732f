#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "data/dataset.h"
#include "data/loading/sample_order.h"

namespace convoy {

/// The blocks of one window of a SampleOrder. Each is read when it is first needed, and kept if it will be again.
class BlockWindow {
 public:
  /// `data` must outlive it.
  explicit BlockWindow(const Dataset& data) : data_(data) {}

  /// The most that it keeps.
  static int64_t memory_bytes(const Dataset& data);

  /// Begins a pass. A data set of one window stays in memory from pass to pass.
  void restart(const SampleOrder& order);

  /// Drops the blocks of any other window, and asks the system to fetch those that the next one will keep.
  void move_to(const SampleOrder& order, int64_t window);

  /// One of the window's blocks, which lies in `passing` unless it is kept. Thread-safe.
  const Block& read(int64_t block, std::optional<Block>& passing);

  /// Asks the system to fetch a block that will be read soon, unless move_to() does. Thread-safe.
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
