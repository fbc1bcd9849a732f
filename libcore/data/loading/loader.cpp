#include "data/loading/loader.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/affinity.h"
#include "base/os/machine.h"

namespace convoy {
namespace {

constexpr int64_t kRingBytes = int64_t{4} << 20;
constexpr int64_t kLongestRing = 128;
constexpr int64_t kMostEncoders = 64;

int64_t ring_length(const SampleEncoder& encoder, int64_t largest_batch, bool runs_ahead) {
  if (runs_ahead && encoder.gives_entries()) return 2;  // the size of a sparse batch is not known in advance
  return runs_ahead ? std::clamp<int64_t>(kRingBytes / encoder.batch_bytes(largest_batch), 2, kLongestRing) : 1;
}

/// Cheap samples take no longer to make than to fetch from another core's cache.
bool pays_to_run_ahead(const SampleEncoder& encoder, const std::optional<ThreadPoolRef>& workers) {
  return !workers || (encoder.is_costly() && 2 * workers->spare_cores >= workers->size);
}

int encoder_count(const SampleEncoder& encoder, int64_t largest_batch) {
  return encoder.is_costly() ? static_cast<int>(std::min<int64_t>({usable_cores(), largest_batch, kMostEncoders})) : 1;
}

ThreadPoolRef pool_ref_of(ThreadPool& thread_pool) {
  return {.size = thread_pool.size(), .run = [&thread_pool](FunctionRef<void(int)> task) { thread_pool.run(task); }};
}

}  // namespace

Loader::Loader(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch,
               const std::optional<ThreadPoolRef>& workers)
    : runs_ahead_(pays_to_run_ahead(encoder, workers)),
      encoders_(runs_ahead_ ? encoder_count(encoder, largest_batch) : 1, /*spin=*/false),
      filler_(data, encoder, runs_ahead_ ? pool_ref_of(encoders_) : workers.value()),
      ring_(ring_length(encoder, largest_batch, runs_ahead_)) {
  for (Batch& batch : ring_) batch = encoder.make_batch(largest_batch);
}

int64_t Loader::memory_bytes(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch, bool has_workers,
                             int64_t slots) {
  const bool may_run_ahead = !has_workers || encoder.is_costly();
  return ring_length(encoder, largest_batch, may_run_ahead) * encoder.batch_bytes(largest_batch) +
         BlockCache::memory_bytes(data, std::min(slots, kMostStreams));
}

void Loader::start(SampleOrder order, int64_t batches, Positions positions, RandomKey draws) {
  stop();
  filler_.start_pass(std::move(order), draws);
  positions_ = std::move(positions);
  produced_ = released_ = taken_ = 0;
  batches_ = batches;
  stopping_ = false;
  failure_ = nullptr;
  if (!runs_ahead_) return;
  thread_ = std::thread([this] {
    try {
      unpin_thread();
      produce();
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
  ensure(taken_ < batches_, "a pass has another batch");
  if (!runs_ahead_) {
    fill(taken_);
    ++taken_;
    return ring_[0];
  }
  std::unique_lock lock(mutex_);
  released_ = taken_;
  if (produced_ - released_ == std::ssize(ring_) / 2) changed_.notify_all();
  changed_.wait(lock, [&] { return produced_ > taken_ || failure_; });
  if (produced_ == taken_) std::rethrow_exception(failure_);
  return ring_[taken_++ % ring_.size()];
}

void Loader::produce() {
  const int64_t length = std::ssize(ring_);
  for (int64_t number = 0; number < batches_; ++number) {
    fill(number);

    std::unique_lock lock(mutex_);
    ++produced_;
    changed_.notify_all();
    // Each wake-up may take a core from a worker, so once the ring is full, sleep until it is half empty.
    if (produced_ - released_ == length && produced_ < batches_) {
      changed_.wait(lock, [&] { return stopping_ || produced_ - released_ <= length / 2; });
    }
    if (stopping_) return;
  }
}

void Loader::fill(int64_t number) {
  Batch& batch = ring_[number % ring_.size()];
  batch.positions = positions_(number);
  // Workers must not wait for the disk, so the system reads their next batch during the step.
  filler_.fill(batch, !runs_ahead_ && number + 1 < batches_ ? positions_(number + 1) : Range{});
}

}  // namespace convoy
