#pragma once

#include <set>
#include <span>

#include "data/format/raster_writer.h"
#include "ingest/shard_options.h"
#include "ingest/targets/blend_survey.h"

namespace convoy {

/// Makes the stored masks of one data set, one after another, and finds their classes.
class MaskWriter {
 public:
  /// `spool` must outlive the writer.
  MaskWriter(const ShardOptions& options, TileSpool& spool) : ignored_(options.ignore_label), spool_(spool) {}

  std::optional<int64_t> ignored() const { return ignored_; }

  /// Begins a mask, and forgets one that was not finished.
  void start(const Extent& extent);

  /// Adds the next pixels, row by row and slice by slice. A colour is kMaskColour plus 0xRRGGBB. Throws Error, with a
  /// cure but without the mask's name, for a value that cannot be a class.
  void append(std::span<const double> pixels);

  /// Returns the mask's Sample::target. Throws Error, likewise, if the mask does not look like one.
  Bytes finish();

  /// The classes of the masks that were finished.
  Targets targets() const;

  /// The values in the last mask, without the ignored one.
  const std::set<int32_t>& last_values() const { return own_values_; }

  /// Tells the user if the classes look wrong, and throws Error if masks disagree on their foreground's value.
  /// Call it once, after the last mask.
  void report() const;

 private:
  std::optional<int64_t> ignored_;
  TileSpool& spool_;
  std::optional<RasterWriter> raster_;
  std::optional<BlendSurvey> blends_;
  std::vector<int32_t> stored_;
  std::set<int32_t> own_values_;  // of the mask being written
  std::set<int32_t> values_;
  bool are_binary_ = true;    // no mask has two values besides 0
  bool are_counted_ = true;   // each mask has all the values from 1 to its largest
  std::set<int64_t> counts_;  // of the masks' values besides 0
};

}  // namespace convoy
