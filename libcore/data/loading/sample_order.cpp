#include "data/loading/sample_order.h"

#include <algorithm>

#include "base/error.h"

namespace convoy {
namespace {

// Ranks divide a short batch differently from a full one, so there they read other ranks' streams. Each run costs a
// rank about one more block, and fewer runs would mix the batch less.
constexpr int64_t kMostRunsInShortBatch = 32;

int64_t last_start_up_to(const std::vector<int64_t>& starts, int64_t position) {
  return std::ranges::upper_bound(starts, position) - starts.begin() - 1;
}

RandomKey order_key(uint64_t seed, int64_t epoch) {
  return RandomKey(seed).with("order").with(static_cast<uint64_t>(epoch));
}

}  // namespace

/// The blocks of a data set in a random order, with their samples numbered through.
class SampleOrder::BlockSequence {
 public:
  struct Piece {
    int64_t block;
    Range samples;  ///< within the block
    int64_t block_bytes;
  };

  BlockSequence(const std::vector<BlockEntry>& blocks, RandomKey key)
      : blocks_(blocks), shuffle_(std::ssize(blocks), key) {
    for (int64_t i = 0; i < std::ssize(blocks); ++i) starts_.push_back(starts_.back() + blocks[shuffle_(i)].samples);
  }

  int64_t samples() const { return starts_.back(); }

  std::vector<Piece> pieces_of(Range samples) const {
    std::vector<Piece> pieces;
    for (int64_t i = last_start_up_to(starts_, samples.begin); !samples.empty(); samples.begin = starts_[++i]) {
      const int64_t block = shuffle_(i);
      const Range within{samples.begin - starts_[i], std::min(samples.end, starts_[i + 1]) - starts_[i]};
      pieces.push_back({block, within, blocks_[block].body_bytes});
    }
    return pieces;
  }

