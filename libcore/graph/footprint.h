#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/sparse_prefix.h"

// Which pixels of an image differ from its background, and which outputs of a window they reach.

namespace convoy {

/// Row by row, and from left to right.
struct PixelSet {
  struct Pixel {
    int32_t row;
    int32_t column;
  };
  std::vector<Pixel> pixels;

  int64_t size() const { return std::ssize(pixels); }

  /// Those that have any of these places of Entries.
  void assign(std::span<const uint32_t> places, const Shape& image);
};

/// What a window makes of a PixelSet.
struct Spread {
  PixelSet padded;               ///< with a ring: its pixels and the input's, in the padded image
  std::vector<int32_t> origins;  ///< for each of those, its number among the input's, or -1
  PixelSet output;
  std::vector<int32_t>
      firsts;  ///< for each source pixel and each row that it reaches, the number of its first output there
};

/// The geometry of one convolution or pool. Thread-safe.
class Footprint {
 public:
  /// Where padding counts as zeros, it differs from the background like any lit pixel, and forms a ring of them. That
  /// is left out if the background is known to be zero.
  Footprint(const PrefixLayer& layer, bool background_is_zero);

  bool has_ring() const { return has_ring_; }
  int64_t taps() const { return window_.area(); }

  void spread(const PixelSet& input, Spread& spread) const;

  /// The pixels that the window slides over.
  const PixelSet& sources(const PixelSet& input, const Spread& spread) const {
    return has_ring_ ? spread.padded : input;
  }

  /// The window's taps at an output that fall on the image, or on its ring.
  int64_t taps_inside(PixelSet::Pixel output) const {
    return int64_t{rows_.inside[output.row]} * columns_.inside[output.column];
  }

  /// Calls `visit(source, tap, output)` with their numbers, for each tap that falls on a source in `range`.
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
  /// The outputs along one axis whose windows span an input, which lies `offset` into the first of them.
  struct Reach {
    int32_t first = 0;
    int32_t count = 0;
    int32_t offset = 0;
  };

  struct Axis {
    Axis(const Window& window, size_t axis, int64_t inputs, int64_t outputs);

    std::vector<Reach> reaches;   ///< by input
    std::vector<int32_t> taps;    ///< by offset; -1 between those of a dilated window
    std::vector<int32_t> inside;  ///< by output
    int64_t most = 0;             ///< of any count
  };

  void add_ring(const PixelSet& input, Spread& spread) const;
  void add_output_row(const PixelSet& sources, Range reaching, int32_t row, Spread& spread,
                      std::vector<uint64_t>& marks, std::vector<int32_t>& numbers) const;

  Shape input_;
  Window padded_window_;  // as the layer has it
  bool has_ring_;
  Window window_;  // over the sources
  Axis rows_;
  Axis columns_;
};

}  // namespace convoy
