#pragma once

#include <vector>

#include "base/random.h"
#include "search/space.h"

namespace convoy {

/// A point of a search space, as each param's place in [0, 1]. See SearchParam::place_of().
using Places = std::vector<double>;

/// Proposes points with a tree-structured Parzen estimator (Bergstra et al. 2011), over all params jointly. It fits one
/// density to the best trials and one to the rest, draws candidates from the first, and returns them sorted by the
/// ratio of the two densities, highest first.
///
/// `ranked` are the trials that have a score, best first. `others` have failed or are still running. They count among
/// the rest, which steers concurrent jobs away from each other's points.
std::vector<Places> promising_places(const SearchSpace& space, const std::vector<Places>& ranked,
                                     const std::vector<Places>& others, RandomKey key);

}  // namespace convoy
