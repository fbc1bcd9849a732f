#pragma once

#include "model/model.h"
#include "runtime/device_choice.h"
#include "runtime/executor.h"

namespace convoy {

/// Runs a model in this process alone, on the CPU. Construct, use and destroy it on one thread, which becomes worker 0.
class Predictor {
 public:
  Predictor(Model model, std::optional<int> threads);

  /// See api::Model. A Number is a float or a double.
  template <typename Number>
  std::vector<Number> predict(std::span<const Number> inputs);
  template <typename Number>
  std::vector<Number> predict(const Dataset& data);

  void allow_any_scale() { info_.preprocessing.any_scale = true; }

 private:
  /// Builds the program and buffers for raw inputs. This waits for the first such call, because they may take much
  /// memory that a sparse data set would not need.
  void prepare_raw_path();
  template <typename Number>
  void run_chunk(std::span<const Number> inputs, std::vector<Number>& predictions);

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
