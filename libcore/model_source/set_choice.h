#pragma once

#include "data/encoding/preprocessing.h"
#include "graph/presets/transformer.h"

namespace convoy {

/// A data set's inputs, read as a set.
struct FoundSet {
  SetInputs inputs;
  std::vector<float> shift;  ///< the initial value of the tensor kItemShiftName, or empty for zeros
};

/// Decides whether `main`, which is the index of one of `fitted.inputs` with the shape [features, length], is a set.
/// That follows from the values unless `kind` says, and a note then gives the reason.
///
/// For a set, it scales the items alike and by the values that are not padding, unless the scaling `is_inherited`.
std::optional<FoundSet> choose_set(std::optional<SequenceKind> kind, size_t main, bool is_inherited,
                                   Preprocessing& fitted, const Dataset& data);

}  // namespace convoy
