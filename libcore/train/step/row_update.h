#pragma once

#include <span>
#include <vector>

#include "data/loading/batch_filler.h"
#include "optim/parameter_groups.h"
#include "plan/program.h"
#include "runtime/execution_context.h"
#include "train/step/gradient_reducer.h"

namespace convoy {

/// Updates the first layer's weight in a program that updates_rows(). The weight has a row for each input column. A
/// row's gradient is a sum over samples: the sample's value in that column, times the gradient of its output. The ranks
/// exchange these two factors, which are far smaller than the rows, and each rank makes the whole update. Samples are
/// added in the order of their positions, on any number of ranks and threads.
class RowUpdate {
 public:
  /// `context` and `program` must outlive this object.
  RowUpdate(ExecutionContext& context, const Program& program, const ParameterGroups& groups);

  void start_step() { records_.clear(); }
  void add(const Batch& share, std::span<const float> output_gradients);

  /// Collective. Gathers every rank's samples. Call it after the step's last add().
  void exchange(GradientReducer& reducer);

  /// The sum of the squares of the rows' gradients.
  double sum_of_squares();

  /// Updates one worker's share of the rows. Each worker calls it on its own thread, with the whole `arrays`.
  void update(int worker, const UpdateRule& run_rule, const UpdateArrays& arrays);

 private:
  static constexpr size_t kBuckets = 256;

  struct SampleView {
    int64_t position;
    int64_t count;
    const float* gradient;
    const uint32_t* places;
    const float* values;
  };

  /// One worker's rows, each with a list of its terms.
  struct alignas(64) Share {
    struct Row {
      uint32_t column;
      int32_t first;
      int32_t last;
    };
    struct Term {
      const float* gradient;
      float value;
      int32_t next;
    };
    std::vector<Row> rows;
    std::vector<Term> terms;
    std::vector<int32_t> table;
    std::vector<RowAddition> additions;
    std::vector<float> gradient;  ///< one row's gradient
    bool is_grouped = false;
  };

  void apply_sgd(int worker, float factor, float* rows);
  Share& grouped(int worker);
  const float* gradient_of(Share& share, const Share::Row& row) const;

  ExecutionContext& context_;
  int64_t first_weight_;
  int64_t first_state_;
  int64_t width_;
  GroupSettings settings_;
  Bytes records_;
  std::vector<SampleView> samples_;
  int64_t entries_ = 0;
  std::vector<Share> shares_;
};

}  // namespace convoy
