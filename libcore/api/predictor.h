#pragma once

#include "model/model.h"
#include "run/device_choice.h"
#include "run/executor.h"

namespace convoy {

/// Runs a model in this process alone, on the CPU. Make it, use it and destroy it on one thread, which becomes a
/// worker.
class Predictor {
 public:
  Predictor(Model model, std::optional<int> threads);

  /// See api::Model.
  std::vector<float> predict(std::span<const float> inputs);
  std::vector<float> predict(const Dataset& data);

 private:
  /// Plans for raw inputs, which is put off because it may take much room that sparse data would not need.
  void prepare_raw_path();
  void run_round(std::span<const float> inputs, int64_t micro_batch, std::vector<float>& predictions);

  ModelInfo info_;
  std::unique_ptr<Communicator> ranks_;
  ComputeOptions options_;
  Placement placement_;
  ChosenDevice chosen_;
  WorkSplit workers_;
  Workshop workshop_;

  std::unique_ptr<InputEncoder> raw_encoder_;
  std::optional<Executor> raw_executor_;
  Batch round_;
};

}  // namespace convoy
