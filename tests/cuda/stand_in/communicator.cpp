#include "stand_in/communicator.h"

#include <algorithm>
#include <cstring>

#include "stand_in/calls.h"
#include "stand_in/operand.h"
#include "stand_in/settings.h"

namespace stand_in {
namespace {

constexpr std::chrono::milliseconds kServerTick{5};

/// For how many ticks a peer waits before this rank's work is run unasked.
constexpr int kTicksOfGrace = 10;

struct NcclMessage {
  std::mutex mutex;
  std::string text;
};

size_t nccl_size(ncclDataType_t type) {
  switch (type) {
    case ncclInt8:
    case ncclUint8: return 1;
    case ncclFloat16:
    case ncclBfloat16: return 2;
    case ncclInt32:
    case ncclUint32:
    case ncclFloat32: return 4;
    case ncclInt64:
    case ncclUint64:
    case ncclFloat64: return 8;
    default: throw Refusal<ncclResult_t>{ncclInvalidArgument, "the stand-in lacks this data type"};
  }
}

template <typename T>
void add_as(void* sums, const void* terms, size_t count) {
  for (size_t i = 0; i < count; ++i) static_cast<T*>(sums)[i] += static_cast<const T*>(terms)[i];
}

/// Each partial sum is rounded to the type, as it is on its way round a ring.
void add_terms(void* sums, const void* terms, size_t count, ncclDataType_t type) {
  if (type == ncclFloat32) return add_as<float>(sums, terms, count);
  if (type == ncclFloat64) return add_as<double>(sums, terms, count);
  if (nccl_size(type) == 1) return add_as<uint8_t>(sums, terms, count);
  if (nccl_size(type) == 4) return add_as<uint32_t>(sums, terms, count);
  if (nccl_size(type) == 8) return add_as<uint64_t>(sums, terms, count);
  const Number half = type == ncclFloat16 ? Number::kF16 : Number::kBf16;
  for (int64_t i = 0; i < static_cast<int64_t>(count); ++i)
    store(half, sums, i, load(half, sums, i) + load(half, terms, i));
}

}  // namespace

void set_nccl_message(const std::string& message) {
  const std::lock_guard lock(immortal<NcclMessage>().mutex);
  immortal<NcclMessage>().text = message;
}

std::string nccl_message() {
  const std::lock_guard lock(immortal<NcclMessage>().mutex);
  return immortal<NcclMessage>().text;
}

Communicator::Communicator(const ncclUniqueId& id, int ranks, int rank, int device)
    : device_(device),
      exchange_(id, ranks, rank, settings().visible_devices[device]),
      server_([this] { serve_peers(); }) {}

void Communicator::enqueue_sum(const void* from, void* to, const Collective& collective, cudaStream_t stream) {
  require(!finalized_, ncclInvalidUsage, "the communicator was finalized");
  if (error_ != ncclSuccess) throw Refusal<ncclResult_t>{error_, nccl_message()};
  const size_t size = nccl_size(collective.type);
  const std::shared_ptr<Stream> queue = find_stream_on(device_, stream);
  if (collective.count == 0) return;
  const size_t bytes = std::min(collective.count, SIZE_MAX / size) * size;
  const Allocations uses{locate_on_device(from, bytes, device_, "the send buffer"),
                         locate_on_device(to, bytes, device_, "the receive buffer")};
  if (from != to && overlap(from, bytes, to, bytes)) throw Misuse{"the buffers overlap, but are not the same"};
  if ((reinterpret_cast<uintptr_t>(from) | reinterpret_cast<uintptr_t>(to)) % size != 0) {
    throw Misuse{"a buffer is not aligned to its type"};
  }
  const auto run = [from, to, collective, self = shared_from_this(), token = queue->capture ? graph_token_ : nullptr] {
    return self->continue_sum(static_cast<const std::byte*>(from), static_cast<std::byte*>(to), collective);
  };
  enqueue_kernel(*queue, {"ncclAllReduce", run, uses, last_});
}

/// After an error the collective never ends, until the communicator is aborted.
bool Communicator::continue_sum(const std::byte* from, std::byte* to, const Collective& collective) {
  const size_t size = nccl_size(collective.type);
  if (aborted_) {
    std::memset(to, kGarbage, collective.count * size);
    return true;
  }
  if (error_ != ncclSuccess) return false;
  if (summed_ == 0 && !posted_ && ++begun_ == settings().nccl_error_at) {
    return fail(ncclSystemError, "the failure that CONVOY_STAND_IN_NCCL_ERROR_AT asks for");
  }
  while (summed_ < collective.count) {
    const size_t count = std::min(collective.count - summed_, kPieceBytes / size);
    if (!posted_) exchange_.post(collective, {from + summed_ * size, count * size});
    posted_ = true;
    if (!exchange_.round_is_complete()) {
      const int lost = exchange_.lost_before(exchange_.rounds());
      return lost >= 0 && fail(ncclRemoteError, fmt::format("rank {} has exited, or closed its communicator", lost));
    }
    for (int rank = 0; rank < exchange_.ranks(); ++rank) {
      const Collective& theirs = exchange_.piece_of(rank).collective;
      if (theirs == collective) continue;
      const std::string what =
          fmt::format("this rank sums {} values of type {}, but rank {} sums {} of type {}", collective.count,
                      int{collective.type}, rank, theirs.count, int{theirs.type});
      report_misuse("ncclAllReduce", what);
      return fail(ncclInvalidUsage, what);
    }
    add_pieces(to + summed_ * size, count, collective.type);
    summed_ += count;
    posted_ = false;
  }
  summed_ = 0;
  tally("sums_run");
  return true;
}

void Communicator::add_pieces(std::byte* to, size_t count, ncclDataType_t type) const {
  std::memcpy(to, exchange_.piece_of(0).data, count * nccl_size(type));
  for (int rank = 1; rank < exchange_.ranks(); ++rank) add_terms(to, exchange_.piece_of(rank).data, count, type);
}

bool Communicator::fail(ncclResult_t error, const std::string& why) {
  set_nccl_message(why);
  error_ = error;
  return false;
}

/// A real device works while its host is elsewhere, as in an MPI call. So a peer that has waited for a while gets the
/// collectives that were submitted here, and a lost peer is noticed, even if this host never synchronises.
void Communicator::serve_peers() {
  int ticks = 0;
  for (uint64_t rounds = 0; !closed_; std::this_thread::sleep_for(kServerTick)) {
    const bool wanted = exchange_.is_awaited() || exchange_.lost_before(exchange_.rounds() + 1) >= 0;
    ticks = wanted && exchange_.rounds() == rounds ? ticks + 1 : 0;
    rounds = exchange_.rounds();
    if (ticks < kTicksOfGrace || error_ != ncclSuccess) continue;
    const std::lock_guard lock(device_mutex());
    const Nodes pending = pending_on(device_);
    const auto oldest = std::find_if(pending.begin(), pending.end(),
                                     [&](const NodePtr& node) { return node->work && node->work->sequence == last_; });
    if (oldest == pending.end() || exchange_.rounds() != rounds) continue;
    advance({*oldest});
    rounds = exchange_.rounds();  // No new grace while the peer goes on waiting.
  }
}

void Communicator::finalize() {
  finalized_ = true;
  host_wait({*last_});
}

void Communicator::close() {
  closed_ = true;
  server_.join();
  exchange_.leave();
}

}  // namespace stand_in
