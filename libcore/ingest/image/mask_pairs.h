#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"

namespace convoy {

/// Whether `file`, which was found in the input folder `folder`, is one of the masks in `masks` and not an image. If
/// the two folders are the same, only its name can tell.
bool is_mask_among_images(const Path& file, const Path& folder, const Path& masks);

struct MaskPair {
  Path mask;
  std::optional<Error> problem;  ///< why the image has no mask; it does not name the image
};

/// Finds the mask of each image in `folder`, and warns of masks that are left over. A mask has its image's name, apart
/// from the extension, case, and words such as "mask" and "image" at either end. The folders that it lies in below
/// `folder` must be the last ones of the image's path. Throws Error if there are no masks, or no image has one.
/// For one image, `folder` may be the mask itself.
std::vector<MaskPair> pair_masks(const std::vector<Path>& images, const Path& folder);

}  // namespace convoy
