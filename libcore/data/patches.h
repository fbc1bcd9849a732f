#pragma once

#include "base/random.h"
#include "data/format/extent.h"

// Cutting signals, images and volumes into the patches that a network takes.

namespace convoy {

struct Patch {
  Extent whole{1, 1, 1};  ///< the sample's extent
  Box box;                ///< the pixels that the network takes; it overhangs a sample that is smaller
  Box core;               ///< the pixels whose targets count, where they lie in `box`

  static Patch of(const Extent& whole) { return {whole, Box::of(whole), Box::of(whole)}; }
};

enum class Cover : uint8_t {
  Random,   ///< For training: as many patches as would cover the sample, each at a random place.
  Sliding,  ///< For evaluation: overlapping windows, whose cores hold each pixel exactly once.
};

struct PatchGrid {
  Extent size;
  Cover cover;

  /// How many patches a sample of this extent gives.
  int64_t count(const Extent& whole) const;

  /// Sliding windows are in the order of their pixels, with the column varying fastest. Only `draws` places a random
  /// patch.
  Patch patch(const Extent& whole, int64_t index, RandomKey draws) const;
};

}  // namespace convoy
