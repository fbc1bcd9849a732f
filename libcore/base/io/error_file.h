#pragma once

namespace convoy {

/// The environment variable that names a file to which a tool writes its error message, once all ranks agree on the
/// error. mpirun exits with 1 both for such an error and for a lost node; the file tells a job script which happened.
constexpr const char* kErrorFileVariable = "CONVOY_ERROR_FILE";

}  // namespace convoy
