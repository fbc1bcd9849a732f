#pragma once

#include "train/config/job_resources.h"

namespace convoy {

/// Times training steps of the setup's rank, with all exchanges left out, and returns their seconds. Runs for about a
/// second, and for at least three steps.
std::vector<double> time_steps(const TrainSetup& setup, const JobResources& resources);

/// The expected maximum of `ranks` times, each drawn at random from `seconds`.
double expected_slowest(std::vector<double> seconds, int ranks);

/// The seconds that compression adds to the sum of a whole gradient.
double time_compression(const TrainSetup& setup, const Compression& compression);

}  // namespace convoy
