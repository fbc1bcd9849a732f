#include "train/control/sample_audit.h"

#include <gtest/gtest.h>

#include "support/ranks.h"

namespace convoy {
namespace {

/// Three ranks resume an epoch of 12 samples after 4, deal out `positions`, and expect `expected` samples in all.
void audit_positions(Communicator& ranks, const std::vector<int64_t>& positions, int64_t expected) {
  std::vector<BlockEntry> blocks(2);
  blocks[0].samples = 5;
  blocks[1].samples = 7;
  blocks[0].body_bytes = blocks[1].body_bytes = 100;
  const SampleOrder order(blocks, 1, 0);
  SampleAudit accounts(blocks, ranks.rank(), ranks.size());
  accounts.start_epoch(order, 4);
  for (size_t i = ranks.rank(); i < positions.size(); i += ranks.size()) {
    SampleChecksum used;
    used.add(order[positions[i]]);
    accounts.enter(used);
  }
  accounts.audit(ranks, 1, expected);
}

std::string audit_failure(const std::vector<int64_t>& positions, int64_t expected) {
  return shared_error_of(3, [&](Communicator& ranks) { audit_positions(ranks, positions, expected); }).what();
}

TEST(SampleAudit, PassWhenEachSampleIsUsedOnce) {
  on_ranks(3, [](Communicator& ranks) { audit_positions(ranks, {4, 5, 6, 7, 8, 9, 10, 11}, 12); });
  on_ranks(3, [](Communicator& ranks) { audit_positions(ranks, {4, 5}, 6); });
}

TEST(SampleAudit, NameASampleThatIsMissingOrRepeated) {
  EXPECT_EQ(audit_failure({4, 5, 6, 7, 8, 9, 10}, 12), "in epoch 2 the ranks used 11 samples instead of 12");
  EXPECT_EQ(audit_failure({4, 5, 5}, 6), "in epoch 2 the ranks used 7 samples instead of 6");
  EXPECT_EQ(audit_failure({4, 5, 6, 7, 8, 9, 10, 3}, 12),
            "in epoch 2 the ranks used some samples twice and others not at all");
}

}  // namespace
}  // namespace convoy
