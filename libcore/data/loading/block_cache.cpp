#include "data/loading/block_cache.h"

#include <algorithm>
#include <utility>

namespace convoy {
namespace {

// Reading a larger sample again in every epoch costs little beside the network that takes it.
constexpr int64_t kLargestKeptSampleBytes = int64_t{128} << 10;

bool is_worth_keeping(const BlockEntry& block, bool is_whole_set) {
  return block.samples > 1 || (is_whole_set && block.body_bytes <= kLargestKeptSampleBytes);
}

}  // namespace

BlockCache::BlockCache(const Dataset& data) : data_(data), by_number_(data.blocks().size()) {}

int64_t BlockCache::memory_bytes(const Dataset& data, int64_t streams) {
  const bool is_whole_set = body_bytes_of(data.blocks()) <= kWindowBytes;
  int64_t kept = 0;
  int64_t largest = 0;
  for (const BlockEntry& block : data.blocks()) {
    if (!is_worth_keeping(block, is_whole_set)) continue;
    kept += block.body_bytes;
    largest = std::max(largest, block.body_bytes);
  }
  // Each stream's window may exceed its part of kWindowBytes by a block.
  return std::min(kept, kWindowBytes + streams * largest);
}

void BlockCache::restart(const SampleOrder& order) {
  if (!is_whole_set_ || order.window_count() > 1) advance_to(INT64_MAX);
  order_ = &order;
  is_whole_set_ = order.window_count() == 1;
  has_entered_.assign(order.window_count(), false);
}

void BlockCache::advance_to(int64_t position) {
  while (!by_last_use_.empty() && by_last_use_.begin()->first < position) {
    by_number_[by_last_use_.begin()->second.number] = nullptr;
    by_last_use_.erase(by_last_use_.begin());
  }
}

const Block& BlockCache::read(int64_t block, int64_t position, std::optional<Block>& passing) {
  if (const Block* kept = by_number_[block].load(std::memory_order_acquire)) return *kept;
  if (is_worth_keeping(data_.blocks()[block], is_whole_set_)) return read_and_keep(block, position);
  passing.reset();
  return passing.emplace(data_.read_block(block));
}

const Block& BlockCache::read_and_keep(int64_t block, int64_t position) {
  const std::scoped_lock reading(reading_[block % std::ssize(reading_)]);
  if (const Block* kept = by_number_[block].load(std::memory_order_acquire)) return *kept;
  Kept fresh{block, data_.read_block(block)};
  const int64_t window = order_->window_at(position);

  std::unique_lock lock(mutex_);
  const Block& kept = by_last_use_.emplace(order_->last_use(block), std::move(fresh))->second.block;
  const bool enters_window = !has_entered_[window];
  has_entered_[window] = true;
  lock.unlock();

  by_number_[block].store(&kept, std::memory_order_release);
  if (!enters_window) return kept;
  for (const int64_t next : order_->blocks_after(window)) {
    if (is_worth_keeping(data_.blocks()[next], is_whole_set_)) expect(next);
  }
  return kept;
}

void BlockCache::expect(int64_t block) const {
  if (by_number_[block].load(std::memory_order_relaxed) == nullptr) data_.prefetch_block(block);
}

int64_t BlockCache::kept_bytes() const {
  int64_t bytes = 0;
  for (const auto& [last_use, kept] : by_last_use_) bytes += data_.blocks()[kept.number].body_bytes;
  return bytes;
}

}  // namespace convoy
