#pragma once

#include <optional>
#include <vector>

#include "ingest/image/image_sample.h"
#include "ingest/image/listed_image.h"
#include "ingest/io/inputs.h"
#include "ingest/volume/volume.h"

// The first look at volumes and at images that have masks. It settles how all of them are stored.

namespace convoy {

struct SurveyedImage {
  ListedImage listed;
  std::optional<ImageFile> copy;  ///< its bytes, unless `listed` has a file
  Path mask;

  PageMeaning pages = PageMeaning::Described;
  ImageFacts facts;  ///< a volume is no picture, and has a shape of four sizes
  std::optional<VoxelPlacement> placement;
  VolumeForm mask_form;
  bool has_coloured_mask = false;
  Orientation mask_turn;  ///< what puts the mask on the upright image

  bool is_volume() const { return facts.shape.size() == 4; }
  ImageFile open() const { return copy ? *copy : ImageFile::open(listed.file); }
  Error of_mask(const Error& error) const { return error.at("its mask " + mask.string()); }
};

/// What --layout or --like says that the pages of TIFF files are. Throws a usage Error for a layout that says neither.
PageMeaning wanted_page_meaning(const ShardOptions& options);

/// Fills in the facts of an image and of its mask, or else sets its problem. Thread-safe.
void survey_image(SurveyedImage& image, const Inputs& inputs, int64_t resize);

/// Sets each `mask_turn`, and gives a problem to each image whose mask does not lie on it.
void align_masks(std::vector<SurveyedImage>& images);

/// The form that holds most of the images, the rest of which get a problem. Nothing if all have problems.
std::optional<InputForm> choose_stored_form(std::vector<SurveyedImage>& images, const ShardOptions& options);

}  // namespace convoy
