#pragma once

#include "graph/graph.h"

namespace convoy {

/// A U-Net (Ronneberger et al. 2015) with a level for each of `widths`, for signals, images or volumes of this shape.
/// Its layers have the names of a PyTorch module with the lists `down`, `up` and `decode`, each in the order in which
/// it runs, and a `head`. The head's channels are 0.
Graph unet_graph(const std::vector<int64_t>& widths, const Shape& input_shape);

}  // namespace convoy
