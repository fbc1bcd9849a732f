#pragma once

#include "model/model.h"
#include "runtime/device_choice.h"
#include "runtime/executor.h"

namespace convoy {

/// Runs a model in this process alone, on the CPU. Make it, use it and destroy it on one thread, which becomes a
/// worker.
class Predictor {
 public:
  Predictor(Model model, std::optional<int> threads);

  /// See api::Model. A Number is a float or a double.
  template <typename Number>
  std::vector<Number> predict(std::span<const Number> inputs);
  template <typename Number>
  std::vector<Number> predict(const Dataset& data);

  void allow_any_scale() { info_.preprocessing.ranges.any_scale = true; }

 private:
  /// Plans for raw inputs, which is put off because it may take much room that sparse data would not need.
  void prepare_raw_path();
  template <typename Number>
  void run_chunk(std::span<const Number> inputs, int64_t micro_batch, std::vector<Number>& predictions);

  ModelInfo info_;
  std::unique_ptr<Communicator> ranks_;
  ComputeOptions options_;
  Placement placement_;
  ChosenDevice chosen_;
  WorkSplit workers_;
  ExecutionContext context_;

  std::unique_ptr<InputEncoder> raw_encoder_;
  std::optional<Executor> raw_executor_;
  Batch chunk_;
};

}  // namespace convoy
