#pragma once

#include <map>
#include <memory>

#include "ingest/targets/mask_writer.h"
#include "ingest/volume/volume.h"

// Mask files: their pixels as classes. Errors do not name the file.

namespace convoy {

/// Opens a mask of any format, upright. The pages of a TIFF file are slices. Thread-safe.
std::unique_ptr<Volume> open_mask(const Path& file);

/// Whether the mask holds a colour that is not a grey. Indices into a palette are not colours.
bool has_coloured_pixels(Volume& mask);

/// Stores the mask files of one data set.
class MaskFiles {
 public:
  /// With `are_colours` every class is a colour, even in a mask that happens to be all black, or has a palette.
  MaskFiles(const ShardOptions& options, TileSpool& spool, bool are_colours)
      : writer_(options, spool), are_colours_(are_colours) {}

  /// Turns the mask's slices by `turn`, resizes them to `size` by nearest neighbour, and returns its Sample::target.
  Bytes store(Volume& mask, Orientation turn, ImageSize size, const Path& name);

  /// Tells the user of anything odd about the masks, and returns their classes.
  Targets finish() const;

 private:
  void to_classes(const VolumeForm& form, std::vector<double>& row) const;
  double colour_class(int32_t colour) const;
  void check_palette(const Palette& palette, const Path& name);

  MaskWriter writer_;
  bool are_colours_;
  std::map<int32_t, std::pair<int32_t, Path>> first_colours_;  // of each palette index, with the mask that had it
  std::string palette_clash_;
};

}  // namespace convoy
