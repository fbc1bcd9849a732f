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

/// Stands for a symbolic batch size. It is a prime, so the sizes that were computed from it are its multiples.
constexpr int64_t kAnyBatch = 1'000'000'007;

bool follows_batch(double size);

/// The element count. Throws Error if the shape has too many axes, or sizes that could overflow in a product.
int64_t checked_count(const Shape& shape);

/// Ends an import at once, where other errors are collected.
struct OverLimit : Error {
  using Error::Error;
};

/// The memory that an import may allocate, in proportion to its files. This bounds its time too.
class Budget {
 public:
  static constexpr int64_t kBaseBytes = int64_t{64} << 20;
  static constexpr int64_t kBytesPerFileByte = 16;

  void allow_for_file(int64_t bytes) { allowed_ += kBytesPerFileByte * bytes; }

  /// Call before allocating. Throws OverLimit.
  void spend(int64_t bytes);

 private:
  int64_t allowed_ = kBaseBytes;
  int64_t spent_ = 0;
};

/// A tensor that is known while importing. Copies share its bytes.
struct Array {
  Shape shape;
  DType stored_as = DType::F64;
  bool is_integer = false;  ///< to ONNX, however it is stored
  std::shared_ptr<const std::string> bytes;
  std::string_view name;    ///< of the initializer whose values these are, if any; it lies in the Document
  std::string_view origin;  ///< the same, before an Identity renamed it

  int64_t size() const { return element_count(shape); }
  double at(int64_t index) const;

  /// Whether all its values are equal.
  bool is_uniform() const;

  /// Throws Error if one is not finite.
  std::vector<float> floats() const;

  Array reshaped(Shape new_shape) const;
};

Array array_of(Shape shape, const std::vector<double>& values, bool is_integer);

/// The step between neighbours along each axis.
Shape strides_of(const Shape& shape);

/// The array of this shape whose element [i, j, ...] is `source`'s at `first + i * strides[0] + j * strides[1] ...`.
Array strided(const Array& source, const Shape& shape, const Shape& strides, int64_t first, Budget& budget);

Array transposed(const Array& source, const std::vector<int64_t>& axes, Budget& budget);

/// NumPy's rules. They throw Error if the shapes do not fit.
Shape broadcast(const Shape& left, const Shape& right);
Array expanded(const Array& source, const Shape& shape, Budget& budget);

/// With sizes of 1 put in front.
Shape with_rank(Shape shape, size_t rank);

}  // namespace convoy::onnx_import