 private:
  const std::vector<BlockEntry>& blocks_;
  Permutation shuffle_;
  std::vector<int64_t> starts_{0};
};

SampleOrder::SampleOrder(const std::vector<BlockEntry>& blocks, int64_t window_bytes) {
  cut_one_stream(blocks, window_bytes);
}

SampleOrder::SampleOrder(const std::vector<BlockEntry>& blocks, uint64_t seed, int64_t epoch, int64_t window_bytes)
    : key_(order_key(seed, epoch)) {
  cut_one_stream(blocks, window_bytes);
}

SampleOrder::SampleOrder(const std::vector<BlockEntry>& blocks, uint64_t seed, int64_t epoch,
                         const EpochBatches& batches, int64_t window_bytes)
    : key_(order_key(seed, epoch)) {
  if (body_bytes_of(blocks) <= window_bytes) {
    cut_one_stream(blocks, window_bytes);
    return;
  }
  const BlockSequence sequence(blocks, order_key(seed, epoch).with("blocks"));
  const Range own = batches.positions;
  ensure(batches.batch_size > 0 && own.begin >= 0 && !own.empty() && own.end <= sequence.samples(),
         "the batches lie in the epoch");
  batches_ = {own, std::min(batches.batch_size, own.size())};
  deal_slots();

  cut_stream(sequence, {0, own.begin}, false, window_bytes);
  const int64_t streams = std::ssize(streams_);
  // Every other stream runs backwards, so that neighbours need the block that they share at the same time.
  for (int64_t i = 0; i < streams; ++i)
    cut_stream(sequence, streams_[i].indices, i % 2 == 1, ceil_div(window_bytes, streams));
  cut_stream(sequence, {own.end, sequence.samples()}, false, window_bytes);
  window_starts_.push_back(sequence.samples());
  find_last_uses(std::ssize(blocks));
}

void SampleOrder::cut_one_stream(const std::vector<BlockEntry>& blocks, int64_t window_bytes) {
  const int64_t total_bytes = body_bytes_of(blocks);
  // Windows are of even size, so that an epoch does not end on a few blocks alone.
  const int64_t windows = std::max<int64_t>(1, ceil_div(total_bytes, window_bytes));
  const int64_t even_bytes = ceil_div(total_bytes, windows);
  const Permutation shuffle(std::ssize(blocks), key_.value_or(RandomKey()).with("blocks"));

  int64_t samples = 0;
  int64_t bytes = 0;
  for (int64_t i = 0; i < std::ssize(blocks); ++i) {
    if (bytes >= std::ssize(window_starts_) * even_bytes) window_starts_.push_back(samples);
    piece_blocks_.push_back(key_ && windows > 1 ? shuffle(i) : i);
    piece_starts_.push_back(samples);
    samples += blocks[piece_blocks_.back()].samples;
    bytes += blocks[piece_blocks_.back()].body_bytes;
  }
  piece_offsets_.resize(blocks.size());
  window_starts_.push_back(samples);
  find_last_uses(std::ssize(blocks));
}

/// Gives each stream its slots, and as many indices as it fills slots in the epoch.
void SampleOrder::deal_slots() {
  const auto [positions, batch_size] = batches_;
  const int64_t streams = std::min(batch_size, kMostStreams);
  const int64_t short_size = positions.size() % batch_size;
  full_batches_ = positions.size() / batch_size;
  run_length_ = ceil_div(batch_size, kMostRunsInShortBatch);

  int64_t first = positions.begin;
  for (int64_t i = 0; i < streams; ++i) {
    const Range slots{ceil_div(i * batch_size, streams), ceil_div((i + 1) * batch_size, streams)};
    // No stream is wider than a run, so at most one run begins in its slots.
    const int64_t run_begin = round_up(slots.begin, run_length_);
    const int64_t run = run_begin < slots.end ? std::clamp<int64_t>(short_size - run_begin, 0, run_length_) : 0;
    streams_.push_back({slots, {first, first + full_batches_ * slots.size() + run}});
    first = streams_.back().indices.end;
  }
}

/// Appends the pieces and windows of the samples that `sequence` has at `indices`.
void SampleOrder::cut_stream(const BlockSequence& sequence, Range indices, bool is_backward, int64_t window_bytes) {
  std::vector<BlockSequence::Piece> pieces = sequence.pieces_of(indices);
  if (is_backward) std::ranges::reverse(pieces);
  int64_t index = indices.begin;
  int64_t bytes = window_bytes;
  for (const BlockSequence::Piece& piece : pieces) {
    if (bytes >= window_bytes) {
      window_starts_.push_back(index);
      bytes = 0;
    }
    piece_blocks_.push_back(piece.block);
    piece_starts_.push_back(index);
    piece_offsets_.push_back(static_cast<int32_t>(piece.samples.begin));
    index += piece.samples.size();
    bytes += piece.block_bytes;
  }
}

void SampleOrder::find_last_uses(int64_t block_count) {
  last_uses_.resize(block_count);
  for (int64_t window = 0; window < window_count(); ++window) {
    const int64_t last = position_of(window_starts_[window + 1] - 1);
    for (const int64_t block : blocks_of(window)) last_uses_[block] = std::max(last_uses_[block], last);
  }
}

bool SampleOrder::is_in_streams(int64_t position) const {
  return position >= batches_.positions.begin && position < batches_.positions.end;
}

int64_t SampleOrder::index_at(int64_t position) const {
  if (!is_in_streams(position)) return position;
  const int64_t batch = (position - batches_.positions.begin) / batches_.batch_size;
  const int64_t slot = (position - batches_.positions.begin) % batches_.batch_size;
  const bool is_short = batch == full_batches_;
  const int64_t leading_slot = is_short ? slot - slot % run_length_ : slot;
  const Stream& stream = streams_[leading_slot * std::ssize(streams_) / batches_.batch_size];
  return stream.indices.begin + batch * stream.slots.size() + slot - (is_short ? leading_slot : stream.slots.begin);
}

int64_t SampleOrder::position_of(int64_t index) const {
  if (!is_in_streams(index)) return index;
  const Stream& stream = stream_of(index);
  const int64_t batch = std::min((index - stream.indices.begin) / stream.slots.size(), full_batches_);
  const int64_t first_slot = batch == full_batches_ ? round_up(stream.slots.begin, run_length_) : stream.slots.begin;
  const int64_t slot = first_slot + index - stream.indices.begin - batch * stream.slots.size();
  return batches_.positions.begin + batch * batches_.batch_size + slot;
}

const SampleOrder::Stream& SampleOrder::stream_of(int64_t index) const {
  return *std::ranges::upper_bound(streams_, index, {}, [](const Stream& stream) { return stream.indices.end; });
}

int64_t SampleOrder::window_at(int64_t position) const { return last_start_up_to(window_starts_, index_at(position)); }

std::span<const int64_t> SampleOrder::blocks_of(int64_t window) const {
  return {piece_blocks_.begin() + last_start_up_to(piece_starts_, window_starts_[window]),
          piece_blocks_.begin() + last_start_up_to(piece_starts_, window_starts_[window + 1] - 1) + 1};
}

std::span<const int64_t> SampleOrder::blocks_after(int64_t window) const {
  const int64_t first = window_starts_[window];
  const int64_t stream_end = is_in_streams(first) ? stream_of(first).indices.end : window_starts_.back();
  return window_starts_[window + 1] < stream_end ? blocks_of(window + 1) : std::span<const int64_t>();
}

int64_t SampleOrder::stretch_end(int64_t position) const {
  if (streams_.size() > 1 && is_in_streams(position)) return batches_.positions.end;
  return window_starts_[window_at(position) + 1];
}

SampleAddress SampleOrder::operator[](int64_t position) const {
  int64_t index = index_at(position);
  if (key_) {
    const int64_t window = last_start_up_to(window_starts_, index);
    const int64_t start = window_starts_[window];
    const RandomKey key = key_->with(static_cast<uint64_t>(streams_.empty() ? window : start));
    index = start + Permutation(window_starts_[window + 1] - start, key)(index - start);
  }
  const int64_t piece = last_start_up_to(piece_starts_, index);
  return {piece_blocks_[piece], piece_offsets_[piece] + index - piece_starts_[piece]};
}

}  // namespace convoy
