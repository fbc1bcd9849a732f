#include "data/loading/batch_filler.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

BatchFiller::BatchFiller(const Dataset& data, SampleEncoder encoder, ThreadPoolRef pool_ref)
    : data_(data),
      encoder_(std::move(encoder)),
      pool_ref_(std::move(pool_ref)),
      cache_(data),
      has_lone_samples_(std::ranges::count(data.blocks(), 1, &BlockEntry::samples) > 0),
      order_(std::vector<BlockEntry>()),
      counts_(pool_ref_.size) {}

void BatchFiller::start_pass(SampleOrder order, RandomKey draws) {
  order_ = std::move(order);
  draws_ = draws;
  cache_.restart(order_);
}

void BatchFiller::fill(Batch& batch, Range upcoming) {
  batch.checksum = {};
  for (Range left = batch.positions; !left.empty();) {
    const int64_t end = std::min(left.end, order_.stretch_end(left.begin));
    cache_.advance_to(left.begin);
    fill_stretch(batch, {left.begin, end}, end == left.end && has_lone_samples_ ? upcoming : Range{});
    left.begin = end;
  }
}

void BatchFiller::fill_stretch(Batch& batch, Range positions, Range upcoming) {
  std::atomic<int64_t> next = positions.begin;
  pool_ref_.run([&](int member) {
    SampleCount& count = counts_[member] = {};
    if (encoder_.is_costly()) {
      // Images differ in cost, so each goes to whichever thread is free.
      for (int64_t position = next++; position < positions.end && !count.failure; position = next++)
        fill_samples(batch, {position, position + 1}, count);
    } else {
      fill_samples(batch, positions.part(member, pool_ref_.size), count);
    }
    const Range own = upcoming.part(member, pool_ref_.size);
    for (int64_t position = own.begin; position < own.end; ++position) cache_.expect(order_[position].block);
  });
  const SampleCount* failed = nullptr;
  for (const SampleCount& count : counts_) {
    batch.checksum += count.checksum;
    if (count.failure && (failed == nullptr || count.failed_position < failed->failed_position)) failed = &count;
  }
  if (failed != nullptr) std::rethrow_exception(failed->failure);
}

void BatchFiller::fill_samples(Batch& batch, Range positions, SampleCount& count) {
  std::optional<Block> passing;
  int64_t position = positions.begin;
  try {
    for (; position < positions.end; ++position) {
      const SampleAddress address = order_[position];
      const auto [sample, patch] = data_.locate(address.block, address.index);
      encode(cache_.read(address.block, position, passing)[sample], patch, position, batch);
      count.checksum.add(address);
    }
  } catch (...) {
    count.failure = std::current_exception();
    count.failed_position = position;
  }
}

void BatchFiller::encode(const Sample& sample, int64_t patch, int64_t position, Batch& batch) const {
  const int64_t place = position - batch.positions.begin;
  batch.sources[place] = sample.source;
  batch.ids[place] = sample.id;
  try {
    encoder_.encode(sample, patch, draws_.with(position), batch, place);
  } catch (const Error& error) {
    const std::string id = sample.id.empty() ? data_.schema().row_name(sample.source) : in_quotes(sample.id);
    throw error.at(fmt::format("{}, sample {}", data_.name(), id));
  }
  if (!encoder_.gives_entries()) return;
  // Release spare capacity. Otherwise every slot of the batch would grow to the size of the densest image.
  constexpr size_t kSpareEntries = size_t{1} << 16;
  Entries& entries = batch.entries[place];
  if (entries.places.capacity() > 4 * entries.places.size() + kSpareEntries) entries = Entries(entries);
}

}  // namespace convoy
