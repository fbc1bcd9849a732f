#pragma once

#include <map>
#include <optional>

#include "base/io/progress.h"
#include "ingest/io/inputs.h"
#include "ingest/output/duplicate_finder.h"
#include "ingest/output/shuffler.h"
#include "ingest/output/splits.h"
#include "ingest/sample_sink.h"
#include "ingest/targets/names.h"

namespace convoy {

/// All the samples that `shard` has read, held until they are written. The schema's classes are sorted.
class Intake final : private SampleSink {
 public:
  /// Reads all the inputs. Throws Error if they hold no sample.
  explicit Intake(Inputs& inputs);

  const Schema& schema() const { return schema_; }
  const Shuffler& samples() const { return samples_; }
  const TileSpool& tiles() const { return tiles_; }
  int64_t skipped() const { return skipped_; }

  /// The number of samples in each class. Without classes, one count of all the samples.
  const std::vector<int64_t>& class_counts() const { return class_counts_; }

  /// Empty without --group.
  std::vector<GroupShare> group_shares() const;

  /// Call only with --split. Copies holds the reader's class numbers, and sorted_labels() maps them to the schema's.
  const DuplicateFinder& copies() const { return copies_.value(); }
  const std::vector<int32_t>& sorted_labels() const { return sorted_label_; }

  /// Calls `take` with each sample and its class, which is 0 if there are no classes. Call it once.
  void drain(FunctionRef<void(const Sample&, int32_t)> take);

 private:
  void start(TargetKind kind, bool per_pixel) override { stored_kind_ = per_pixel ? TargetKind::None : kind; }
  bool has_classes() const { return stored_kind_ == TargetKind::Class; }
  void add(const Sample& sample, std::string_view group) override;
  void reject(const Error& problem) override;
  void sort_classes();
  void sort_labels(const std::string& input);
  DType choose_target_dtype() const;

  const ShardOptions& options_;
  const TileSpool& tiles_;
  Shuffler samples_;
  Schema schema_;
  std::optional<Progress> progress_;
  TargetKind stored_kind_ = TargetKind::None;  // None also for targets per pixel, which need no conversion
  int64_t skipped_ = 0;
  std::vector<int32_t> sorted_label_{0};  // from the reader's class numbers to the schema's
  std::vector<int64_t> class_counts_;
  std::vector<int32_t> sorted_names_;                     // likewise, for several labels
  bool has_weight_ = false;                               // whether some sample's weight is above 0
  std::vector<std::pair<double, double>> target_ranges_;  // the minimum and maximum of each regression target
  std::optional<DuplicateFinder> copies_;
  Bytes joined_;
  NameIndex groups_;
  std::map<std::pair<uint32_t, int32_t>, int64_t> group_counts_;
};

}  // namespace convoy
