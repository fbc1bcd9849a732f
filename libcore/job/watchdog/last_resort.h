#pragma once

// For a job that is being aborted, and must end even though parts of it no longer answer.

namespace convoy {

/// Ends this process with status 1 after `seconds`, whatever its other threads are stuck in.
void exit_in(double seconds);

/// Open MPI's mpirun waits for each host's daemon to end, even one that it cannot reach. If this process descends from
/// mpirun, and not from such a daemon, leaves a process behind that kills mpirun unless it has ended in `seconds`.
void end_mpirun_in(double seconds);

}  // namespace convoy
