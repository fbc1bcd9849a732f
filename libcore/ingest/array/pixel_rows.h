#pragma once

#include <optional>

#include "ingest/array/array_geometry.h"
#include "ingest/array/array_values.h"

namespace convoy {

/// Reads an array's samples with the channel varying fastest, whole or in pieces.
class PixelRows {
 public:
  /// A large sample whose channels come first passes through a temporary file in `scratch`.
  PixelRows(NumberRows rows, const ArrayGeometry& geometry, Path scratch);

  const std::string& name() const { return rows_.name(); }
  DType dtype() const { return rows_.dtype(); }
  int64_t channels() const { return channels_; }
  int64_t pixels() const { return pixels_; }

  /// How many pixels to read at once, so that a piece takes some megabytes.
  int64_t piece_pixels() const;

  /// Returns some pixels of a sample, valid until the next call. Samples must rise, and each one's pieces must follow
  /// one another from its start. What is left out is skipped. Throws BadSample as NumberRows::next() does.
  ByteView read(int64_t sample, Range piece);

  /// The number of missing values in what has been read of the sample.
  int64_t missing() const { return rows_.missing(); }

 private:
  ByteView read_through_file(Range piece);

  NumberRows rows_;
  int64_t channels_;
  int64_t pixels_;
  bool channels_first_;
  Path scratch_;
  std::optional<File> planes_file_;
  Bytes planes_;
  Bytes moved_;
};

}  // namespace convoy
