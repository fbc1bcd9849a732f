#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "data/loading/sample_order.h"

namespace convoy {

/// The decoded blocks that a pass through a SampleOrder will need again. A block is read when one of its samples is
/// first needed, and dropped when the pass has left its windows.
class BlockCache {
 public:
  /// `data` must outlive the BlockCache.
  explicit BlockCache(const Dataset& data);

  /// About the most bytes of blocks that a BlockCache keeps while it reads `streams` streams of `data`.
  static int64_t memory_bytes(const Dataset& data, int64_t streams);

  /// Begins a pass. `order` must stay valid until the next call. A data set of one window stays in memory from pass to
  /// pass.
  void restart(const SampleOrder& order);

  /// Drops the blocks that no position from `position` on needs. No read() may be running.
  void advance_to(int64_t position);

  /// Returns `block`, which has the sample at `position`. A block that is not worth keeping is read into `passing`.
  /// Thread-safe.
  const Block& read(int64_t block, int64_t position, std::optional<Block>& passing);

  /// Prefetches a block that will be read soon, unless it is in memory. Thread-safe.
  void expect(int64_t block) const;

  /// The bytes of the blocks in memory. No read() may be running.
  int64_t kept_bytes() const;

 private:
  struct Kept {
    int64_t number;
    Block block;
  };

  const Block& read_and_keep(int64_t block, int64_t position);

  const Dataset& data_;
  const SampleOrder* order_ = nullptr;
  bool is_whole_set_ = false;
  std::vector<std::atomic<const Block*>> by_number_;  // null unless the block is in `by_last_use_`
  std::array<std::mutex, 256> reading_;               // a block is read under the mutex that its number selects

  std::mutex mutex_;  // guards the members below during read()
  std::multimap<int64_t, Kept> by_last_use_;
  std::vector<bool> has_entered_;  // by window
};

}  // namespace convoy
