#pragma once

#include <vector>

#include "base/function_ref.h"
#include "comm/communicator.h"
#include "device/device.h"

namespace convoy {

/// The optimiser's arrays when each rank keeps only some slices of them. Rank 0 reads and writes them a slice at a
/// time, so that it needs no memory for the whole.
class DividedState {
 public:
  /// `slices` has each rank's ranges of the flat gradient. `arrays` are this rank's, with its slices one after another.
  DividedState(Communicator& ranks, const Device& device, const std::vector<std::vector<Range>>& slices,
               std::vector<float*> arrays);

  size_t arrays() const { return arrays_.size(); }

  /// Collective, and fails on all ranks together. Rank 0 runs `work`, which may call read() and write().
  void on_root(FunctionRef<void()> work);

  /// Calls `take` on consecutive pieces of an array's range.
  void read(size_t array, Range range, FunctionRef<void(std::span<const float>)> take);

  /// Calls `fill` on consecutive pieces of an array's range, with each one's offset in the range.
  void write(size_t array, Range range, FunctionRef<void(int64_t, std::span<float>)> fill);

 private:
  struct Slice {
    Range place;
    int rank;
    int64_t first;  // in that rank's arrays
  };

  /// What rank 0 asks of another rank. An empty range ends the work.
  struct Request {
    Range own;
    uint32_t array = 0;
    uint32_t is_write = 0;
  };

  void for_pieces(size_t array, Range range, FunctionRef<void(int, int64_t, Request)> visit);
  void serve();

  Communicator& ranks_;
  const Device& device_;
  std::vector<Slice> slices_;
  std::vector<float*> arrays_;
  std::vector<float> piece_;
};

}  // namespace convoy
