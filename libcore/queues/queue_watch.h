#pragma once

#include "queues/job_folder.h"
#include "queues/schedulers/scheduler.h"

namespace convoy {

/// Waits until the scheduler has none of a submission's jobs left. If a job could not queue its successor, this does.
void wait_for_submission(const Scheduler& scheduler, const JobFolder& folder, int max_jobs);

}  // namespace convoy
