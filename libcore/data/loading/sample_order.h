#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/random.h"
#include "data/format/shard_format.h"

namespace convoy {

/// The version of the shuffle in a new run. Every model records its run's version. A change to what SampleOrder
/// computes needs a new version beside the old ones.
constexpr int kSampleOrderVersion = 2;
constexpr int64_t kWindowBytes = int64_t{64} << 20;
/// Gives each of 512 ranks two streams. More streams would need more memory on a rank that reads them all.
constexpr int64_t kMostStreams = 1024;

struct SampleAddress {
  int64_t block = 0;
  int64_t index = 0;  ///< within the block
};

/// How a run cuts an epoch into global batches. The last batch may be short.
struct EpochBatches {
  Range positions;  ///< the whole epoch, or the run's --part of it
  int64_t batch_size = 1;
};

/// The order of one epoch, as formats/shard.md defines it. It does not depend on the ranks or threads that read it.
///
/// The blocks are permuted, and their samples are dealt to *streams*. A stream is cut into *windows* of a few blocks,
/// and the samples are permuted within each window. Version 1 has one stream. In version 2 each stream fills its own
/// *slots*, which are the same places in every batch, so a rank needs only the blocks of the streams in its share.
class SampleOrder {
 public:
  /// The order in which the samples are stored, without shuffling.
  explicit SampleOrder(const std::vector<BlockEntry>& blocks, int64_t window_bytes = kWindowBytes);

  /// A shuffled order of version 1. Epochs count from 0.
  SampleOrder(const std::vector<BlockEntry>& blocks, uint64_t seed, int64_t epoch, int64_t window_bytes = kWindowBytes);

  /// A shuffled order of version 2. It equals version 1 if the blocks fit in one window. The set of samples in
  /// `batches.positions` does not depend on the batch size, so the parts of a run never overlap.
  SampleOrder(const std::vector<BlockEntry>& blocks, uint64_t seed, int64_t epoch, const EpochBatches& batches,
              int64_t window_bytes = kWindowBytes);

  /// A reader needs one window of each stream at a time. Those total about `window_bytes`, or one block for each stream
  /// if that is more. A stream's windows have consecutive numbers.
  int64_t window_count() const { return std::ssize(window_starts_) - 1; }

  int64_t window_at(int64_t position) const;
  std::span<const int64_t> blocks_of(int64_t window) const;

  /// The blocks of the window that follows `window` in its stream. Empty after the stream's last window.
  std::span<const int64_t> blocks_after(int64_t window) const;

  /// The last position of the windows that have samples of `block`. A reader that is past it may drop the block.
  int64_t last_use(int64_t block) const { return last_uses_[block]; }

  /// The end of the positions from `position` on that a reader should take before it drops blocks again. With one
  /// stream that is the end of the window, so that the reader never holds two large windows.
  int64_t stretch_end(int64_t position) const;

  /// Where the sample at `position` in the epoch is stored.
  SampleAddress operator[](int64_t position) const;

 private:
  // An *index* numbers the samples stream by stream, before they are permuted within their windows. With one stream,
  // and outside `batches_.positions`, it equals the position.

  struct Stream {
    Range slots;
    Range indices;
  };
  class BlockSequence;

  void cut_one_stream(const std::vector<BlockEntry>& blocks, int64_t window_bytes);
  void deal_slots();
  void cut_stream(const BlockSequence& sequence, Range indices, bool is_backward, int64_t window_bytes);
  void find_last_uses(int64_t block_count);

  bool is_in_streams(int64_t position) const;
  int64_t index_at(int64_t position) const;
  int64_t position_of(int64_t index) const;
  const Stream& stream_of(int64_t index) const;

  std::optional<RandomKey> key_;
  EpochBatches batches_;
  int64_t full_batches_ = 0;
  int64_t run_length_ = 1;       // how many neighbouring slots of the short last batch one stream fills
  std::vector<Stream> streams_;  // empty in version 1

  // A *piece* is the part of a block that lies in one stream. These three list the pieces by index.
  std::vector<int64_t> piece_blocks_;
  std::vector<int64_t> piece_starts_;   // the index of the piece's first sample
  std::vector<int32_t> piece_offsets_;  // that sample's place in its block

  std::vector<int64_t> window_starts_;  // each window's first index, then the total
  std::vector<int64_t> last_uses_;      // by block
};

}  // namespace convoy
