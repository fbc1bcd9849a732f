#pragma once

#include "device/cpu/simd/packing.h"
#include "graph/ops/window.h"

// A weight gradient sums over the output's pixels. Each sample's output is cut into "patches" of one size, which are
// packed with the input under them. In bf16, two patches share their words, so that any tap of any window finds pairs.

namespace convoy::cpu {

/// How the patches of an output lie on an image, and in a packed copy.
struct PatchView {
  Shape image;
  Window::Pair size{};      ///< The pixels in the copy of a patch.
  Window::Pair step{1, 1};  ///< The image's pixels from one of those to the next.
  Window::Pair shift{};     ///< The image's pixels from one patch to the next.
  Window::Pair padding{};   ///< How far the first patch starts before the image.

  int64_t pixels() const { return size[0] * size[1]; }
};

struct Patch {
  int64_t sample = -1;   ///< -1 for a patch of zeros.
  Window::Pair place{};  ///< Its row and column among the sample's patches.
};

class Patches {
 public:
  /// Chooses the size of at most `most_pixels` that wastes the least work on leaves of `samples`.
  Patches(const Window& window, const Shape& input, const Shape& output, int64_t samples, int64_t most_pixels,
          bool is_paired);

  /// A "unit" is one patch, or a pair.
  int64_t units(int64_t samples) const { return words_for(samples * counts_[0] * counts_[1], is_paired_); }
  std::array<Patch, 2> unit(Range samples, int64_t index) const;

  /// The rows of a unit that have any of the output's pixels.
  int64_t used_rows(const std::array<Patch, 2>& unit) const;

  PatchView input;
  PatchView output;
  Window::Pair stride{};  ///< The window's, within the input's copy.

 private:
  bool is_paired_;
  Window::Pair counts_{};
};

/// Copies a unit's pixels to the rows of `matrix` from `first_row` on, with zeros for those outside the image. `images`
/// points at the first channel to copy.
void pack_unit(const PatchView& view, const std::array<Patch, 2>& unit, ConstValues images, const PackedMatrix& matrix,
               int64_t first_row);

}  // namespace convoy::cpu
