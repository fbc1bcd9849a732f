#include <fmt/format.h>
#include <nifti2_io.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "base/text.h"
#include "ingest/volume/volume.h"

// nifti_clib interprets the header. The voxels are read here, since the library reads only files that have names, and
// turns NaN into 0 without a word.

namespace convoy {
namespace {

using NiftiImage = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

constexpr int64_t kNiftiExtenderBytes = 4;
constexpr size_t kNiftiUnpackBytes = size_t{1} << 20;

Error damaged_nifti(std::string_view reason) { return damaged_image("NIfTI", reason); }

/// The type and the number of the values in one voxel.
std::pair<DType, int64_t> nifti_voxel_type(int datatype) {
  switch (datatype) {
    case NIFTI_TYPE_UINT8: return {DType::U8, 1};
    case NIFTI_TYPE_INT8: return {DType::I8, 1};
    case NIFTI_TYPE_UINT16: return {DType::U16, 1};
    case NIFTI_TYPE_INT16: return {DType::I16, 1};
    case NIFTI_TYPE_UINT32: return {DType::U32, 1};
    case NIFTI_TYPE_INT32: return {DType::I32, 1};
    case NIFTI_TYPE_UINT64: return {DType::U64, 1};
    case NIFTI_TYPE_INT64: return {DType::I64, 1};
    case NIFTI_TYPE_FLOAT32: return {DType::F32, 1};
    case NIFTI_TYPE_FLOAT64: return {DType::F64, 1};
    case NIFTI_TYPE_RGB24: return {DType::U8, 3};
    case NIFTI_TYPE_RGBA32: return {DType::U8, 4};
    default:
      throw Error(fmt::format("NIfTI's data type {}, {}, is not supported", datatype, nifti_datatype_string(datatype)),
                  "save the volume as whole numbers, float32 or float64");
  }
}

std::optional<VoxelPlacement> nifti_placement(const nifti_image& image) {
  if (image.sform_code <= 0 && image.qform_code <= 0) return std::nullopt;
  const nifti_dmat44& matrix = image.sform_code > 0 ? image.sto_xyz : image.qto_xyz;
  VoxelPlacement placement{};
  for (size_t row = 0; row < 3; ++row) std::copy_n(matrix.m[row], 4, placement.affine[row].begin());
  std::array<int, 3> codes{};
  nifti_dmat44_to_orientation(matrix, codes.data(), &codes[1], &codes[2]);
  if (std::ranges::min(codes) < NIFTI_L2R) return std::nullopt;  // the matrix is singular
  for (const int code : codes) placement.axes += "RLAPSI"[code - NIFTI_L2R];
  return placement;
}

class NiftiVolume final : public Volume {
 public:
  explicit NiftiVolume(ImageFile file) : file_(std::move(file)) {
    static std::once_flag silenced;
    std::call_once(silenced, nifti_set_debug_level, 0);
    const std::string start(file_.content().peek(kNiftiHeaderBytes));
    const int version = nifti_header_version(start.data(), start.size());
    if (version == 2 && start.size() >= sizeof(nifti_2_header)) {
      read_header(start, version, nifti_hdr2_looks_good, nifti_convert_n2hdr2nim);
    } else if (version == 1) {
      read_header(start, version, nifti_hdr1_looks_good, nifti_convert_n1hdr2nim);
    } else {
      throw damaged_nifti("its header is invalid");
    }
  }

  void unpack(const Path& scratch) override {
    if (InputStream content = file_.content(); content.is_decompressed()) {
      const auto copy = std::make_shared<File>(File::temporary(scratch));
      Bytes buffer(kNiftiUnpackBytes);
      while (const size_t size = content.read(buffer)) copy->write(std::span(buffer).first(size));
      file_ = ImageFile(copy, {0, content.position()});
    }
    if (file_.size() < offset_ + planes_ * form_.extent[0] * plane_bytes()) throw damaged_nifti("the file ends early");
  }

