#pragma once

// Forces an aborted job to end, even though parts of it do not respond.

namespace convoy {

/// Ends this process with status 1 after `seconds`, whatever its other threads are stuck in.
void exit_in(double seconds);

/// Forks a process that kills mpirun if mpirun is still running after `seconds`. Open MPI's mpirun would otherwise wait
/// for each host's daemon, even an unreachable one. Does nothing if this process was started by such a daemon, or not
/// by mpirun at all.
void end_mpirun_in(double seconds);

}  // namespace convoy
