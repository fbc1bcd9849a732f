#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/format/extent.h"
#include "data/image/codecs.h"
#include "ingest/image/image_file.h"

// Volume files, which are read a slice at a time. Errors do not name the file.

namespace convoy {

/// Where the voxels of a NIfTI file lie in the scanner.
struct VoxelPlacement {
  std::array<std::array<double, 4>, 3> affine;  ///< from (i, j, k, 1) to (x, y, z)
  std::string axes;                             ///< where i, j and k point, as nibabel's aff2axcodes says it: "RAS"
};

struct VolumeForm {
  Extent extent{};
  int64_t channels = 1;
  DType dtype = DType::U8;
  bool has_colours = false;  ///< the channels are grey or RGB, and perhaps alpha
  bool is_turned = false;    ///< the file has an orientation tag, which has been applied
  Palette palette;           ///< empty unless the values are indices into it
  std::optional<VoxelPlacement> placement;

  ImageSize slice_size() const { return {extent[1], extent[2]}; }
  int64_t pixel_bytes() const { return channels * size_of(dtype); }
  Shape shape() const { return {channels, extent[0], extent[1], extent[2]}; }

  /// Throws Error if a slice is too large to hold in memory.
  void check() const;
};

/// A volume, or an image as a volume of one slice.
class Volume {
 public:
  virtual ~Volume() = default;

  const VolumeForm& form() const { return form_; }

  /// Call it before read_slice(). A compressed file is unpacked to a temporary file in `scratch`.
  virtual void unpack(const Path& /*scratch*/) {}

  /// The values of a slice, with the channel varying fastest. Valid until the next call.
  virtual ByteView read_slice(int64_t slice) = 0;

 protected:
  VolumeForm form_;
};

/// A volume of one slice that holds `values`.
std::unique_ptr<Volume> make_flat_volume(VolumeForm form, Bytes values);

/// What the pages of a TIFF file are.
enum class PageMeaning : uint8_t {
  Channels,
  Slices,     ///< apart from the pages that the file's description makes channels of a slice
  Described,  ///< slices if the file's description says so, and otherwise channels
};

/// Opens a NIfTI file or a TIFF stack. Returns null for any other file.
std::unique_ptr<Volume> open_volume(const ImageFile& file, PageMeaning pages);

/// Whether `start`, once decompressed, begins a NIfTI file. It takes kNiftiHeaderBytes to tell.
bool starts_like_nifti(std::string_view start);
constexpr int64_t kNiftiHeaderBytes = 540;

/// The axes (depth, height, width) are NIfTI's (k, j, i), and all further axes are channels.
std::unique_ptr<Volume> open_nifti(const ImageFile& file);

/// Returns null if `pages` is Described and the pages are channels. Values are as stored: a palette is not applied.
std::unique_ptr<Volume> open_tiff_stack(const ImageFile& file, PageMeaning pages);

}  // namespace convoy
