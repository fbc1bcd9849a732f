#pragma once

#include <cstddef>
#include <span>

#include "base/dtype.h"
#include "base/shape.h"

namespace convoy {

/// An array that is being summed in place, as a P2PAllreduce sees it: how its parts look on the wire. `spare` has room
/// for the part, and may be used for it.
class ReduceBuffer {
 public:
  virtual ~ReduceBuffer() = default;

  virtual int64_t size() const = 0;
  virtual int64_t wire_bytes() const = 0;  ///< of one value
  virtual bool is_exact() const = 0;

  /// The part as it is sent. The array is left with just the values that the receiver will read.
  virtual const std::byte* outgoing(Range part, std::byte* spare) = 0;

  /// Adds another rank's.
  virtual void add(Range part, const std::byte* term) = 0;

  /// Where a finished sum is to be received, before take() puts it in the array.
  virtual std::byte* landing(Range part, std::byte* spare) = 0;
  virtual void take(Range part, const std::byte* sum) = 0;
};

/// For float and double.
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

/// Travels as bf16 or f16, and is added up in float. What a rank rounds away, of its own values or of a partial sum, it
/// adds to its `residual`. So the sum and all the ranks' residuals together are exact.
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
