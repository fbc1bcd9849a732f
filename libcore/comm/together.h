#pragma once

#include <exception>
#include <optional>
#include <string>
#include <type_traits>

#include "base/error.h"
#include "base/function_ref.h"
#include "comm/communicator.h"

// Makes the ranks fail together: no rank is left waiting for another, and the message is printed once.

namespace convoy {

/// An Error that all ranks throw at the same point. Rank 0 prints it, and all ranks exit cleanly. In a job of several
/// ranks, any other exception that escapes aborts the job.
class SharedError : public Error {
 public:
  explicit SharedError(const Error& error) : Error(error) {}
};

/// Collective. If `failure` is set on any rank, every rank throws the lowest such rank's error as a SharedError.
void share_failure(Communicator& ranks, const std::exception_ptr& failure);

/// Collective. Runs `work` and returns its result. If `work` throws on any rank, every rank throws a SharedError.
/// `work` must call no collective.
template <typename Work>
auto together(Communicator& ranks, const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    share_failure(ranks, failure);
  } else {
    std::optional<decltype(work())> result;
    together(ranks, [&] { result.emplace(work()); });
    return std::move(*result);
  }
}

/// Collective. As together(), for work that only rank 0 does.
void on_root(Communicator& ranks, FunctionRef<void()> work);

/// Collective. Throws a SharedError that names the ranks whose `value` is not rank 0's: "`what` differ: ...".
void require_agreement(Communicator& ranks, const std::string& value, const std::string& what, const std::string& hint);

}  // namespace convoy
