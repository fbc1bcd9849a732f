#include "train/control/sample_audit.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"

namespace convoy {

SampleAudit::SampleAudit(const std::vector<BlockEntry>& blocks, int rank, int ranks)
    : rank_(rank), ranks_(ranks), stored_(checksum_of_blocks(blocks, Range{0, std::ssize(blocks)}.part(rank, ranks))) {}

void SampleAudit::start_epoch(const SampleOrder& order, int64_t done) {
  used_ = {};
  const Range own = Range{0, done}.part(rank_, ranks_);
  for (int64_t position = own.begin; position < own.end; ++position) used_.add(order[position]);
}

void SampleAudit::audit(Communicator& ranks, int64_t epoch, int64_t expected) const {
  SampleChecksum stored;
  SampleChecksum used;
  for (const auto& [own_stored, own_used] : all_values(ranks, std::array{stored_, used_})) {
    stored += own_stored;
    used += own_used;
  }
  if (used.count == expected && (expected < stored.count || used == stored)) return;
  const std::string fault =
      used.count == expected
          ? "used some samples twice and others not at all"
          : fmt::format("used {} instead of {}", count_text(used.count, "sample"), count_text(expected));
  throw SharedError(Error(fmt::format("in epoch {} the ranks {}", epoch + 1, fault),
                          "run every rank with the same build of convoy; if they have it, please report this"));
}

}  // namespace convoy
