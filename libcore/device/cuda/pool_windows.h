#pragma once

#include "device/cuda/indexing.h"
#include "device/cuda/launch.h"
#include "device/kernel.h"

// The geometry of a pool's windows, in 32 bits and without division instructions.

namespace convoy::cuda {

struct Span {
  int begin;
  int end;
};

/// How a window slides along one axis. A "place" is an output position, and a "position" an input position.
class PoolAxis {
 public:
  PoolAxis(const Window& window, size_t axis, int64_t size, int64_t places, bool counts_padding)
      : size_(narrow_count(size)),
        places_(narrow_count(places)),
        padding_(narrow_count(window.padding[axis])),
        reach_(narrow_count(window.reach(axis))),
        counted_{counts_padding ? -padding_ : 0,
                 static_cast<int>(narrow_count(size + (counts_padding ? window.padding_after()[axis] : 0)))},
        stride_(window.stride[axis]),
        dilation_(window.dilation[axis]) {
    narrow_count(size + padding_ + reach_ + dilation());  // Checks the range of every position that is computed below.
  }

  CONVOY_ANYWHERE int size() const { return size_; }
  CONVOY_ANYWHERE int places() const { return places_; }
  CONVOY_ANYWHERE int dilation() const { return static_cast<int>(dilation_.value()); }

  /// The input's positions under the window at `place`: the first, and every dilation()th after it.
  CONVOY_ANYWHERE Span taps(int place) const { return taps_within(place, {0, size_}); }

  /// What an average is divided by.
  CONVOY_ANYWHERE float counted_taps(int place) const {
    const Span span = taps_within(place, counted_);
    return static_cast<float>((span.end - span.begin - 1) / dilation_ + 1);
  }

  /// The places at which the window spans `position`. With dilation, the position may still fall between the taps.
  CONVOY_ANYWHERE Span places_over(int position) const {
    const int padded = position + padding_;
    const int end = static_cast<int>(padded / stride_) + 1;
    return {padded < reach_ ? 0 : static_cast<int>((padded - reach_) / stride_) + 1, end < places_ ? end : places_};
  }

  CONVOY_ANYWHERE bool has_tap(int place, int position) const { return (position - start(place)) % dilation_ == 0; }

 private:
  CONVOY_ANYWHERE int start(int place) const { return place * static_cast<int>(stride_.value()) - padding_; }

  CONVOY_ANYWHERE Span taps_within(int place, Span bounds) const {
    const int first = start(place);
    const int skipped = first < bounds.begin ? static_cast<int>((bounds.begin - first - 1) / dilation_) + 1 : 0;
    return {first + skipped * dilation(), first + reach_ < bounds.end ? first + reach_ : bounds.end};
  }

  int size_;
  int places_;
  int padding_;
  int reach_;
  Span counted_;
  Divisor stride_;
  Divisor dilation_;
};

/// One pack of one pixel in a batch.
struct Spot {
  Index sample;
  int row;
  int column;
  Index pack;
};

/// A pool's geometry, with one thread for each pack of the tensor that the pass writes.
struct Pool {
  PoolAxis down;
  PoolAxis across;
  Divisor packs;
  Divisor written_width;
  Divisor written_height;

  int64_t threads(int64_t samples) const {
    return samples * written_height.value() * written_width.value() * packs.value();
  }

  CONVOY_ANYWHERE Spot spot(Index thread) const {
    const Index pixel = thread / packs;
    const Index row = pixel / written_width;
    return {row / written_height, static_cast<int>(row % written_height), static_cast<int>(pixel % written_width),
            thread % packs};
  }

  /// Calls `visit(pixel in the sample, pack in the batch)` for the inputs under an output's window, row by row.
  template <typename Visit>
  CONVOY_KERNEL void for_each_input(const Spot& output, Visit visit) const {
    const Span rows = down.taps(output.row);
    const Span columns = across.taps(output.column);
    const Index first_pixel = output.sample * down.size() * across.size();
    for (int row = rows.begin; row < rows.end; row += down.dilation()) {
      for (int column = columns.begin; column < columns.end; column += across.dilation()) {
        const int pixel = row * across.size() + column;
        visit(pixel, (first_pixel + pixel) * packs.value() + output.pack);
      }
    }
  }

  /// Calls `visit(row, column, pack in the batch)` for the outputs whose windows reach over an input.
  template <typename Visit>
  CONVOY_KERNEL void for_each_output(const Spot& input, Visit visit) const {
    const Span rows = down.places_over(input.row);
    const Span columns = across.places_over(input.column);
    for (int row = rows.begin; row < rows.end; ++row) {
      const Index first_pixel = (input.sample * down.places() + row) * across.places();
      CONVOY_SHORT_LOOP
      for (int column = columns.begin; column < columns.end; ++column)
        visit(row, column, (first_pixel + column) * packs.value() + input.pack);
    }
  }

  CONVOY_ANYWHERE float tap_share(int row, int column) const {
    return 1 / (down.counted_taps(row) * across.counted_taps(column));
  }
};

inline Pool pool_of(const Window& window, bool counts_padding, const KernelSpec& spec, int64_t pack_size) {
  const Shape output = spec.output();
  const Shape& written = spec.pass == Pass::BackwardData ? spec.input : output;
  return {PoolAxis(window, 0, spec.input[1], output[1], counts_padding),
          PoolAxis(window, 1, spec.input[2], output[2], counts_padding), Divisor(output[0] / pack_size),
          Divisor(written[2]), Divisor(written[1])};
}

}  // namespace convoy::cuda
