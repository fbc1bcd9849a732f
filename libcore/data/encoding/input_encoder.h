#pragma once

#include <memory>

#include "base/entries.h"
#include "base/error.h"
#include "base/random.h"
#include "data/encoding/preprocessing.h"

namespace convoy {

/// Turns the stored inputs of one data set into a network's. Thread-safe.
class InputEncoder {
 public:
  virtual ~InputEncoder() = default;

  /// Writes the floats of the preprocessing's network_shape(), with the channel varying fastest. `draws` decides the
  /// augmentation, if there is any.
  virtual void encode(ByteView input, RandomKey draws, float* values) const = 0;

  /// Whether it has the next, which gives the same input without its background.
  virtual bool makes_entries() const { return false; }
  virtual void encode_entries(ByteView /*input*/, Entries& /*entries*/) const {}
};

/// Applies a Scaling to values whose channel varies fastest, in two steps.
class Scaler {
 public:
  explicit Scaler(const Scaling& scaling);

  /// Sets `values` to the `stored` ones less their offsets.
  void decode(DType dtype, const std::byte* stored, std::span<float> values) const;

  /// Takes off the mean, and divides by the deviation.
  void apply(std::span<float> values) const;

 private:
  Scaling repeated_;  // so that the loop is long even for one channel
};

// One for each kind of data. Each throws Error if the data does not fit the model, and warns of what it must ignore.

std::unique_ptr<InputEncoder> make_array_encoder(const Preprocessing& preprocessing, const Dataset& data);
std::unique_ptr<InputEncoder> make_table_encoder(const Preprocessing& preprocessing, const Dataset& data);
std::unique_ptr<InputEncoder> make_sparse_encoder(const Preprocessing& preprocessing, const Dataset& data);

/// For inputs that are in no data set: doubles of the model's own shape. A category may be any number.
std::unique_ptr<InputEncoder> make_raw_encoder(const Preprocessing& preprocessing);
std::unique_ptr<InputEncoder> make_raw_table_encoder(const Preprocessing& preprocessing);

/// "DATA has samples of shape ..., but the model takes ...".
Error input_mismatch(const Preprocessing& preprocessing, const Dataset& data);

}  // namespace convoy
