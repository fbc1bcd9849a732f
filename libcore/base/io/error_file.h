#pragma once

namespace convoy {

/// Names a file for the message of an error that a tool's ranks have agreed on. mpirun's status is 1 both for such an
/// error and for a lost node, and the file tells a job script which of the two it was.
constexpr const char* kErrorFileVariable = "CONVOY_ERROR_FILE";

}  // namespace convoy
