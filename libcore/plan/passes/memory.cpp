#include "plan/passes/memory.h"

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
  lifetimes[plan.inputs].begin = lifetimes[plan.targets].begin = -1;
  lifetimes[plan.targets].end = lifetimes[plan.outputs].end = lifetimes[plan.losses].end = calls + 1;
  return lifetimes;
}

std::vector<Slot> make_slots(const Plan& plan, bool reuse) {
  const std::vector<Range> lifetimes = lifetimes_of(plan);
  std::vector<Slot> slots;
  std::vector<size_t> slot_of(plan.tensors.size());
  const auto add = [&](TensorId id) {
    slot_of[id] = slots.size();
    const Range always{-1, std::ssize(plan.calls) + 1};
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

/// Returns the values that they take in all.
int64_t place_slots(std::vector<Slot>& slots, Space space, Plan& plan) {
  // Largest first, so that small tensors fill the gaps.
  std::ranges::stable_sort(slots, std::greater(), &Slot::values);
  std::vector<const Slot*> placed;
  int64_t values = 0;
  for (Slot& slot : slots) {
    slot.offset = lowest_free_offset(slot, placed);
    placed.insert(std::ranges::upper_bound(placed, slot.offset, std::less(), &Slot::offset), &slot);
    values = std::max(values, slot.offset + slot.values);
    for (const TensorId id : slot.tensors) {
      PlanTensor& tensor = plan.tensors[id];
      tensor.space = space;
      tensor.place = {slot.offset, slot.offset + tensor.place.size()};
    }
  }
  return values;
}

}  // namespace

void place_tensors(Plan& plan, bool reuse) {
  std::vector<Slot> lasting;
  std::vector<std::vector<Slot>> by_chain(plan.chains.size());
  for (Slot& slot : make_slots(plan, reuse)) {
    const CallChain* first = plan.chain_of(slot.calls.begin);
    const CallChain* last = plan.chain_of(slot.calls.end - 1);
    if (first != nullptr && first == last) {
      by_chain[first - plan.chains.data()].push_back(std::move(slot));
      continue;
    }
    // Other pieces are at other calls of the chain.
    if (first != nullptr) slot.calls.begin = first->calls.begin;
    if (last != nullptr) slot.calls.end = last->calls.end;
    lasting.push_back(std::move(slot));
  }
  plan.arena_values = place_slots(lasting, Space::Arena, plan);
  for (size_t i = 0; i < by_chain.size(); ++i) plan.chains[i].values = place_slots(by_chain[i], Space::Piece, plan);
}

}  // namespace convoy
