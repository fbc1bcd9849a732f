#pragma once

#include <cmath>

#include "device/cuda/indexing.h"
#include "device/cuda/launch.h"
#include "device/cuda/packs.h"

// Per-channel maps and reductions. Each sample is seen as a table whose rows are pixels and whose columns are packs of
// channels (see Pack). A thread keeps to one column, so its channels' factors and sums stay in registers. To fill the
// GPU, several threads share a column. Each takes every nth row, a "strand", so that neighbouring threads read
// neighbouring memory however short a row is.

namespace convoy::cuda {

/// Calls `use(k, load(k))` for each k in [0, count), in order. Keeps four loads in flight, which the compiler cannot
/// arrange by itself if `use` stores anything.
template <typename Load, typename Use>
CONVOY_KERNEL void load_ahead(Index count, Load load, Use use) {
  Index k = 0;
  for (; k + 4 <= count; k += 4) {
    const decltype(load(k)) loaded[] = {load(k), load(k + 1), load(k + 2), load(k + 3)};
    for (Index j = 0; j < 4; ++j) use(k + j, loaded[j]);
  }
  for (; k < count; ++k) use(k, load(k));
}

/// The packs that a thread loads from the same offset of two tensors.
template <typename P>
struct PackPair {
  P first;
  P second;
};

struct Column {
  Index sample;
  Index pack;
};

/// A thread's share of a column.
struct Strand : Column {
  Index first;  ///< The index of the strand's first pack in the whole batch.
  Index step;
  Index length;

  CONVOY_ANYWHERE Index place(Index k) const { return first + k * step; }
};

/// Divides the columns of a batch into strands, one for each thread.
class Columns {
 public:
  /// For element-wise work: strands long enough to repay loading their factors. `samples` is the largest sample count.
  static Columns to_map(int64_t samples, int64_t rows, int64_t packs) {
    return {rows, packs, std::clamp<int64_t>(samples * rows * packs / kEnoughThreads, 4, 16)};
  }

  /// For reductions. Strands are long enough to repay their partial sums, yet short enough to be summed in a float.
  /// Their number is kept near their length or below, since one thread merges a column's partial sums.
  static Columns to_sum(int64_t samples, int64_t rows, int64_t packs) {
    if (rows <= 64) return {rows, packs, rows};  // a second launch would take longer
    const auto balanced = static_cast<int64_t>(std::sqrt(rows));
    return {rows, packs, std::clamp<int64_t>(std::max(balanced, samples * rows * packs / kEnoughThreads), 32, 256)};
  }

  CONVOY_ANYWHERE Index rows() const { return rows_; }
  CONVOY_ANYWHERE Index packs() const { return packs_.value(); }
  CONVOY_ANYWHERE Index strands() const { return strands_.value(); }
  int64_t threads(int64_t samples) const { return samples * strands() * packs(); }

  /// The same division into strands, for a table with fewer rows.
  Columns cut_to(int64_t rows) const {
    Columns cut = *this;
    cut.rows_ = narrow_count(rows);
    cut.strands_ = Divisor(std::clamp<int64_t>(rows, 1, strands()));
    return cut;
  }

  CONVOY_ANYWHERE Column column(Index i) const { return {i / packs_, i % packs_}; }
  CONVOY_ANYWHERE Index length(Index strand) const { return (rows_ - 1 - strand) / strands_ + 1; }

  CONVOY_ANYWHERE Strand strand(Index thread) const {
    const Index sample = thread / packs_ / strands_;
    const Index number = thread / packs_ % strands_;
    const Index pack = thread % packs_;
    return {{sample, pack}, (sample * rows_ + number) * packs() + pack, strands() * packs(), length(number)};
  }

  /// The scratch that reduce_columns() needs for `sums` floats a channel.
  int64_t partial_bytes(int64_t samples, int64_t pack_size, int64_t sums) const {
    return strands() == 1 ? 0 : threads(samples) * pack_size * sums * int64_t{sizeof(float)};
  }

 private:
  // With four loads each, this many threads keep a few megabytes in flight, which saturates the fastest GPU memory.
  static constexpr int64_t kEnoughThreads = int64_t{1} << 17;

  Columns(int64_t rows, int64_t packs, int64_t length)
      : rows_(narrow_count(rows)), packs_(packs), strands_(ceil_div(rows, length)) {}

  Index rows_;
  Divisor packs_;
  Divisor strands_;
};

/// A compensated sum of floats, which also adds up its rounding errors.
class CompensatedSum {
 public:
  CONVOY_ANYWHERE void add(float term) {
    const float sum = sum_ + term;
    const float taken = sum - sum_;
    error_ += (sum_ - (sum - taken)) + (term - taken);
    sum_ = sum;
  }

  /// Ignores the error term of an infinite sum, which is NaN.
  CONVOY_ANYWHERE float value() const { return fabsf(sum_) < INFINITY ? sum_ + error_ : sum_; }

 private:
  float sum_ = 0;
  float error_ = 0;
};

/// `Count` numbers for each channel of a pack.
template <typename P, Index Count>
struct Totals {
  Floats<P> of[Count];
};

/// The Merger for reduce_columns() when the strands' totals are plain sums.
template <typename P, Index Count>
class SumMerger {
 public:
  using Partial = Totals<P, Count>;

  CONVOY_ANYWHERE void add(const Partial& partial, Index /*length*/) {
    for (Index i = 0; i < Count * P::kSize; ++i) sums_[i].add(partial.of[i / P::kSize][i % P::kSize]);
  }

  CONVOY_ANYWHERE Partial result() const {
    Partial merged;
    for (Index i = 0; i < Count * P::kSize; ++i) merged.of[i / P::kSize][i % P::kSize] = sums_[i].value();
    return merged;
  }

 private:
  CompensatedSum sums_[Count * P::kSize];
};

/// Queues `measure(strand, totals)` for each strand, with `totals` starting at zero. A Merger combines the totals of
/// each column's strands, and `finish(column, totals)` gets the result. With one strand per column, this is one launch.
template <typename Merger, typename Measure, typename Finish>
void reduce_columns(cudaStream_t stream, Columns columns, int64_t samples, std::byte* scratch, Measure measure,
                    Finish finish) {
  using Partial = typename Merger::Partial;
  auto* partials = columns.strands() == 1 ? nullptr : reinterpret_cast<Partial*>(scratch);
  launch_each(stream, columns.threads(samples), [=] CONVOY_KERNEL(Index thread) {
    const Strand strand = columns.strand(thread);
    Partial totals{};
    measure(strand, totals);
    if (partials == nullptr) return finish(strand, totals);
    partials[thread] = totals;
  });
  if (partials == nullptr) return;
  launch_each(stream, samples * columns.packs(), [=] CONVOY_KERNEL(Index i) {
    const Column column = columns.column(i);
    const Partial* own = partials + column.sample * columns.strands() * columns.packs() + column.pack;
    Merger merger;
    load_ahead(
        columns.strands(), [&](Index k) { return own[k * columns.packs()]; },
        [&](Index k, const Partial& partial) { merger.add(partial, columns.length(k)); });
    finish(column, merger.result());
  });
}

}  // namespace convoy::cuda
