#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/outcome.h"
#include "comm/communicator.h"
#include "model/input_options.h"
#include "runtime/compute_options.h"

namespace convoy {

struct EvalOptions {
  Path model;  ///< a model file or a run folder
  std::vector<Path> data;
  Path predictions;                  ///< the CSV file or the folder to write, or empty
  Path npy;                          ///< the array of raw outputs to write, or empty
  std::optional<std::string> layer;  ///< the layer whose outputs those are, in place of the last
  bool force = false;
  std::optional<std::string> network;  ///< this, `scaling` and `images` describe weights that convoy did not write
  ScalingOptions scaling;
  ImageOptions images;
  ComputeOptions compute;
};

/// Runs the tool `eval`. Collective; rank 0 gets the outcome.
Outcome evaluate_model(const EvalOptions& options, Communicator& ranks);

}  // namespace convoy
