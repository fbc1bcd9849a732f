#include "ingest/image/raster_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/image/mask_files.h"

namespace convoy {
namespace {

/// A larger picture is stored in tiles, so that a patch does not decode all of it.
constexpr int64_t kMostWholePicturePixels = int64_t{1} << 20;

void survey_mask(SurveyedImage& image, const Path& scratch) try {
  const std::unique_ptr<Volume> mask = open_mask(image.mask);
  image.mask_form = mask->form();
  image.mask_form.palette = {};
  if (mask->form().channels < 3) return;
  mask->unpack(scratch);
  image.has_coloured_mask = has_coloured_pixels(*mask);
} catch (const Error& error) {
  throw image.of_mask(error);
}

Extent full_extent(const SurveyedImage& image) {
  return {image.is_volume() ? image.facts.shape[1] : 1, image.facts.full_size.height, image.facts.full_size.width};
}

std::string extent_text(const Extent& extent) {
  const std::string size = fmt::format("{} wide and {} high", extent[2], extent[1]);
  return extent[0] == 1 ? size : fmt::format("{} slices, {}", extent[0], size);
}

/// Whether some corner of the two volumes is over half a voxel apart.
bool lie_apart(const VoxelPlacement& image, const VoxelPlacement& mask, const Extent& extent) {
  double voxel = HUGE_VAL;
  for (size_t axis = 0; axis < 3; ++axis)
    voxel = std::min(voxel, std::hypot(image.affine[0][axis], image.affine[1][axis], image.affine[2][axis]));
  for (size_t row = 0; row < 3; ++row) {
    double distance = std::abs(image.affine[row][3] - mask.affine[row][3]);
    for (size_t axis = 0; axis < 3; ++axis)
      distance +=
          std::abs(image.affine[row][axis] - mask.affine[row][axis]) * static_cast<double>(extent[2 - axis] - 1);
    if (distance > voxel / 2) return true;
  }
  return false;
}

std::optional<Error> mask_misfit(const SurveyedImage& image) {
  const VolumeForm& mask = image.mask_form;
  if (image.placement && mask.placement && image.placement->axes != mask.placement->axes) {
    return Error(fmt::format("its axes point {}, but those of its mask {} point {}", image.placement->axes,
                             image.mask.string(), mask.placement->axes),
                 "turn both with nibabel.as_closest_canonical; or, if the voxels match and only the mask's header is "
                 "wrong, save the mask with the image's affine");
  }
  const ImageSize size = image.mask_turn.turn(mask.slice_size());
  const Extent extent{mask.extent[0], size.height, size.width};
  if (extent == full_extent(image)) return std::nullopt;
  return Error(fmt::format("it is {}, but its mask {} is {}", extent_text(full_extent(image)), image.mask.string(),
                           extent_text(extent)),
               "check that the two belong together; if they do, resize the mask by nearest neighbour");
}

/// Whether the image has an orientation tag and its mask has none. The mask may then be of the upright image, or of
/// the pixels as they are stored.
bool has_untagged_mask(const SurveyedImage& image) {
  return turns_pixels(image.facts.orientation) && !image.mask_form.is_turned;
}

bool size_shows_turn(const SurveyedImage& image) {
  return image.facts.orientation.transposes() && image.facts.full_size.height != image.facts.full_size.width;
}

void turn_untagged_masks(const std::vector<SurveyedImage*>& images) {
  int64_t upright = 0;
  int64_t as_stored = 0;
  std::vector<SurveyedImage*> unclear;
  for (SurveyedImage* image : images) {
    if (!has_untagged_mask(*image)) continue;
    if (!size_shows_turn(*image)) {
      unclear.push_back(image);
    } else if (image->facts.orientation.turn(image->mask_form.slice_size()) == image->facts.full_size) {
      image->mask_turn = image->facts.orientation;
      ++as_stored;
    } else if (image->mask_form.slice_size() == image->facts.full_size) {
      ++upright;
    }
  }
  for (SurveyedImage* image : unclear) {
    if (as_stored > upright) image->mask_turn = image->facts.orientation;
  }
  if (as_stored > 0) note("masks that fit their images as stored are turned with them, as the images' EXIF tags say");
  if (unclear.empty() || (as_stored > 0) != (upright > 0)) return;
  warn(fmt::format(
      "the masks of {} with an EXIF rotation have none, and are taken to fit the image {}; the first is {}; check "
      "it, and if it is wrong, save those images without the tag",
      count_text(std::ssize(unclear), "image"), as_stored > upright ? "as stored" : "upright",
      unclear[0]->mask.string()));
}

void warn_of_placements(const std::vector<SurveyedImage*>& images) {
  const SurveyedImage* first = nullptr;
  const SurveyedImage* turned = nullptr;
  std::vector<const SurveyedImage*> apart;
  for (const SurveyedImage* image : images) {
    if (image->listed.problem || !image->placement) continue;
    if (first == nullptr) first = image;
    if (turned == nullptr && image->placement->axes != first->placement.value().axes) turned = image;
    const std::optional<VoxelPlacement>& mask = image->mask_form.placement;
    if (mask && lie_apart(*image->placement, *mask, full_extent(*image))) apart.push_back(image);
  }
  if (turned != nullptr) {
    warn(fmt::format(
        "the axes of {} point {}, but those of {} point {}; volumes are stored as they come, so turn them "
        "alike with nibabel.as_closest_canonical",
        first->listed.place, first->placement.value().axes, turned->listed.place, turned->placement.value().axes));
  }
  if (!apart.empty()) {
    warn(fmt::format("paired {} voxel by voxel, though the mask lacks its image's origin or spacing; the first is {}",
                     count_text(std::ssize(apart), "volume"), apart[0]->mask.string()));
  }
}

std::vector<SurveyedImage*> good_images(std::vector<SurveyedImage>& images) {
  std::vector<SurveyedImage*> good;
  for (SurveyedImage& image : images) {
    if (!image.listed.problem) good.push_back(&image);
  }
  return good;
}

std::string surveyed_text(const SurveyedImage& image) {
  if (image.facts.is_picture) return "a picture";
  return fmt::format("{} of {} {}", image.is_volume() ? "a volume" : "an array", dtype_name(image.facts.dtype),
                     shape_text(image.facts.shape));
}

/// Pictures go with pictures. Arrays and volumes go with those that have as many channels.
void keep_commonest_kind(const std::vector<SurveyedImage*>& images) {
  const auto kind_of = [](const SurveyedImage* image) {
    return std::pair(image->is_volume(), image->facts.is_picture ? 0 : image->facts.shape[0]);
  };
  std::map<std::pair<bool, int64_t>, int64_t> counts;
  for (const SurveyedImage* image : images) ++counts[kind_of(image)];
  const SurveyedImage* usual =
      *std::ranges::max_element(images, {}, [&](const SurveyedImage* image) { return counts[kind_of(image)]; });
  for (SurveyedImage* image : images) {
    if (kind_of(image) == kind_of(usual)) continue;
    image->listed.problem =
        Error(fmt::format("it is {}, but {} is {}", surveyed_text(*image), usual->listed.place, surveyed_text(*usual)),
              "save all the files with the same axes and channels");
  }
}

}  // namespace

PageMeaning wanted_page_meaning(const ShardOptions& options) {
  if (options.layout) {
    const std::string axes = kLayoutNames.name(*options.layout);
    if (axes.ends_with("dhw")) return PageMeaning::Slices;
    if (axes.ends_with("chw")) return PageMeaning::Channels;
    throw usage_error(fmt::format("--layout {} does not apply to image files", axes),
                      "say that the pages of TIFF files are slices with ndhw, or channels with nchw");
  }
  if (!options.like) return PageMeaning::Described;
  return options.like->input().shape.size() == 4 ? PageMeaning::Slices : PageMeaning::Channels;
}

void survey_image(SurveyedImage& image, const Inputs& inputs, int64_t resize) try {
  if (image.listed.problem) return;
  image.pages = wanted_page_meaning(inputs.options());
  if (!image.mask.empty()) {
    survey_mask(image, inputs.scratch());
    if (image.pages == PageMeaning::Described)
      image.pages = image.mask_form.extent[0] > 1 ? PageMeaning::Slices : PageMeaning::Channels;
  }
  const ImageFile file = image.open();
  if (const std::unique_ptr<Volume> volume = open_volume(file, image.pages)) {
    const VolumeForm& form = volume->form();
    image.facts = {.is_picture = false, .dtype = form.dtype, .shape = form.shape(), .full_size = form.slice_size()};
    image.placement = form.placement;
  } else {
    image.facts = make_image_sample(file.read_whole(), resize, Pictures::Values).facts;
  }
} catch (const Error& error) {
  image.listed.problem = error;
}

void align_masks(std::vector<SurveyedImage>& images) {
  const std::vector<SurveyedImage*> good = good_images(images);
  turn_untagged_masks(good);
  for (SurveyedImage* image : good) image->listed.problem = mask_misfit(*image);
}

std::optional<InputForm> choose_stored_form(std::vector<SurveyedImage>& images, const ShardOptions& options) {
  if (good_images(images).empty()) return std::nullopt;
  keep_commonest_kind(good_images(images));
  const std::vector<SurveyedImage*> good = good_images(images);
  warn_of_placements(good);

  const ImageFacts& first = good[0]->facts;
  const InputForm* like = options.like ? &options.like->input() : nullptr;
  const bool is_like_raster = like != nullptr && like->kind == InputKind::Raster;
  InputForm form{InputKind::Raster, first.shape, first.dtype};
  Extent largest{};
  int64_t most_pixels = 0;
  for (const SurveyedImage* image : good) {
    const Extent extent = extent_of(image->facts.shape);
    if (extent != extent_of(form.shape)) form.shape = with_extent(form.shape, {});
    form.shape[0] = std::max(form.shape[0], image->facts.shape[0]);
    if (image->facts.dtype != form.dtype) form.dtype = DType::F32;
    largest = std::max(largest, extent);
    most_pixels = std::max(most_pixels, pixels_in(extent));
  }
  // NIfTI keeps flat images as volumes of one slice.
  if (form.shape.size() == 4 && largest[0] == 1 && wanted_page_meaning(options) != PageMeaning::Slices)
    form.shape.erase(form.shape.begin() + 1);
  // Data sets can be used together only if they have one type.
  if (is_like_raster && like->dtype == DType::F32 && !first.is_picture) form.dtype = DType::F32;
  if (!first.is_picture) return form;

  // Only image files are made grey for a model of grey images.
  const bool needs_grey = like != nullptr && like->channels() < form.channels();
  if (needs_grey || (most_pixels <= kMostWholePicturePixels && !is_like_raster))
    return InputForm{InputKind::Image, form.shape, DType::U8};
  if (form.dtype != DType::U8) form.dtype = DType::F32;  // so that 16 bits run from 0 to 255, as in image files
  if (is_like_raster && like->channels() == 3) form.shape[0] = 3;
  return form;
}

}  // namespace convoy
