#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "comm/threads/thread_communicator.h"
#include "comm/together.h"
#include "support/wrapped_communicator.h"

namespace convoy {

/// Runs `work(communicator)` on `size` ranks that are threads. In `work`, use EXPECT and not ASSERT: a rank that
/// returns early leaves the others waiting.
template <typename Work>
void on_ranks(int size, const Work& work, int hosts = 1) {
  const std::vector<std::unique_ptr<Communicator>> ranks = make_thread_communicators(size, hosts);
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (const std::unique_ptr<Communicator>& rank : ranks) {
    threads.emplace_back([&work, &communicator = *rank] {
      SCOPED_TRACE("rank " + std::to_string(communicator.rank()) + " of " + std::to_string(communicator.size()));
      EXPECT_NO_THROW(work(communicator));
    });
  }
}

/// As on_ranks(), and returns the messages that each rank sent and received, as CountingCommunicator counts them.
template <typename Work>
std::vector<int64_t> messages_on_ranks(int size, const Work& work) {
  std::vector<std::atomic<int64_t>> messages(size);
  on_ranks(size, [&](Communicator& ranks) {
    CountingCommunicator counted(ranks, messages[ranks.rank()]);
    work(counted);
  });
  return {messages.begin(), messages.end()};
}

/// The SharedError that `work` throws. Fails the test unless every rank throws the same one.
template <typename Work>
Error shared_error_of(int size, const Work& work) {
  std::vector<Error> errors(size, Error(""));
  on_ranks(size, [&](Communicator& ranks) {
    try {
      work(ranks);
      ADD_FAILURE() << "no SharedError was thrown";
    } catch (const SharedError& error) {
      errors[ranks.rank()] = Error(error.what(), error.hint(), error.kind());
    }
  });
  for (const Error& error : errors) {
    EXPECT_STREQ(error.what(), errors[0].what());
    EXPECT_EQ(error.hint(), errors[0].hint());
    EXPECT_EQ(error.kind(), errors[0].kind());
  }
  return errors[0];
}

}  // namespace convoy
