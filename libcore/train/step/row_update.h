#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/loading/batch_filler.h"
#include "plan/program.h"
#include "runtime/execution_context.h"
#include "train/step/gradient_reducer.h"

namespace convoy {

/// Updates the weight of a stem that updates_rows. A row's gradient is the sum of each sample's entry there, times the
/// gradient of that sample's output. So the ranks exchange those two, which are far smaller than the rows, and each
/// makes the whole update. Samples are added in the order of their positions, whatever the ranks and threads.
class RowUpdate {
 public:
  /// Both must outlive it.
  RowUpdate(ExecutionContext& context, const Program& program);

  void start_step() { records_.clear(); }
  void add(const Batch& share, std::span<const float> output_gradients);

  /// Collective, after the last add().
  void exchange(GradientReducer& reducer);

  /// Of the rows' gradients.
  double sum_of_squares();

  /// For each of the workshop's workers, on its thread. `arrays` are whole.
  void update(int worker, const UpdateRule& rule, const UpdateArrays& arrays);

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
    std::vector<float> gradient;  ///< of one row
    bool is_grouped = false;
  };

  void descend(int worker, float factor, float* rows);
  Share& grouped(int worker);
  const float* gradient_of(Share& share, const Share::Row& row) const;

  ExecutionContext& context_;
  int64_t first_weight_;
  int64_t first_state_;
  int64_t width_;
  Bytes records_;
  std::vector<SampleView> samples_;
  int64_t entries_ = 0;
  std::vector<Share> shares_;
};

}  // namespace convoy
