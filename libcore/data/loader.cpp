#include "data/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kRingBytes = int64_t{4} << 20;
constexpr int64_t kLongestRing = 128;
constexpr int64_t kMostEncoders = 32;
constexpr int64_t kMostSpentBytes = int64_t{64} << 20;

int64_t batch_bytes(const SampleEncoder& encoder, int64_t samples) {
  return samples *
         (4 * (encoder.input_values() + 2 * encoder.target_values()) + int64_t{sizeof(int64_t) + sizeof(std::string)});
}

int64_t ring_length(const SampleEncoder& encoder, int64_t largest_batch) {
  return std::clamp<int64_t>(kRingBytes / batch_bytes(encoder, largest_batch), 2, kLongestRing);
}

int encoder_count(const SampleEncoder& encoder, int64_t largest_batch) {
  return encoder.is_costly() ? static_cast<int>(std::min<int64_t>({usable_cores(), largest_batch, kMostEncoders})) : 1;
}

}  // namespace

Loader::Loader(const Dataset& data, SampleEncoder encoder, int64_t largest_batch)
    : data_(data),
      encoder_(std::move(encoder)),
      ring_(ring_length(encoder_, largest_batch)),
      encoders_(encoder_count(encoder_, largest_batch), /*spin=*/false) {
  for (Batch& batch : ring_) {
    batch.inputs.resize(largest_batch * encoder_.input_values());
    batch.targets.resize(largest_batch * encoder_.target_values());
    batch.plain_targets.resize(batch.targets.size());
    batch.sources.resize(largest_batch);
    batch.ids.resize(largest_batch);
  }
}

int64_t Loader::memory_bytes(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch) {
  int64_t block_bytes = 0;
  for (const BlockEntry& block : data.blocks()) block_bytes += block.body_bytes;
  return ring_length(encoder, largest_batch) * batch_bytes(encoder, largest_batch) +
         std::min(block_bytes, kWindowBytes);
}

void Loader::start(SampleOrder order, int64_t batches, Positions positions, RandomKey draws) {
  stop();
  draws_ = draws;
  produced_ = released_ = taken_ = 0;
  batches_ = batches;
  stopping_ = false;
  failure_ = nullptr;
  // A data set of one window stays in memory from pass to pass.
  if (order.window_count() > 1) window_blocks_.clear();
  thread_ = std::thread([this, order = std::move(order), batches, positions = std::move(positions)] {
    try {
      produce(order, batches, positions);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

void Loader::stop() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

const Batch& Loader::next() {
  std::unique_lock lock(mutex_);
  ensure(taken_ < batches_, "a pass has another batch");
  released_ = taken_;
  if (produced_ - released_ == std::ssize(ring_) / 2) changed_.notify_all();
  changed_.wait(lock, [&] { return produced_ > taken_ || failure_; });
  if (produced_ == taken_) std::rethrow_exception(failure_);
  return ring_[taken_++ % ring_.size()];
}

void Loader::produce(const SampleOrder& order, int64_t batches, const Positions& positions) {
  const int64_t length = std::ssize(ring_);
  for (int64_t number = 0; number < batches; ++number) {
    Batch& batch = ring_[number % length];
    batch.positions = positions(number);
    fill(batch, order);

    std::unique_lock lock(mutex_);
    ++produced_;
    changed_.notify_all();
    // Each waking takes a core from a worker, so a full ring is left to run half empty.
    if (produced_ - released_ == length && produced_ < batches) {
      changed_.wait(lock, [&] { return stopping_ || produced_ - released_ <= length / 2; });
    }
    if (stopping_) return;
  }
}

void Loader::fill(Batch& batch, const SampleOrder& order) {
  waiting_.clear();
  spent_blocks_.clear();
  batch.ledger = {};
  int64_t spent_bytes = 0;
  for (int64_t i = 0; i < batch.positions.size(); ++i) {
    const SampleAddress address = order[batch.positions.begin + i];
    if (address.window != window_ || spent_bytes > (encoders_.size() > 1 ? kMostSpentBytes : 0)) {
      encode_waiting(batch, i);
      spent_bytes = 0;
    }
    if (address.window != window_) window_blocks_.clear();
    window_ = address.window;
    auto block = window_blocks_.find(address.block);
    if (block == window_blocks_.end())
      block = window_blocks_.emplace(address.block, data_.read_block(address.block)).first;

    const Sample sample = block->second[address.index];
    batch.ledger.add(address);
    batch.sources[i] = sample.source;
    batch.ids[i] = sample.id;
    const int64_t target = i * encoder_.target_values();
    waiting_.push_back(sample);
    encoder_.encode_target(sample, batch.plain_targets.data() + target, batch.targets.data() + target);
    if (block->second.size() == 1 && order.window_count() > 1) {
      spent_blocks_.push_back(address.block);
      spent_bytes += std::ssize(sample.input);
    }
  }
  encode_waiting(batch, batch.positions.size());
}

void Loader::encode_waiting(Batch& batch, int64_t end) {
  const int64_t count = std::ssize(waiting_);
  const auto encode = [&](int64_t index) {
    const Sample& sample = waiting_[index];
    const int64_t place = end - count + index;
    try {
      encoder_.encode_input(sample, batch.inputs.data() + place * encoder_.input_values(),
                            draws_.with(batch.positions.begin + place));
    } catch (const Error& error) {
      const std::string id = sample.id.empty() ? data_.schema().row_name(sample.source) : in_quotes(sample.id);
      throw error.at(fmt::format("{}, sample {}", data_.name(), id));
    }
  };
  if (encoders_.size() > 1) {
    encoders_.for_each(count, encode);
  } else {
    for (int64_t index = 0; index < count; ++index) encode(index);
  }
  waiting_.clear();
  for (const int64_t block : spent_blocks_) window_blocks_.erase(block);
  spent_blocks_.clear();
}

}  // namespace convoy
