#pragma once

#include <memory>

#include "base/entries.h"
#include "base/error.h"
#include "base/random.h"
#include "data/encoding/preprocessing.h"
#include "data/image/augmentation.h"

namespace convoy {

/// What an InputEncoder needs to know of a sample, besides its stored input.
struct SampleView {
  RandomKey draws;  ///< decides the augmentation, if there is any
  const TileSource* tiles = nullptr;
  std::optional<Box> box;  ///< the patch to take, if the input is cut into patches
};

/// Turns the stored inputs of one data set into a network's inputs. Thread-safe.
class InputEncoder {
 public:
  virtual ~InputEncoder() = default;

  /// Writes the floats of the encoding's network_shape(), with the channel varying fastest.
  virtual void encode(ByteView input, const SampleView& view, float* values) const = 0;

  /// Whether this encoder implements encode_entries(), which gives the input of encode() in sparse form.
  virtual bool makes_entries() const { return false; }
  virtual void encode_entries(ByteView /*input*/, Entries& /*entries*/) const {}
};

/// Applies a Scaling to values whose channel varies fastest. Call decode() and then apply().
class Scaler {
 public:
  explicit Scaler(const Scaling& scaling);

  /// Converts the `stored` values to floats, subtracting the Scaling's offsets in float64 first.
  void decode(DType dtype, const std::byte* stored, std::span<float> values) const;

  /// Subtracts the mean and divides by the standard deviation, in place.
  void apply(std::span<float> values) const;

 private:
  Scaling repeated_;  // the scaling, repeated so that the inner loop is long even for one channel
};

// An encoder for each kind of data. Each throws Error if the data does not fit the model, and warns of what it ignores.

std::unique_ptr<InputEncoder> make_array_encoder(const InputEncoding& encoding, const DatasetInput& data);
std::unique_ptr<InputEncoder> make_table_encoder(const InputEncoding& encoding, const DatasetInput& data);
std::unique_ptr<InputEncoder> make_sparse_encoder(const InputEncoding& encoding, const DatasetInput& data);

/// Gives the model's index for the category in one of a table's embedded columns, or -1 if it is missing or unknown.
std::unique_ptr<InputEncoder> make_index_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 size_t column);

/// For signals, images and volumes that are not resized. Unless it `takes_patches`, they must have the model's extent.
std::unique_ptr<InputEncoder> make_window_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                  const Augmentation& augmentation, bool takes_patches);

/// What a text gives for each token. Ids are -1 for padding, and so is the next id of the last token; the rest are 0.
enum class TokenValues : uint8_t { Ids, Mask, Types, NextIds };

/// `encoding` must be at least as long as the longest text of `data`; see fit_to_texts().
std::unique_ptr<InputEncoder> make_token_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 TokenValues values);

/// Throws Error unless the model takes text, and `data` has texts from the model's tokenizer.
void require_model_text(const InputEncoding& encoding, const DatasetInput& data);

/// Encoders for inputs that come from no data set: doubles in the model's own input shape. A category index that is out
/// of range becomes all zeros.
std::unique_ptr<InputEncoder> make_raw_encoder(const InputEncoding& encoding);
std::unique_ptr<InputEncoder> make_raw_table_encoder(const InputEncoding& encoding);

/// The Error "DATA has samples of shape ..., but the model takes ...".
Error input_mismatch(const InputEncoding& encoding, const DatasetInput& data);

}  // namespace convoy
