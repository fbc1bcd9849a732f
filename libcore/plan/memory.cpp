#include "plan/memory.h"

#include <algorithm>

namespace convoy {
namespace {

/// Space that holds one tensor, or a chain of them that are each written over the last.
struct Slot {
  std::vector<TensorId> tensors;
  Range calls;  ///< while it is in use
  int64_t values = 0;
  int64_t offset = 0;
};

/// For each tensor, the calls from its writer to its last reader.
std::vector<Range> lifetimes_of(const Plan& plan) {
  const int64_t calls = std::ssize(plan.calls);
  std::vector<Range> lifetimes(plan.tensors.size());
  for (int64_t i = 0; i < calls; ++i) {
    for (const Operand& write : plan.calls[i].writes) lifetimes[write.tensor] = {i, i + 1};
    for (const Operand& read : plan.calls[i].reads) lifetimes[read.tensor].end = i + 1;
  }
  lifetimes[plan.targets].end = lifetimes[plan.outputs].end = lifetimes[plan.losses].end = calls + 1;
  return lifetimes;
}

std::vector<Slot> make_slots(const Plan& plan, bool reuse) {
  const std::vector<Range> lifetimes = lifetimes_of(plan);
  std::vector<Slot> slots;
  std::vector<size_t> slot_of(plan.tensors.size());
  const auto add = [&](TensorId id) {
    slot_of[id] = slots.size();
    const Range always{0, std::ssize(plan.calls)};
    slots.push_back(
        {{id}, reuse ? lifetimes[id] : always, round_up(plan.tensors[id].extent().size(), kParameterAlignment)});
  };
  add(plan.inputs);
  add(plan.targets);
  for (int64_t i = 0; i < std::ssize(plan.calls); ++i) {
    const Call& call = plan.calls[i];
    const TensorId source = call.reads[0].tensor;
    for (const Operand& write : call.writes) {
      if (plan.tensors[write.tensor].space != Space::Arena) continue;
      if (reuse && call.in_place && &write == call.writes.data() && lifetimes[source].end == i + 1) {
        slot_of[write.tensor] = slot_of[source];
        slots[slot_of[source]].tensors.push_back(write.tensor);
        slots[slot_of[source]].calls.end = lifetimes[write.tensor].end;
      } else {
        add(write.tensor);
      }
    }
  }
  return slots;
}

/// The lowest offset at which `slot` meets none of `placed`, which are sorted by offset.
int64_t lowest_free_offset(const Slot& slot, const std::vector<const Slot*>& placed) {
  int64_t offset = 0;
  for (const Slot* other : placed) {
    if (!slot.calls.overlaps(other->calls)) continue;
    if (offset + slot.values <= other->offset) break;
    offset = std::max(offset, other->offset + other->values);
  }
  return offset;
}

}  // namespace

void place_tensors(Plan& plan, bool reuse) {
  std::vector<Slot> slots = make_slots(plan, reuse);
  // Largest first, so that small tensors fill the gaps.
  std::ranges::stable_sort(slots, std::greater(), &Slot::values);
  std::vector<const Slot*> placed;
  for (Slot& slot : slots) {
    slot.offset = lowest_free_offset(slot, placed);
    placed.insert(std::ranges::upper_bound(placed, slot.offset, std::less(), &Slot::offset), &slot);
    plan.arena_values = std::max(plan.arena_values, slot.offset + slot.values);
    for (const TensorId id : slot.tensors) {
      Range& place = plan.tensors[id].place;
      place = {slot.offset, slot.offset + place.size()};
    }
  }
}

}  // namespace convoy
