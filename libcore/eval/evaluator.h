#pragma once

#include "base/io/progress.h"
#include "comm/communicator.h"
#include "eval/answer_sink.h"
#include "eval/metrics.h"
#include "eval/sample_sums.h"
#include "eval/scorer.h"
#include "model/model.h"
#include "runtime/compute_options.h"
#include "runtime/device_choice.h"
#include "runtime/executor.h"

namespace convoy {

/// AUC needs a softmax of each sample and a sort for each class. Up to this many classes, that counts as cheap.
constexpr int64_t kMostClassesOfCheapAuc = 32;

/// The workers for scoring `data`. A short job gets only the threads that it keeps busy for longer than they take to
/// start, and large windows get few workers of many threads.
WorkSplit evaluation_workers(const ChosenDevice& chosen, int threads, const ModelInfo& given, const Dataset& data);

/// Whether `data` has what the model's answers are compared with.
inline bool can_score(const Preprocessing& model, const Dataset& data) {
  return model.reconstructs_input || model.targets.kind == TargetKind::NextToken ||
         data.schema().targets.kind != TargetKind::None;
}

/// One rank's part in an evaluation. Constructing it allocates little, so that its memory needs can be checked first.
///
/// On an accelerator, the rounding of a sample's outputs depends on the size of its micro-batch and on its place there.
/// So the data is cut into the same micro-batches on any number of ranks, and the last one is padded.
struct EvaluationPlan {
  /// Throws Error if `data` does not fit the model. `workers` gives the numbers of workers and of their threads.
  /// `updates_rows` must match the training program whose weights will be scored. The raw outputs for next tokens are
  /// so many that they are kept only with `wants_outputs`.
  EvaluationPlan(const ModelInfo& model, const Dataset& data, const Communicator& ranks, const WorkSplit& workers,
                 const ComputeOptions& options, const Device& device, bool updates_rows = false,
                 bool wants_outputs = false);

  /// Leaves out the scores that are neither cheap nor `monitored`. Without this call, all scores are computed.
  void drop_costly_scores(Score monitored);

  /// Whether the answers are scored.
  bool is_scored() const { return wants_scores && !cut_inputs && can_score(preprocessing, data); }
  ScorerSettings scorer_settings() const;
  Range chunk_of(int64_t chunk) const;
  int64_t device_bytes() const { return worker_memory_bytes(program, split); }
  /// The raw outputs that an Answer has.
  int64_t kept_outputs() const;
  int64_t host_bytes() const;

  std::shared_ptr<const Dataset> view;  ///< from view_for_model()
  const Dataset& data;                  ///< that view, in which a window is a sample
  Preprocessing preprocessing;
  SampleEncoder encoder;
  Program program;
  WorkSplit split;
  Range positions;  ///< this rank's range of the stored order, so that it reads only its own blocks
  int64_t chunks = 1;
  bool pads = false;
  bool wants_scores = true;
  bool wants_auc = true;  ///< and, for several labels, the average precision
  bool is_one_vs_rest;
  /// The result of cut_at_layer(), if the model was cut. An Answer then has only its raw outputs.
  std::optional<std::vector<size_t>> cut_inputs;
};

/// Scores the current weights of an ExecutionContext on a data set. It can be run many times.
class Evaluator {
 public:
  Evaluator(ExecutionContext& context, EvaluationPlan plan);

  /// Collective, and fails on all ranks together. Every sample counts once, and rank 0 alone gets the metrics.
  /// `predictions` gets every sample's answer; it is null on all ranks or on none.
  std::optional<Metrics> evaluate(Communicator& ranks, Progress* progress, AnswerSink* predictions = nullptr);

 private:
  void run_network(const Batch& batch);

  /// `scorer` and `predictions` may be null.
  void take_answers(const Batch& batch, SampleSums<double>& losses, Scorer* scorer, AnswerSink* predictions);

  EvaluationPlan plan_;
  Executor executor_;
  Loader loader_;
  Batch padded_;  // a copy of the batch, if it is padded or the network was cut
  ThreadPool& threads_;
  std::vector<Answer> answers_;  // of one chunk
  double forward_seconds_ = 0;   // of the current evaluation
};

}  // namespace convoy
