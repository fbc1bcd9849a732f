#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/shape.h"

namespace convoy::onnx_import {

constexpr size_t kMaxRank = 8;

/// Stands for a symbolic batch size. It is a large prime, so a size that is a multiple of it was computed from the
/// batch size.
constexpr int64_t kAnyBatch = 1'000'000'007;

/// Whether `size` is a non-zero multiple of kAnyBatch.
bool follows_batch(double size);

/// The element count. Throws Error if the shape has too many axes, or sizes that could overflow in a product.
int64_t checked_count(const Shape& shape);

/// An error that ends an import at once. Other errors are collected and reported together.
struct OverLimit : Error {
  using Error::Error;
};

/// The memory that an import may allocate, in proportion to the size of its files. This also bounds the import's time.
class Budget {
 public:
  static constexpr int64_t kBaseBytes = int64_t{64} << 20;
  static constexpr int64_t kBytesPerFileByte = 16;

  void allow_for_file(int64_t bytes) { allowed_ += kBytesPerFileByte * bytes; }

  /// Call this before allocating. Throws OverLimit if the budget is exceeded.
  void spend(int64_t bytes);

 private:
  int64_t allowed_ = kBaseBytes;
  int64_t spent_ = 0;
};

/// A constant tensor, whose values are known during the import. Copies share the bytes.
struct Array {
  Shape shape;
  DType stored_as = DType::F64;
  bool is_integer = false;  ///< Whether the ONNX type is an integer, whatever `stored_as` is.
  std::shared_ptr<const std::string> bytes;
  std::string_view name;    ///< The name of the initializer that has these values, if any. Points into the Document.
  std::string_view origin;  ///< The initializer's name before any Identity node renamed it.

  int64_t size() const { return element_count(shape); }
  double at(int64_t index) const;

  /// Whether all its values are equal.
  bool is_uniform() const;

  /// The values as floats. Throws Error if any is not finite.
  std::vector<float> floats() const;

  Array reshaped(Shape new_shape) const;
};

Array array_of(Shape shape, const std::vector<double>& values, bool is_integer);

/// The row-major stride of each axis.
Shape strides_of(const Shape& shape);

/// The array of this shape whose element [i, j, ...] is `source`'s at `first + i * strides[0] + j * strides[1] ...`.
Array strided(const Array& source, const Shape& shape, const Shape& strides, int64_t first, Budget& budget);

Array transposed(const Array& source, const std::vector<int64_t>& axes, Budget& budget);

/// broadcast() and expanded() follow NumPy's broadcasting rules. They throw Error if the shapes do not fit.
Shape broadcast(const Shape& left, const Shape& right);
Array expanded(const Array& source, const Shape& shape, Budget& budget);

/// Returns `shape` with sizes of 1 put in front, up to `rank` axes.
Shape with_rank(Shape shape, size_t rank);

}  // namespace convoy::onnx_import
