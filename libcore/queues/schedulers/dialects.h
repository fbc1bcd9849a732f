#pragma once

#include "queues/schedulers/scheduler.h"

namespace convoy {

std::unique_ptr<Scheduler> make_pbs_pro();
std::unique_ptr<Scheduler> make_torque();
std::unique_ptr<Scheduler> make_grid_engine();
std::unique_ptr<Scheduler> make_slurm();

}  // namespace convoy
