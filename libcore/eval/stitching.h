#pragma once

#include <map>
#include <optional>

#include "base/function_ref.h"
#include "base/io/output_file.h"
#include "comm/communicator.h"
#include "data/loading/batch.h"
#include "eval/stored_samples.h"

// Puts the answers for the windows of a sample together again. The windows may be on several ranks, and their cores
// hold each of the sample's pixels once.

namespace convoy {

/// Says where the values of a window's core belong.
struct CoreHead {
  int64_t sample;  ///< the position of the sample's first window
  int64_t position;
  int64_t source;
  Patch patch;
  int64_t value_bytes;
};

/// Calls `visit(pixel)` with the index in the window of each pixel of its core, in order.
template <typename Visit>
void for_each_core_pixel(const Patch& patch, const Visit& visit) {
  for_each_row(patch.core, patch.box, patch.core, [&](int64_t first, int64_t /*to*/, int64_t count) {
    for (int64_t pixel = first; pixel < first + count; ++pixel) visit(pixel);
  });
}

/// The core of a window's values as float32, one channel after another. In `values` the channel varies fastest.
template <typename Number>
Bytes core_planes(std::span<const Number> values, const Patch& patch) {
  const int64_t channels = std::ssize(values) / patch.box.pixels();
  Bytes planes(4 * channels * patch.core.pixels());
  std::byte* next = planes.data();
  for (int64_t channel = 0; channel < channels; ++channel) {
    for_each_core_pixel(patch, [&](int64_t pixel) {
      store(next, static_cast<float>(values[pixel * channels + channel]));
      next += 4;
    });
  }
  return planes;
}

/// Holds one rank's cores until they are sent to rank 0.
class CoreQueue {
 public:
  /// `data` is the view whose samples are windows, and must outlive the queue.
  explicit CoreQueue(const Dataset& data) : samples_(data) {}

  /// Adds the values of window `index` of `batch`.
  void add(const Batch& batch, int64_t index, const Patch& patch, ByteView values);
  bool is_full() const;

  /// Collective, and fails on all ranks together. Rank 0 calls `take` for the waiting cores of one rank after another,
  /// so its memory does not grow with the number of ranks.
  void gather(Communicator& ranks, FunctionRef<void(const CoreHead&, ByteView)> take);

 private:
  StoredSamples samples_;
  Bytes waiting_;
};

/// Stitches cores in a temporary file, so that no sample has to fit in memory. Only rank 0 has one.
class Stitcher {
 public:
  /// A sample, and each core of it, is `planes` arrays of pixels, one after another. The file is made in `folder`, or
  /// in TMPDIR if that is empty.
  Stitcher(const Path& folder, int64_t planes) : file_(File::temporary(folder)), planes_(planes) {}

  /// Returns the sample's bytes in the file, if this was the last of its cores.
  std::optional<Range> add(const CoreHead& head, ByteView values);

  void read(Range place, std::span<std::byte> values) const { file_.read_at(place.begin, values.first(place.size())); }

  /// Gives `write` the bytes of a sample, some at a time.
  void copy(Range place, FunctionRef<void(ByteView)> write) const;

  /// Gives the disk space of a sample back, where the file system can.
  void release(Range place);

 private:
  struct OpenSample {
    Range place;
    int64_t missing_pixels = 0;
  };

  void write_at(int64_t offset, ByteView bytes);

  File file_;
  int64_t planes_;
  int64_t used_bytes_ = 0;
  int64_t file_offset_ = 0;
  std::map<int64_t, OpenSample> open_;  // by CoreHead::sample
};

}  // namespace convoy
