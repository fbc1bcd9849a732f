#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace convoy {

/// How a rank waits for the other ranks of its host.
struct Waiting {
  bool may_poll = false;                    ///< allows spinning; set it only if every rank has a core
  std::function<void()> meanwhile = [] {};  ///< called every few milliseconds of a long wait
};

/// A barrier in memory that the ranks share, as processes or as threads. All ranks see after the barrier what any rank
/// wrote before it.
class HostBarrier {
 public:
  static size_t bytes_for(int size);

  /// `memory` must begin on a cache line, and be all zeros before any rank waits.
  HostBarrier(std::byte* memory, int rank, int size, Waiting waiting);

  void wait();

 private:
  struct Bell;
  struct Arrivals;

  bool all_have_come();

  bool give_way();
  void sleep();

  Bell* bell_;
  std::span<Arrivals> arrivals_;  // by rank
  int rank_;
  Waiting waiting_;
  uint64_t round_ = 0;
  size_t seen_ = 0;  // the ranks below this number have reached the current wait
};

}  // namespace convoy
