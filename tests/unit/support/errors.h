#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/error.h"

namespace convoy {

/// The message and, on a second line, the hint of the Error that `action` throws. Fails the test if there is none.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.hint().empty() ? error.what() : error.what() + ("\nhint: " + error.hint());
  }
  ADD_FAILURE() << "no Error was thrown";
  return {};
}

/// For EXPECT_TRUE, which then prints both texts on failure.
inline testing::AssertionResult mentions(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in: " << text;
}

/// For EXPECT_TRUE: `action` throws an Error whose message or hint holds `part`.
template <typename Action>
testing::AssertionResult fails_with(std::string_view part, Action action) {
  return mentions(error_of(action), part);
}

}  // namespace convoy
