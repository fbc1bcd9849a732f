#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "ingest/image/image_sample.h"

namespace convoy {

/// What the images of one command have been so far: whether the next goes with them, and what to tell the user.
class ImageCensus {
 public:
  /// Null until an image has been added.
  const ImageFacts* first() const { return first_ ? &first_->facts : nullptr; }

  /// Pictures go with pictures of any size, and an array with those of its type and shape. Thread-safe between add()s.
  bool admits(const ImageFacts& facts) const;

  /// Says why an image is not admitted.
  Error mismatch(const std::string& place, const ImageFacts& facts) const;

  /// Throws Error once there are pictures of 8 bits and of 16 that may be on different scales.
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
