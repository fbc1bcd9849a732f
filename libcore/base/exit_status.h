#pragma once

#include "base/error.h"

namespace convoy {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitStopped = 75;  ///< EX_TEMPFAIL: the job stopped early, saved its work and can be resumed

inline int exit_status(const Error& error) { return error.kind() == ErrorKind::Usage ? kExitUsage : kExitFailed; }

/// The environment variable that names a file to which a tool writes its error message, once all ranks agree on the
/// error. mpirun exits with 1 both for such an error and for a lost node; the file tells a job script which happened.
constexpr const char* kErrorFileVariable = "CONVOY_ERROR_FILE";

}  // namespace convoy