  ByteView read_slice(int64_t slice) override {
    if (planes_ == 1) return read_plane(slice);
    const int64_t pixel_bytes = form_.pixel_bytes();
    const int64_t part_bytes = pixel_bytes / planes_;
    const int64_t pixels = form_.slice_size().pixels();
    slice_.resize(pixels * pixel_bytes);
    for (int64_t plane = 0; plane < planes_; ++plane) {
      const ByteView values = read_plane(plane * form_.extent[0] + slice);
      for (int64_t i = 0; i < pixels; ++i)
        std::memcpy(&slice_[i * pixel_bytes + plane * part_bytes], &values[i * part_bytes], part_bytes);
    }
    return slice_;
  }

 private:
  template <typename Header>
  void read_header(std::string_view start, int version, int (*looks_good)(const Header*),
                   nifti_image* (*convert)(Header, const char*)) {
    auto header = load<Header>(bytes_of(start).data());
    is_swapped_ = header.sizeof_hdr != sizeof(Header);
    if (is_swapped_) swap_nifti_header(&header, version);
    if (!NIFTI_ONEFILE(header))
      throw Error("it is the header of a NIfTI pair, whose voxels are in another file", "save it as one .nii file");
    std::tie(stored_, parts_) = nifti_voxel_type(header.datatype);
    const auto offset = static_cast<double>(header.vox_offset);
    if (header.dim[0] < 1 || header.dim[0] > 7 || looks_good(&header) == 0 || !(offset >= 0 && offset < kMaxElements))
      throw damaged_nifti("its header is invalid");
    offset_ = std::max(static_cast<int64_t>(offset), int64_t{sizeof(Header)} + kNiftiExtenderBytes);

    Shape sizes(7, 1);
    for (int64_t axis = 0; axis < header.dim[0]; ++axis) sizes[axis] = header.dim[axis + 1];
    const int64_t voxels = element_count(sizes);
    form_.extent = {sizes[2], sizes[1], sizes[0]};
    planes_ = voxels / pixels_in(form_.extent);
    form_.channels = planes_ * parts_;
    form_.has_colours = parts_ > 1 && planes_ == 1;

    const NiftiImage image(convert(header, nullptr), nifti_image_free);
    if (!image) throw damaged_nifti("its header is invalid");
    // A slope of 0 means that the values are not scaled. The library has made a slope of NaN 0.
    is_scaled_ = parts_ == 1 && image->scl_slope != 0 && (image->scl_slope != 1 || image->scl_inter != 0);
    slope_ = image->scl_slope;
    intercept_ = image->scl_inter;
    form_.dtype = is_scaled_ && stored_ != DType::F64 ? DType::F32 : stored_;
    form_.placement = nifti_placement(*image);
    form_.check();
  }

  int64_t plane_bytes() const { return form_.slice_size().pixels() * parts_ * size_of(stored_); }

  /// One slice of one of the file's 3-D volumes. `index` counts the slices of all of them.
  ByteView read_plane(int64_t index) {
    const int64_t count = form_.slice_size().pixels() * parts_;
    plane_.resize(plane_bytes());
    file_.read_at(offset_ + index * plane_bytes(), plane_);
    if (is_swapped_ && size_of(stored_) > 1)
      nifti_swap_Nbytes(count, static_cast<int>(size_of(stored_)), plane_.data());
    if (!is_scaled_) return plane_;
    scaled_.resize(count);
    decode_values(stored_, plane_.data(), scaled_);
    for (double& value : scaled_) value = value * slope_ + intercept_;
    plane_.resize(count * size_of(form_.dtype));
    encode_values(scaled_, form_.dtype, plane_.data());
    return plane_;
  }

  ImageFile file_;
  int64_t offset_ = 0;
  DType stored_ = DType::U8;
  int64_t parts_ = 1;   // the values in a voxel: 1, or 3 or 4 for a colour
  int64_t planes_ = 1;  // the 3-D volumes in the file, which follow one another
  bool is_swapped_ = false;
  bool is_scaled_ = false;
  double slope_ = 1;
  double intercept_ = 0;
  Bytes plane_;
  Bytes slice_;
  std::vector<double> scaled_;
};

}  // namespace

std::unique_ptr<Volume> open_nifti(const ImageFile& file) { return std::make_unique<NiftiVolume>(file); }

}  // namespace convoy
