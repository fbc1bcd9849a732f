#pragma once

#include <cstddef>
#include <span>

#include "base/dtype.h"
#include "base/shape.h"

namespace convoy {

/// An array that a P2PAllreduce sums in place, and the encoding of its parts on the wire. In each call, `spare` is
/// scratch space large enough for the encoded part.
class ReduceBuffer {
 public:
  virtual ~ReduceBuffer() = default;

  virtual int64_t size() const = 0;
  virtual int64_t wire_bytes() const = 0;  ///< of one value
  virtual bool is_exact() const = 0;

  /// Returns the encoded part. The array's own values are rounded to exactly what the receiver will decode.
  virtual const std::byte* outgoing(Range part, std::byte* spare) = 0;

  /// Adds another rank's encoded values to `part`.
  virtual void add(Range part, const std::byte* term) = 0;

  /// Returns where to receive the finished sum of `part`. take() then stores that sum in the array.
  virtual std::byte* landing(Range part, std::byte* spare) = 0;
  virtual void take(Range part, const std::byte* sum) = 0;
};

/// Sends floats or doubles unchanged.
template <typename Value>
class ExactReduceBuffer final : public ReduceBuffer {
 public:
  explicit ExactReduceBuffer(std::span<Value> values) : values_(values) {}

  int64_t size() const override { return std::ssize(values_); }
  int64_t wire_bytes() const override { return sizeof(Value); }
  bool is_exact() const override { return true; }
  const std::byte* outgoing(Range part, std::byte* spare) override { return landing(part, spare); }
  void add(Range part, const std::byte* term) override;
  std::byte* landing(Range part, std::byte* /*spare*/) override {
    return reinterpret_cast<std::byte*>(values_.data() + part.begin);
  }
  void take(Range /*part*/, const std::byte* /*sum*/) override {}

 private:
  std::span<Value> values_;
};

/// Sends bf16 or f16, and adds in float. Each rank adds to `residual` what it rounds away from its own values or from a
/// partial sum. So the sum plus all the ranks' residuals is exact (error feedback).
class RoundedReduceBuffer final : public ReduceBuffer {
 public:
  RoundedReduceBuffer(std::span<float> values, DType wire, std::span<float> residual)
      : values_(values), wire_(wire), residual_(residual) {}

  int64_t size() const override { return std::ssize(values_); }
  int64_t wire_bytes() const override { return 2; }
  bool is_exact() const override { return false; }
  const std::byte* outgoing(Range part, std::byte* spare) override;
  void add(Range part, const std::byte* term) override;
  std::byte* landing(Range /*part*/, std::byte* spare) override { return spare; }
  void take(Range part, const std::byte* sum) override;

 private:
  std::span<float> values_;
  DType wire_;
  std::span<float> residual_;
};

/// Adds `count` terms to `sums`, element by element.
void add_values(float* sums, const float* terms, int64_t count);
void add_values(double* sums, const double* terms, int64_t count);

template <typename Value>
void ExactReduceBuffer<Value>::add(Range part, const std::byte* term) {
  add_values(values_.data() + part.begin, reinterpret_cast<const Value*>(term), part.size());
}

}  // namespace convoy
