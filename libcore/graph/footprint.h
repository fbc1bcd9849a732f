#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/sparse_prefix.h"

// The geometry of a SparsePrefix on images. A pixel is active (or "lit") if it differs from the image's background. An
// output pixel of a convolution or pool is active if its window spans an active input pixel.

namespace convoy {

/// The active pixels of one image, in row-major order.
struct PixelSet {
  struct Pixel {
    int32_t row;
    int32_t column;
  };
  std::vector<Pixel> pixels;

  int64_t size() const { return std::ssize(pixels); }

  /// Sets `pixels` to the pixels that contain any of `places`, which are a sample's Entries::places.
  void assign(std::span<const uint32_t> places, const Shape& image);
};

/// The result of sliding a window over a PixelSet; see Footprint::spread().
struct Spread {
  PixelSet padded;               ///< With a ring only: the ring's pixels and the input's, in padded coordinates.
  std::vector<int32_t> origins;  ///< For each pixel of `padded`, its index among the input's, or -1 in the ring.
  PixelSet output;               ///< The active output pixels.
  /// For each source pixel and each output row that it reaches, the index in `output` of the first pixel reached.
  std::vector<int32_t> firsts;
};

/// Maps active input pixels to active output pixels for one convolution or pool. Thread-safe.
class Footprint {
 public:
  /// Padding that counts as zeros differs from the background, so it forms a "ring" of active pixels around the image.
  /// A convolution needs no ring if `background_is_zero`.
  Footprint(const PrefixLayer& layer, bool background_is_zero);

  bool has_ring() const { return has_ring_; }
  int64_t taps() const { return window_.area(); }

  /// Finds the output pixels that `input` makes active, and overwrites `spread` with them.
  void spread(const PixelSet& input, Spread& spread) const;

  /// The source pixels, which the window slides over: `input`, together with the ring if there is one.
  const PixelSet& sources(const PixelSet& input, const Spread& spread) const {
    return has_ring_ ? spread.padded : input;
  }

  /// The number of the window's taps at `output` that fall on the image or on its ring.
  int64_t taps_inside(PixelSet::Pixel output) const {
    return int64_t{rows_.inside[output.row]} * columns_.inside[output.column];
  }

  /// Calls `visit(source, tap, output)` for each tap that falls on a source pixel in `range`. The arguments are indices
  /// into `sources`, the window (row-major) and `spread.output`.
  template <typename Visit>
  void for_each_tap(const PixelSet& sources, const Spread& spread, Range range, const Visit& visit) const {
    const int64_t width = window_.kernel[1];
    for (int64_t source = range.begin; source < range.end; ++source) {
      const Reach down = rows_.reaches[sources.pixels[source].row];
      const Reach across = columns_.reaches[sources.pixels[source].column];
      for (int64_t i = 0; i < down.count; ++i) {
        const int64_t row_tap = rows_.taps[down.offset - i * window_.stride[0]];
        if (row_tap < 0) continue;
        const int64_t first = spread.firsts[source * rows_.most + i];
        for (int64_t j = 0; j < across.count; ++j) {
          const int64_t column_tap = columns_.taps[across.offset - j * window_.stride[1]];
          if (column_tap >= 0) visit(source, row_tap * width + column_tap, first + j);
        }
      }
    }
  }

 private:
  /// Along one axis, the outputs whose windows span one input. The input lies `offset` pixels into the first window.
  struct Reach {
    int32_t first = 0;
    int32_t count = 0;
    int32_t offset = 0;
  };

  struct Axis {
    Axis(const Window& window, size_t axis, int64_t inputs, int64_t outputs);

    std::vector<Reach> reaches;   ///< One for each input position.
    std::vector<int32_t> taps;    ///< The tap at each offset into the window; -1 in the gaps of a dilated window.
    std::vector<int32_t> inside;  ///< For each output position, how many taps fall on the source.
    int64_t most = 0;             ///< The largest Reach::count.
  };

  void add_ring(const PixelSet& input, Spread& spread) const;
  void add_output_row(const PixelSet& sources, Range reaching, int32_t row, Spread& spread,
                      std::vector<uint64_t>& marks, std::vector<int32_t>& numbers) const;

  Shape input_;
  Window padded_window_;  // The layer's own window.
  bool has_ring_;
  Window window_;  // The window over the source pixels: unpadded if there is a ring.
  Axis rows_;
  Axis columns_;
};

}  // namespace convoy
