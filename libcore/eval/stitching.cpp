#include "eval/stitching.h"

#include <fcntl.h>
#include <unistd.h>

#include "comm/collectives.h"
#include "comm/together.h"

namespace convoy {
namespace {

constexpr int64_t kWaitingCoreBytes = int64_t{8} << 20;
constexpr int64_t kCopiedAtOnce = int64_t{1} << 20;

}  // namespace

void CoreQueue::add(const Batch& batch, int64_t index, const Patch& patch, ByteView values) {
  const int64_t position = batch.positions.begin + index;
  append_value(waiting_,
               CoreHead{samples_.first_window(position), position, batch.sources[index], patch, std::ssize(values)});
  append(waiting_, values);
}

bool CoreQueue::is_full() const { return std::ssize(waiting_) >= kWaitingCoreBytes; }

void CoreQueue::gather(Communicator& ranks, FunctionRef<void(const CoreHead&, ByteView)> take) {
  if (!ranks.is_root()) send_with_length(ranks, waiting_, 0);
  std::exception_ptr failure;
  for (int rank = 0; ranks.is_root() && rank < ranks.size(); ++rank) {
    if (rank > 0) append_received(ranks, waiting_, rank);
    // After a failure, the other ranks' messages must still be received.
    try {
      for (ByteView rest = waiting_; !rest.empty() && !failure;) {
        const auto head = load<CoreHead>(rest.data());
        take(head, rest.subspan(sizeof(CoreHead), head.value_bytes));
        rest = rest.subspan(sizeof(CoreHead) + head.value_bytes);
      }
    } catch (...) {
      failure = std::current_exception();
    }
    waiting_.clear();
  }
  waiting_.clear();
  share_failure(ranks, failure);
}

std::optional<Range> Stitcher::add(const CoreHead& head, ByteView values) {
  const Box whole = Box::of(head.patch.whole);
  const Box& core = head.patch.core;
  const int64_t pixel_bytes = std::ssize(values) / planes_ / core.pixels();
  const auto [entry, is_new] = open_.try_emplace(head.sample);
  OpenSample& sample = entry->second;
  if (is_new) {
    sample = {{used_bytes_, used_bytes_ + planes_ * whole.pixels() * pixel_bytes}, whole.pixels()};
    used_bytes_ = sample.place.end;
  }
  if (core == whole) write_at(sample.place.begin, values);
  for (int64_t plane = 0; core != whole && plane < planes_; ++plane) {
    for_each_row(core, core, whole, [&](int64_t from, int64_t to, int64_t count) {
      write_at(sample.place.begin + (plane * whole.pixels() + to) * pixel_bytes,
               values.subspan((plane * core.pixels() + from) * pixel_bytes, count * pixel_bytes));
    });
  }
  sample.missing_pixels -= core.pixels();
  if (sample.missing_pixels > 0) return std::nullopt;
  return open_.extract(entry).mapped().place;
}

void Stitcher::write_at(int64_t offset, ByteView bytes) {
  if (offset != file_offset_ && lseek(file_.descriptor(), offset, SEEK_SET) < 0)
    throw system_error("write", file_.name());
  file_.write(bytes);
  file_offset_ = offset + std::ssize(bytes);
}

void Stitcher::copy(Range place, FunctionRef<void(ByteView)> write) const {
  for (; !place.empty(); place.begin += kCopiedAtOnce)
    write(file_.read_at(place.begin, std::min(place.size(), kCopiedAtOnce)));
}

void Stitcher::release(Range place) {
  fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place.begin, place.size());
}

}  // namespace convoy
