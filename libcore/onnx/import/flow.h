#pragma once

#include <optional>
#include <vector>

#include "onnx/import/draft.h"

namespace convoy::onnx_import {

using Axes = std::vector<int64_t>;

/// `first` up to, but not including, `end`.
Axes axes_between(size_t first, size_t end);

/// Those of `all` that are not in `some`.
Axes without(Axes all, const Axes& some);

Shape sizes_along(const Shape& shape, const Axes& axes);

/// An ONNX tensor that is computed from the data. It is a view of a layer's output, so ONNX's transposes and reshapes
/// cost nothing until an op needs its values in another order, and those that undo each other never do.
struct Flow {
  ValueId value = 0;
  Shape shape;  ///< as ONNX has it for a batch of one; a larger batch multiplies the first size
  Axes order;   ///< all its axes; taken in this order, they run through the layer's output

  /// The view that takes the layer's values as they come.
  static Flow plain(ValueId value, const Shape& shape) { return {value, shape, axes_between(0, shape.size())}; }

  size_t rank() const { return shape.size(); }
  int64_t size() const { return element_count(shape); }

  /// The same view of another layer.
  Flow of(ValueId other) const { return {other, shape, order}; }
};

Flow transposed(const Flow& flow, const Axes& axes);
Flow reshaped(Draft& draft, const Flow& flow, const Shape& shape);

/// The same tensor on a layer whose output has the shape `stored` and runs through `axes` in their order. Axes of size
/// 1 may be left out.
Flow arranged(Draft& draft, const Flow& flow, const Axes& axes, const Shape& stored);

/// The same, with one axis of the layer for each of `axes`.
Flow arranged(Draft& draft, const Flow& flow, const Axes& axes);

/// The same tensor on a layer whose channels are the axes `channels`, and which has at most three axes.
Flow with_channels(Draft& draft, const Flow& flow, const Axes& channels);

/// The shape for a layer that holds a tensor of `shape` in the flow's order, so that it broadcasts to the flow's layer
/// as that is. Nothing if there is none.
std::optional<Shape> shape_beside(const Draft& draft, const Flow& flow, const Shape& shape);

/// The flow's axes that its layer has, in their order, and those along which `result` has another size. Arranging by
/// them takes as few layers as can be.
Axes layer_axes(const Draft& draft, const Flow& flow, const Shape& result);

}  // namespace convoy::onnx_import
