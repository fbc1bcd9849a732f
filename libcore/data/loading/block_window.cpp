#include "data/loading/block_window.h"

#include <algorithm>

namespace convoy {
namespace {

// Reading a larger sample again in every epoch costs little beside the network that takes it.
constexpr int64_t kLargestKeptSampleBytes = int64_t{128} << 10;

bool is_worth_keeping(const BlockEntry& block, bool is_whole_set) {
  return block.samples > 1 || (is_whole_set && block.body_bytes <= kLargestKeptSampleBytes);
}

}  // namespace

int64_t BlockWindow::memory_bytes(const Dataset& data) {
  int64_t all = 0;
  for (const BlockEntry& block : data.blocks()) all += block.body_bytes;
  int64_t kept = 0;
  for (const BlockEntry& block : data.blocks())
    kept += is_worth_keeping(block, all <= kWindowBytes) ? block.body_bytes : 0;
  return std::min(kept, kWindowBytes);
}

void BlockWindow::restart(const SampleOrder& order) {
  if (!is_whole_set_ || order.window_count() > 1) window_.reset();
  is_whole_set_ = order.window_count() == 1;
}

void BlockWindow::move_to(const SampleOrder& order, int64_t window) {
  if (window_ == window) return;
  kept_.clear();
  for (const int64_t block : order.blocks_of(window)) {
    if (is_worth_keeping(data_.blocks()[block], is_whole_set_)) kept_.try_emplace(block);
  }
  window_ = window;
  if (window + 1 == order.window_count()) return;
  for (const int64_t block : order.blocks_of(window + 1)) {
    if (is_worth_keeping(data_.blocks()[block], is_whole_set_)) data_.prefetch_block(block);
  }
}

const Block& BlockWindow::read(int64_t block, std::optional<Block>& passing) {
  const auto found = kept_.find(block);
  if (found == kept_.end()) {
    passing.reset();
    return passing.emplace(data_.read_block(block));
  }
  Slot& slot = found->second;
  if (!slot.is_read.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(slot.mutex);
    if (!slot.block) slot.block = data_.read_block(block);
    slot.is_read.store(true, std::memory_order_release);
  }
  return slot.block.value();
}

void BlockWindow::expect(int64_t block) const {
  if (!is_worth_keeping(data_.blocks()[block], is_whole_set_)) data_.prefetch_block(block);
}

}  // namespace convoy
