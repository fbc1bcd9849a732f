#pragma once

// The memory through which the ranks of one communicator pass data. It is a file with no name, which the process that
// made the unique id holds open and the others reach through /proc, so nothing is left however they end.

#include <nccl.h>

#include <atomic>
#include <cstdint>
#include <span>

namespace stand_in {

inline constexpr size_t kPieceBytes = size_t{1} << 18;

/// What a rank takes the current collective to be.
struct Collective {
  size_t count;
  ncclDataType_t type;
  bool operator==(const Collective&) const = default;
};

struct Piece {
  Collective collective;
  alignas(64) std::byte data[kPieceBytes];
};

ncclUniqueId new_exchange();

/// In each round every rank posts one piece, and then reads them all.
class Exchange {
 public:
  /// Waits for all ranks. Throws Refusal<ncclResult_t> if they disagree or share a device.
  Exchange(const ncclUniqueId& id, int ranks, int rank, int physical_device);
  ~Exchange();
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  int ranks() const { return ranks_; }

  /// Begins the next round. The last one must be complete.
  void post(const Collective& collective, std::span<const std::byte> data);
  bool round_is_complete() const;
  const Piece& piece_of(int rank) const;

  /// The rounds that this rank has begun, and whether another has begun more.
  uint64_t rounds() const;
  bool is_awaited() const;

  /// A rank that has died or left before it began that round, or -1.
  int lost_before(uint64_t round) const;
  void leave() const;

 private:
  struct Shared;
  friend ncclUniqueId new_exchange();

  void join(uint64_t nonce, int physical_device);
  bool is_present(int rank) const;
  void close_file();

  int ranks_;
  int rank_;
  int file_ = -1;
  Shared* shared_ = nullptr;
};

}  // namespace stand_in
