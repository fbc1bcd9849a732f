#pragma once

#include "train/job_setup.h"

namespace convoy {

/// The mean seconds of a step on the plan's rank, with every exchange left out. It takes a second, or three steps.
double time_steps(const TrainingPlan& plan, const JobSetup& setup);

/// What compressing a whole gradient adds to its sum.
double time_compression(const TrainingPlan& plan, const Compression& compression);

}  // namespace convoy
