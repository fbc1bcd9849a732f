#pragma once

#include "queues/job_folder.h"
#include "queues/scheduler.h"

namespace convoy {

/// Returns when the scheduler has none of a submission's jobs left. Queues each successor that a job could not.
void wait_for_submission(const Scheduler& scheduler, const JobFolder& folder, int max_jobs);

}  // namespace convoy
