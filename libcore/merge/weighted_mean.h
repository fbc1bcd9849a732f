#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "merge/compatibility.h"
#include "model/weight_source.h"

namespace convoy {

/// A weighted mean of weight files. It is computed in small pieces each time it is read, and has the same bits on any
/// number of threads.
class WeightedMean final : public WeightSource {
 public:
  /// `inputs` and `thread_pool` must outlive the WeightedMean. There is a ratio for each file, and a file whose ratio
  /// is 0 takes no part.
  WeightedMean(const MatchedFiles& inputs, const std::vector<double>& ratios, ThreadPool& thread_pool);

  /// The names of the files that take part, oldest first. shares() gives each file's fraction of the mean.
  std::vector<std::string> names() const;
  std::vector<double> shares() const;

  /// The WeightedMean must outlive the stream. Producing the stream throws Error at a NaN, or at a mean too large for
  /// its type.
  TensorStream stream() const;

  /// As a WeightSource, the mean gives exactly what would be read from the written file.
  const std::string& name() const override { return name_; }
  const std::vector<TensorInfo>& tensors() const override { return tensors_; }
  void read(const TensorInfo& tensor, std::span<float> values) const override;

  /// Uses `values` in place of the mean of the tensor `name`. Throws Error if a value is too large for the tensor's
  /// type.
  void replace_floats(const std::string& name, std::span<const float> values);

  /// Uses `count` for the tensor `name`. Does nothing unless the inputs have that tensor and it is a single int64.
  void replace_counter(const std::string& name, int64_t count);

  /// Integers and floats of 8 bits or fewer are not averaged. Throws Error if such floats differ between the files, and
  /// warns if integers other than counters do.
  void check_copied_tensors() const;

 private:
  struct Part {
    size_t file;
    double weight;
  };

  /// A run of a tensor's values, or of its bytes if it is copied.
  struct Piece {
    const MatchedTensor* tensor;
    Range values;
    int64_t offset;  ///< in bytes, within the batch of pieces being computed
  };

  const MatchedTensor* find_matched(const std::string& name) const;
  Metadata metadata() const;
  void produce(ByteSink sink) const;
  void compute(const Piece& piece, std::byte* destination) const;
  void read_part(const Part& part, const MatchedTensor& tensor, Range values, std::byte* destination) const;
  void check_extremes(const Piece& piece, std::span<const double> means) const;
  const Part* first_to_differ(const MatchedTensor& tensor) const;

  const MatchedFiles& inputs_;
  ThreadPool& thread_pool_;
  std::vector<Part> parts_;
  double total_weight_ = 0;
  std::string name_;
  std::vector<TensorInfo> tensors_;
  std::map<const MatchedTensor*, Bytes> replacements_;
};

}  // namespace convoy
