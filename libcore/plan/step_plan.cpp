#include "plan/step_plan.h"

#include <algorithm>
#include <utility>

namespace convoy {
namespace {

/// For each group, the bucket that is complete after it. Most are empty.
std::vector<Range> closing_buckets(const Program& program, const Bucketing& bucketing) {
  std::vector<Range> buckets;
  int64_t closed = 0;
  for (const CallGroup& group : program.groups) {
    const bool is_last = &group == &program.groups.back();
    const int64_t grain = is_last ? 1 : std::max<int64_t>(1, bucketing.grain);
    const Range ready{closed, group.finished_gradient / grain * grain};
    if (is_last || ready.size() >= bucketing.values) closed = ready.end;
    buckets.push_back({ready.begin, closed});
  }
  return buckets;
}

/// The start of the first bucket that has weights which the group reads.
int64_t first_needed(const Program& program, const CallGroup& group, const std::vector<Range>& buckets) {
  int64_t first = program.gradient_values;
  for (int64_t call = group.calls.begin; call < group.calls.end; ++call) {
    if (const Range own = program.trained_range(program.calls[call]); !own.empty()) first = std::min(first, own.begin);
  }
  const auto bucket = std::ranges::upper_bound(buckets, first, {}, &Range::end);
  return bucket == buckets.end() ? program.gradient_values : bucket->begin;
}

}  // namespace

StepPlan plan_step(const Program& program, int64_t accum_steps, const Bucketing& bucketing) {
  StepPlan plan;
  const std::vector<Range> closing = closing_buckets(program, bucketing);
  std::ranges::remove_copy_if(closing, std::back_inserter(plan.buckets), &Range::empty);
  std::vector<Instruction>& list = plan.instructions;
  // The first layers lie at the end of the flat gradient, so the weights are needed from the end on.
  int64_t packed = program.gradient_values;
  for (int64_t accum_step = 0; accum_step < accum_steps; ++accum_step) {
    list.push_back({Action::Load, accum_step});
    for (size_t group = 0; group < program.groups.size(); ++group) {
      const bool may_wait = bucketing.overlaps_gather && packed > 0 && group + 1 < program.groups.size();
      const int64_t needed = may_wait ? first_needed(program, program.groups[group], plan.buckets) : 0;
      if (needed < packed) list.push_back({Action::Pack, accum_step, group, {needed, std::exchange(packed, needed)}});
      list.push_back({Action::Run, accum_step, group});
      if (program.groups[group].norm_sync) list.push_back({Action::SyncNorm, accum_step, group});
      if (group + 1 == program.groups.size()) list.push_back({Action::Count, accum_step});
      if (accum_step + 1 == accum_steps && !closing[group].empty())
        list.push_back({Action::Reduce, accum_step, group, closing[group]});
    }
  }
  list.push_back({Action::Check});
  list.push_back({Action::Update});
  for (auto bucket = plan.buckets.rbegin(); bucketing.gathers && bucket != plan.buckets.rend(); ++bucket)
    list.push_back({.action = Action::Gather, .gradient = *bucket});
  return plan;
}

}  // namespace convoy
