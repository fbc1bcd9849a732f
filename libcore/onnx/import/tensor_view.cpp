#include "onnx/import/tensor_view.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace convoy::onnx_import {
namespace {

/// The axes that are longer than 1. Only their order matters to the order of the values.
Axes long_axes(const Shape& shape, Axes axes) {
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

Axes long_axes(const Shape& shape) { return long_axes(shape, axes_between(0, shape.size())); }

/// The place in `all` of each of `some`.
Axes places_in(const Axes& all, const Axes& some) {
  Axes places;
  for (const int64_t axis : some) places.push_back(std::ranges::find(all, axis) - all.begin());
  return places;
}

/// `axes`, after the others of a tensor of this rank.
Axes completed(const Axes& axes, size_t rank) {
  Axes order = without(axes_between(0, rank), axes);
  order.insert(order.end(), axes.begin(), axes.end());
  return order;
}

/// A reshape turns runs of axes into other runs with as many values. If each run lies together and in order in the
/// layer, the result is a view too, and this is the order of its long axes.
std::optional<Axes> order_after_reshape(const TensorView& flow, const Shape& shape) {
  const Axes before = long_axes(flow.shape);
  const Axes after = long_axes(shape);
  const Axes places = places_in(long_axes(flow.shape, flow.order), before);
  std::map<int64_t, Axes> runs;  // by their place in the layer
  for (size_t i = 0, j = 0; i < before.size();) {
    Axes& run = runs[places[i]];
    for (int64_t taken = flow.shape[before[i++]], given = 1; taken != given;) {
      if (given < taken) {
        run.push_back(after.at(j++));
        given *= shape[run.back()];
      } else if (places.at(i) == places[i - 1] + 1) {
        taken *= flow.shape[before[i++]];
      } else {
        return std::nullopt;
      }
    }
  }
  Axes order;
  for (const auto& [place, run] : runs) order.insert(order.end(), run.begin(), run.end());
  return order;
}

}  // namespace

Axes axes_between(size_t first, size_t end) {
  Axes axes(end - std::min(first, end));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes without(Axes all, const Axes& some) {
  std::erase_if(all, [&](int64_t axis) { return std::ranges::count(some, axis) > 0; });
  return all;
}

Shape sizes_along(const Shape& shape, const Axes& axes) {
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

TensorView transposed(const TensorView& flow, const Axes& axes) {
  return {flow.value, sizes_along(flow.shape, axes), places_in(axes, flow.order)};
}

TensorView reshaped(DraftGraph& draft, const TensorView& flow, const Shape& shape) {
  if (const std::optional<Axes> order = order_after_reshape(flow, shape))
    return {flow.value, shape, completed(*order, shape.size())};
  const Axes axes = long_axes(flow.shape);
  const Shape stored = long_axes(shape).size() == 1 ? Shape{flow.size()} : sizes_along(flow.shape, axes);
  return TensorView::plain(arranged(draft, flow, axes, stored).value, shape);
}

TensorView arranged(DraftGraph& draft, const TensorView& flow, const Axes& axes, const Shape& stored) {
  const Axes held = long_axes(flow.shape, flow.order);
  const Axes moves = places_in(held, long_axes(flow.shape, axes));
  ValueId value = flow.value;
  if (!std::ranges::is_sorted(moves)) {
    const bool moves_channels_last = moves.back() == 0 && std::is_sorted(moves.begin(), moves.end() - 1);
    value = draft.reshape(value, sizes_along(flow.shape, held));
    value = moves_channels_last && stored.size() == 1 ? draft.move(Flatten{.channels_last = true}, value)
                                                      : draft.move(Transpose{.axes = moves}, value);
  }
  return {draft.reshape(value, stored), flow.shape, completed(axes, flow.rank())};
}

TensorView arranged(DraftGraph& draft, const TensorView& flow, const Axes& axes) {
  return arranged(draft, flow, axes, with_rank(sizes_along(flow.shape, axes), 1));
}

TensorView with_channels(DraftGraph& draft, const TensorView& flow, const Axes& channels) {
  const Axes pixels = long_axes(flow.shape, without(flow.order, channels));
  Axes axes = channels;
  axes.insert(axes.end(), pixels.begin(), pixels.end());
  Shape stored = sizes_along(flow.shape, pixels);
  if (stored.size() > 3) stored = {element_count(stored)};
  stored.insert(stored.begin(), element_count(sizes_along(flow.shape, channels)));

  const Shape& present = draft[flow.value].output;
  const bool will_do = long_axes(flow.shape, axes) == long_axes(flow.shape, flow.order) && present[0] == stored[0] &&
                       present.size() <= 4;
  return will_do ? flow : arranged(draft, flow, axes, stored);
}

std::optional<Shape> shape_beside(const DraftGraph& draft, const TensorView& flow, const Shape& shape) {
  const Axes viewed = long_axes(flow.shape, flow.order);
  auto axis = viewed.begin();
  Shape stored;
  for (const int64_t size : draft[flow.value].output) {
    int64_t own = 1;
    int64_t other = 1;
    for (; own < size; ++axis) {
      own *= flow.shape[*axis];
      other *= shape[*axis];
    }
    if (own != size || (other != 1 && other != size)) return std::nullopt;
    stored.push_back(other);
  }
  return stored;
}

Axes layer_axes(const DraftGraph& draft, const TensorView& flow, const Shape& result) {
  Shape unmatched = draft[flow.value].output;
  Axes axes;
  for (size_t i = flow.rank(); i-- > 0;) {
    const int64_t axis = flow.order[i];
    const bool matches = !unmatched.empty() && unmatched.back() == flow.shape[axis];
    if (matches) unmatched.pop_back();
    if (matches || flow.shape[axis] != 1 || result[axis] != 1) axes.insert(axes.begin(), axis);
  }
  return axes;
}

}  // namespace convoy::onnx_import
