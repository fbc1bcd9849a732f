#pragma once

#include <optional>
#include <string>

#include "ingest/array/pixel_rows.h"

namespace convoy {

/// Reads one input of the samples from an array in each file, and decides how it is stored.
class ArrayInput {
 public:
  /// Opens this input's array in one of the files.
  using OpenArray = FunctionRef<ArrayReader(size_t file)>;

  /// `inputs` must outlive this object. `array` is the array's name in a bundle.
  ArrayInput(Inputs& inputs, std::string name, std::string array, LayoutClues clues);

  /// The clues to the layout. After the first file, they hold its layout.
  const LayoutClues& clues() const { return clues_; }

  /// Sets the form from the first file's array, whose values it does not consume. It may look into the other files.
  void plan(ArrayReader& first, const ArrayGeometry& geometry, bool has_pixel_targets, OpenArray open);

  /// Lets sparse images be stored as lists.
  void allow_lists() { allows_lists_ = true; }

  /// Starts a file. Throws Error if its samples have another type or shape than the first file's.
  void start(size_t file, ArrayReader array, const ArrayGeometry& geometry);

  /// The stored value of one of the file's samples, valid until the next call. Samples must rise. Throws BadSample.
  ByteView read(int64_t sample);

  /// Records that the last sample was not rejected.
  void keep() { missing_ += rows_.value().missing(); }

  /// The final form. Call it once.
  InputForm finish();

 private:
  bool needs_doubles(ArrayReader& first, const ArrayGeometry& geometry, OpenArray open) const;
  bool has_other_extents(const ArrayGeometry& geometry, OpenArray open) const;
  ByteView read_whole(int64_t sample);
  ByteView read_raster(int64_t sample);
  std::string place_of(int64_t sample) const;

  Inputs& inputs_;
  std::string array_;
  LayoutClues clues_;
  InputForm form_;
  bool keeps_doubles_ = false;
  bool narrowing_said_ = false;
  bool allows_lists_ = false;
  bool may_have_gaps_ = false;  // the open array declares some values missing
  int64_t missing_ = 0;

  std::optional<PixelRows> rows_;
  Extent extent_{};
  Bytes filled_;
  Bytes stored_;
};

}  // namespace convoy
