#include "data/loading/sample_order.h"

#include <algorithm>

namespace convoy {
namespace {

int64_t last_start_up_to(const std::vector<int64_t>& starts, int64_t position) {
  return std::ranges::upper_bound(starts, position) - starts.begin() - 1;
}

}  // namespace

SampleOrder::SampleOrder(const std::vector<BlockEntry>& blocks, int64_t window_bytes) {
  cut_windows(blocks, window_bytes);
}

SampleOrder::SampleOrder(const std::vector<BlockEntry>& blocks, uint64_t seed, int64_t epoch, int64_t window_bytes)
    : key_(RandomKey(seed).with("order").with(static_cast<uint64_t>(epoch))) {
  cut_windows(blocks, window_bytes);
}

void SampleOrder::cut_windows(const std::vector<BlockEntry>& blocks, int64_t window_bytes) {
  int64_t total_bytes = 0;
  for (const BlockEntry& block : blocks) total_bytes += block.body_bytes;
  // Windows are of even size, so that an epoch does not end on a few blocks alone.
  const int64_t windows = std::max<int64_t>(1, ceil_div(total_bytes, window_bytes));
  const int64_t even_bytes = ceil_div(total_bytes, windows);
  const Permutation shuffle(std::ssize(blocks), key_.value_or(RandomKey()).with("blocks"));

  int64_t samples = 0;
  int64_t bytes = 0;
  for (int64_t i = 0; i < std::ssize(blocks); ++i) {
    if (bytes >= std::ssize(window_starts_) * even_bytes) window_starts_.push_back(samples);
    blocks_.push_back(key_ && windows > 1 ? shuffle(i) : i);
    block_starts_.push_back(samples);
    samples += blocks[blocks_.back()].samples;
    bytes += blocks[blocks_.back()].body_bytes;
  }
  window_starts_.push_back(samples);
}

int64_t SampleOrder::window_at(int64_t position) const { return last_start_up_to(window_starts_, position); }

std::span<const int64_t> SampleOrder::blocks_of(int64_t window) const {
  const Range positions = positions_of(window);
  return {blocks_.begin() + last_start_up_to(block_starts_, positions.begin),
          blocks_.begin() + last_start_up_to(block_starts_, positions.end - 1) + 1};
}

SampleAddress SampleOrder::operator[](int64_t position) const {
  if (key_) {
    const int64_t window = window_at(position);
    const int64_t start = window_starts_[window];
    const Permutation shuffle(window_starts_[window + 1] - start, key_->with(static_cast<uint64_t>(window)));
    position = start + shuffle(position - start);
  }
  const int64_t visited = last_start_up_to(block_starts_, position);
  return {blocks_[visited], position - block_starts_[visited]};
}

}  // namespace convoy
