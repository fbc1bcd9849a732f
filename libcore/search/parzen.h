#pragma once

#include <vector>

#include "base/random.h"
#include "search/space.h"

namespace convoy {

/// A point, by the place of each value.
using Places = std::vector<double>;

/// A tree-structured Parzen estimator (Bergstra et al. 2011), over all params jointly. It fits one density to the best
/// trials and one to the rest, draws candidates from the first, and returns them by the ratio of the two, highest
/// first.
///
/// `ranked` are the trials that have a score, best first. `others` have failed, or are still running: they count among
/// the rest, which also keeps jobs that run side by side apart.
std::vector<Places> promising_places(const SearchSpace& space, const std::vector<Places>& ranked,
                                     const std::vector<Places>& others, RandomKey key);

}  // namespace convoy
