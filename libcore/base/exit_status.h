#pragma once

#include "base/error.h"

namespace convoy {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitStopped = 75;  ///< EX_TEMPFAIL: the job stopped early, saved its work and can be resumed

inline int exit_status(const Error& error) { return error.kind() == ErrorKind::Usage ? kExitUsage : kExitFailed; }

}  // namespace convoy
