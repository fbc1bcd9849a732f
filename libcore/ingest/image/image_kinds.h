#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "ingest/image/image_sample.h"

namespace convoy {

/// Keeps track of the kinds of image that one command has read, to check that they go together and to report on them.
class ImageKindTracker {
 public:
  /// The facts of the first image. Null until one has been added.
  const ImageFacts* first() const { return first_ ? &first_->facts : nullptr; }

  /// Whether an image goes with the earlier ones: a picture with pictures of any size, and an array with arrays of its
  /// type and shape. Thread-safe while no add() runs.
  bool admits(const ImageFacts& facts) const;

  /// The error for an image that admits() refuses.
  Error mismatch(const std::string& place, const ImageFacts& facts) const;

  /// Throws Error once there are both 8-bit and 16-bit pictures that may be on different scales.
  void add(const std::string& place, const ImageFacts& facts);

  /// Tells the user what was changed or left out.
  void report() const;

 private:
  /// The images of one kind, with the first as an example.
  struct Tally {
    std::string place;
    ImageFacts facts;
    int64_t count = 0;
  };

  std::optional<Tally> first_;
  std::optional<Tally> shallow_;  // pictures of 8 bits
  std::optional<Tally> dim_;
  std::optional<Tally> transparent_;
  std::optional<Tally> animated_;
};

}  // namespace convoy
