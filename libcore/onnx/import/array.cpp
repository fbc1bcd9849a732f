#include "onnx/import/array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/os/machine.h"
#include "base/text.h"

namespace convoy::onnx_import {

bool follows_batch(double size) { return size != 0 && std::fmod(size, kAnyBatch) == 0; }

int64_t checked_count(const Shape& shape) {
  if (shape.size() > kMaxRank) throw Error(fmt::format("a tensor has over {} axes", kMaxRank));
  Shape filled = shape;
  std::ranges::replace(filled, 0, 1);
  element_count(filled);
  return element_count(shape);
}

void Budget::spend(int64_t bytes) {
  static const int64_t memory = memory_limit();
  spent_ += bytes;
  if (spent_ > allowed_) {
    throw OverLimit(fmt::format("its constants need over {}, the limit for a file of its size", bytes_text(allowed_)),
                    "export it with its constants folded and its weights stored; see convoy-onnx(7)");
  }
  if (spent_ > memory) throw OverLimit(fmt::format("it is too large for the {} of memory here", bytes_text(memory)));
}

double Array::at(int64_t index) const {
  double value = 0;
  decode_values(stored_as, bytes_of(*bytes).data() + index * size_of(stored_as), std::span(&value, 1));
  return value;
}

bool Array::is_uniform() const {
  const std::string_view all = *bytes;
  const auto width = std::min(all.size(), static_cast<size_t>(size_of(stored_as)));
  return all.substr(width) == all.substr(0, all.size() - width);
}

std::vector<float> Array::floats() const {
  std::vector<float> values(size());
  decode_values(stored_as, bytes_of(*bytes).data(), std::span(values));
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return values;
  throw Error(fmt::format("{} holds NaN or infinity", name.empty() ? "a constant" : "the tensor " + in_quotes(name)));
}

Array Array::reshaped(Shape new_shape) const {
  if (checked_count(new_shape) != size())
    throw Error(fmt::format("{} does not fill the shape {}", shape_text(shape), shape_text(new_shape)));
  Array array = *this;
  array.shape = std::move(new_shape);
  return array;
}

Array array_of(Shape shape, const std::vector<double>& values, bool is_integer) {
  ensure(checked_count(shape) == std::ssize(values), "an array's values fill its shape");
  return {std::move(shape), DType::F64, is_integer,
          std::make_shared<const std::string>(text_of(std::as_bytes(std::span(values))))};
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Array strided(const Array& source, const Shape& shape, const Shape& strides, int64_t first, Budget& budget) {
  const int64_t count = checked_count(shape);
  const int64_t width = size_of(source.stored_as);
  budget.spend(count * width);
  std::string bytes(count * width, '\0');
  Shape place(shape.size());
  for (int64_t i = 0, from = first; i < count; ++i) {
    std::copy_n(source.bytes->data() + from * width, width, bytes.data() + i * width);
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++place[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      place[axis] = 0;
    }
  }
  return {shape, source.stored_as, source.is_integer, std::make_shared<const std::string>(std::move(bytes))};
}

Array transposed(const Array& source, const std::vector<int64_t>& axes, Budget& budget) {
  if (std::ranges::is_sorted(axes)) return source;
  const Shape source_strides = strides_of(source.shape);
  Shape shape;
  Shape strides;
  for (const int64_t axis : axes) {
    shape.push_back(source.shape[axis]);
    strides.push_back(source_strides[axis]);
  }
  Array array = strided(source, shape, strides, 0, budget);
  array.name = source.name;
  array.origin = source.origin;
  return array;
}

Shape broadcast(const Shape& left, const Shape& right) {
  Shape shape = with_rank(left, right.size());
  const Shape other = with_rank(right, left.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != shape[axis])
      throw Error(fmt::format("the shapes {} and {} do not fit each other", shape_text(left), shape_text(right)));
  }
  checked_count(shape);
  return shape;
}

Array expanded(const Array& source, const Shape& shape, Budget& budget) {
  if (broadcast(source.shape, shape) != shape)
    throw Error(fmt::format("{} does not fit the shape {}", shape_text(source.shape), shape_text(shape)));
  if (source.size() == element_count(shape)) return source.reshaped(shape);
  const Shape own = with_rank(source.shape, shape.size());
  Shape strides = strides_of(own);
  for (size_t axis = 0; axis < own.size(); ++axis) {
    if (own[axis] == 1) strides[axis] = 0;
  }
  return strided(source, shape, strides, 0, budget);
}

Shape with_rank(Shape shape, size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

}  // namespace convoy::onnx_import
