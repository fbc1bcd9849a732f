#pragma once

#include "train/config/job_resources.h"

namespace convoy {

/// The seconds of some steps on the plan's rank, with every exchange left out. It takes a second, or three steps.
std::vector<double> time_steps(const TrainSetup& setup, const JobResources& resources);

/// The mean of the longest of `ranks` times, each drawn from `seconds`.
double expected_slowest(std::vector<double> seconds, int ranks);

/// What compressing a whole gradient adds to its sum.
double time_compression(const TrainSetup& setup, const Compression& compression);

}  // namespace convoy
