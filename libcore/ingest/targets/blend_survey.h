#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "data/format/extent.h"

namespace convoy {

/// Tells the classes of a mask from the values that smoothing or JPEG puts along their edges. The number of values
/// cannot tell, since a parcellation has hundreds. A blended pixel lies between its two opposite neighbours in value,
/// or is unlike all eight. Most pixels of a region or of a thin line are neither.
class BlendSurvey {
 public:
  explicit BlendSurvey(const Extent& extent) : width_(extent[2]), is_flat_(extent[0] == 1) {}

  /// Adds the next pixels, row by row. Negative ones are ignored.
  void add(std::span<const int32_t> pixels);

  bool looks_blended() const;

 private:
  struct Tally {
    int64_t pixels = 0;
    int64_t between = 0;
    int64_t between_or_alone = 0;
  };

  void add_middle_row();
  bool has_ripples() const;

  int64_t width_;
  bool is_flat_;               // in a volume, a line through the slices is a lone pixel in each
  std::vector<int32_t> rows_;  // up to three
  std::unordered_map<int32_t, Tally> tallies_;
};

}  // namespace convoy
