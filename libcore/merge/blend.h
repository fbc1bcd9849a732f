#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "merge/compatibility.h"

namespace convoy {

/// A weighted mean of files. It is computed in small pieces whenever it is read, and is the same on any number of
/// threads.
class Blend {
 public:
  /// `inputs` and `thread_pool` must outlive it. There is a ratio for each file, and a file whose ratio is 0 takes no
  /// part.
  Blend(const MatchedFiles& inputs, const std::vector<double>& ratios, ThreadPool& thread_pool);

  /// The files that take part, oldest first, and the share of each.
  std::vector<std::string> names() const;
  std::vector<double> shares() const;

  /// This must outlive the result. Producing it throws Error at a NaN, or a mean that is too large for its type.
  TensorStream stream() const;

  /// Just as it would be read from the written file. One of the inputs must have a network.
  Model model() const;

  /// Puts these in place of a tensor's mean. Throws Error if one is too large for its type.
  void replace_floats(const std::string& name, std::span<const float> values);

  /// Does nothing unless the inputs have such a tensor, of one int64.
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
    int64_t offset;  ///< in its batch
  };

  const MatchedTensor* find(const std::string& name) const;
  Metadata metadata() const;
  void produce(ByteSink sink) const;
  void compute(const Piece& piece, std::byte* destination) const;
  void read(const Part& part, const MatchedTensor& tensor, Range values, std::byte* destination) const;
  void check_extremes(const Piece& piece, std::span<const double> means) const;
  const Part* first_to_differ(const MatchedTensor& tensor) const;

  const MatchedFiles& inputs_;
  ThreadPool& thread_pool_;
  std::vector<Part> parts_;
  double total_weight_ = 0;
  std::map<const MatchedTensor*, Bytes> replacements_;
};

}  // namespace convoy
