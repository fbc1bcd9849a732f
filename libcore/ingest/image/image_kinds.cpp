#include "ingest/image/image_kinds.h"

#include <fmt/format.h>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

std::string image_values_text(const ImageFacts& facts) {
  const std::string values = facts.is_picture ? fmt::format("a picture of {} bits", 8 * size_of(facts.dtype))
                                              : fmt::format("{} {}", dtype_name(facts.dtype), shape_text(facts.shape));
  return fmt::format("{} with values from {:g} to {:g}", values, facts.least, facts.most);
}

}  // namespace

bool ImageKindTracker::admits(const ImageFacts& facts) const {
  if (!first_) return true;
  const ImageFacts& known = first_->facts;
  return facts.is_picture == known.is_picture &&
         (facts.is_picture || (facts.dtype == known.dtype && facts.shape == known.shape));
}

Error ImageKindTracker::mismatch(const std::string& place, const ImageFacts& facts) const {
  const Tally& known = first_.value();
  const bool differs_in_size = facts.is_picture == known.facts.is_picture && facts.dtype == known.facts.dtype &&
                               facts.shape[0] == known.facts.shape[0];
  return Error(fmt::format("{} holds {}, but {} holds {}", place, image_values_text(facts), known.place,
                           image_values_text(known.facts)),
               differs_in_size
                   ? "such TIFF files are stored as arrays of one size; pass --resize N if they have the same "
                     "proportions, or else crop them alike"
                   : "the pages and bands of a TIFF file are its channels; save all the files with the same "
                     "ones, and with one type of number");
}

void ImageKindTracker::add(const std::string& place, const ImageFacts& facts) {
  const auto count = [&](std::optional<Tally>& tally, bool belongs) {
    if (!belongs) return;
    if (!tally) tally = Tally{place, facts};
    ++tally->count;
  };
  count(first_, true);
  count(shallow_, facts.is_picture && facts.dtype == DType::U8);
  count(dim_, facts.is_dim);
  count(transparent_, facts.was_transparent);
  count(animated_, facts.has_further_frames);
  if (!shallow_ || !dim_) return;
  throw Error(fmt::format("{} is {}, and {} is {}, so their scales may be the same or 257 times apart", dim_->place,
                          image_values_text(dim_->facts), shallow_->place, image_values_text(shallow_->facts)),
              "save all with one depth: counts unchanged in 16 bits, or photos in 8, as `mogrify -depth 8` does");
}

void ImageKindTracker::report() const {
  if (first_ && !first_->facts.is_picture) {
    note(fmt::format("the images are stored as arrays of {}, with a channel for each band of each page",
                     dtype_name(first_->facts.dtype)));
  }
  if (transparent_) {
    warn(fmt::format(
        "laid {} with transparent parts over white, or over black where nothing would show; the first is {}",
        count_text(transparent_->count, "image"), transparent_->place));
  }
  if (animated_) {
    warn(fmt::format("left out the further frames, views or masks of {}; the first is {}",
                     count_text(animated_->count, "file"), animated_->place));
  }
}

}  // namespace convoy
