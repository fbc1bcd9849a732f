#pragma once

#include <optional>
#include <vector>

#include "onnx/import/draft_graph.h"

namespace convoy::onnx_import {

using Axes = std::vector<int64_t>;

/// The axes from `first` up to, but not including, `end`.
Axes axes_between(size_t first, size_t end);

/// The axes of `all` that are not in `some`.
Axes without(Axes all, const Axes& some);

Shape sizes_along(const Shape& shape, const Axes& axes);

/// An ONNX tensor that is computed from the input data, as opposed to a constant (Array). A TensorView is a view of a
/// layer's output. So ONNX's transposes and reshapes add no layer until an op needs the values in another order, and
/// those that undo each other never add one.
struct TensorView {
  ValueId value = 0;  ///< The draft layer whose output is viewed.
  Shape shape;        ///< The ONNX shape for a batch of one. A larger batch multiplies the first size.
  Axes order;  ///< A permutation of the axes. Taken in this order, the axes run through the layer's output in sequence.

  /// The view that takes the layer's values in their own order.
  static TensorView plain(ValueId value, const Shape& shape) { return {value, shape, axes_between(0, shape.size())}; }

  size_t rank() const { return shape.size(); }
  int64_t size() const { return element_count(shape); }

  /// The same view of another layer.
  TensorView of(ValueId other) const { return {other, shape, order}; }
};

TensorView transposed(const TensorView& flow, const Axes& axes);
TensorView reshaped(DraftGraph& draft, const TensorView& flow, const Shape& shape);

/// Returns the same tensor as a view of a layer whose output has the shape `stored`, and runs through `axes` in that
/// order. Adds layers to `draft` as needed. `axes` may leave out axes of size 1.
TensorView arranged(DraftGraph& draft, const TensorView& flow, const Axes& axes, const Shape& stored);

/// Like the other overload, with one axis of the layer for each of `axes`.
TensorView arranged(DraftGraph& draft, const TensorView& flow, const Axes& axes);

/// Returns the same tensor as a view of a layer that has at most four axes, and whose channels are the axes
/// `channels`.
TensorView with_channels(DraftGraph& draft, const TensorView& flow, const Axes& channels);

/// The shape for a layer that holds a tensor of `shape` in the flow's order, such that it broadcasts against the flow's
/// layer without rearranging that layer. Nothing if there is no such shape.
std::optional<Shape> shape_beside(const DraftGraph& draft, const TensorView& flow, const Shape& shape);

/// The axes to pass to arranged() so that it adds the fewest layers. In the flow's order, they are the axes that the
/// flow's layer has, and those that are longer than 1 in `result`.
Axes layer_axes(const DraftGraph& draft, const TensorView& flow, const Shape& result);

}  // namespace convoy::onnx_import
