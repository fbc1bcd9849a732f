#pragma once

#include <memory>
#include <vector>

#include "eval/answer_sink.h"
#include "eval/eval.h"
#include "eval/evaluator.h"

namespace convoy {

/// Call it on rank 0. Throws Error for what is wrong with the paths of the outputs whatever the model is.
void check_eval_outputs(const EvalOptions& options);

/// The files that `eval` writes: those of --predictions and --npy.
class EvalOutputs final : public AnswerSink {
 public:
  /// Throws Error if a path does not suit the model. `model` must outlive this object.
  EvalOutputs(const EvalOptions& options, const ModelInfo& model, const EvaluationPlan& plan,
              const Communicator& ranks);

  bool empty() const { return sinks_.empty(); }
  int64_t memory_bytes() const;

  /// The shape of the array of --npy, if there is one.
  const Shape& array_shape() const { return array_shape_; }

  void add(const Batch& batch, int64_t index, const Answer& answer) override;
  bool wants_probabilities() const override;
  bool is_full() const override;
  void gather(Communicator& ranks) override;
  void finish() override;

 private:
  std::shared_ptr<const Dataset> view_;
  std::vector<std::unique_ptr<AnswerSink>> sinks_;
  Shape array_shape_;
};

}  // namespace convoy
