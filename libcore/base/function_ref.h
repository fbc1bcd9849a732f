#pragma once

#include <type_traits>
#include <utility>

namespace convoy {

template <typename Signature>
class FunctionRef;

/// A non-owning reference to a callable, for use as a parameter. Unlike std::function it never allocates. It must not
/// outlive the callable.
template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <typename Callable>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor): stands in for the lambda itself
      : callable_(&callable), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, std::forward<Arguments>(arguments)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace convoy
