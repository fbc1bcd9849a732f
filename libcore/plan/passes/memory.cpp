#include <algorithm>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

// The activations of so small a sample stay in the caches from one step to the next.
constexpr int64_t kMostCachedValues = int64_t{1} << 19;

/// Space that holds one tensor, or a chain of them that are each written over the last.
struct Slot {
  std::vector<TensorId> tensors;
  Range calls;  ///< while it is in use
  int64_t values = 0;
  int64_t offset = 0;
};

/// For each tensor, the calls from its writer to its last reader.
std::vector<Range> lifetimes_of(const Program& program) {
  const int64_t calls = std::ssize(program.calls);
  std::vector<Range> lifetimes(program.tensors.size());
  for (int64_t i = 0; i < calls; ++i) {
    for (const Operand& write : program.calls[i].writes) lifetimes[write.tensor] = {i, i + 1};
    for (const Operand& read : program.calls[i].reads) lifetimes[read.tensor].end = i + 1;
  }
  for (const TensorId input : program.inputs) lifetimes[input] = {-1, std::max<int64_t>(1, lifetimes[input].end)};
  lifetimes[program.targets].begin = -1;
  lifetimes[program.targets].end = lifetimes[program.losses].end = calls + 1;
  if (program.keeps_outputs) lifetimes[program.outputs].end = calls + 1;
  return lifetimes;
}

std::vector<Slot> make_slots(const Program& program, bool reuse) {
  const std::vector<Range> lifetimes = lifetimes_of(program);
  std::vector<Slot> slots;
  std::vector<size_t> slot_of(program.tensors.size());
  const auto add = [&](TensorId id) {
    slot_of[id] = slots.size();
    const Range always{-1, std::ssize(program.calls) + 1};
    slots.push_back(
        {{id}, reuse ? lifetimes[id] : always, round_up(program.tensors[id].extent().size(), kParameterAlignment)});
  };
  for (const TensorId input : program.inputs) add(input);
  add(program.targets);
  for (int64_t i = 0; i < std::ssize(program.calls); ++i) {
    const Call& call = program.calls[i];
    const TensorId source = call.reads[0].tensor;
    for (const Operand& write : call.writes) {
      if (program.tensors[write.tensor].space != Space::Arena) continue;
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
int64_t lowest_free_offset(const Slot& slot, const std::vector<const Slot*>& placed, bool mixes_sizes) {
  int64_t offset = 0;
  for (const Slot* other : placed) {
    if (!slot.calls.overlaps(other->calls) && (mixes_sizes || slot.values == other->values)) continue;
    if (offset + slot.values <= other->offset) break;
    offset = std::max(offset, other->offset + other->values);
  }
  return offset;
}

/// Returns the values that they take in all. Unless it `mixes_sizes`, only slots of one size share memory.
int64_t place_slots(std::vector<Slot>& slots, Space space, bool mixes_sizes, Program& program) {
  // Largest first, so that small tensors fill the gaps.
  std::ranges::stable_sort(slots, std::greater(), &Slot::values);
  std::vector<const Slot*> placed;
  int64_t values = 0;
  for (Slot& slot : slots) {
    slot.offset = lowest_free_offset(slot, placed, mixes_sizes);
    placed.insert(std::ranges::upper_bound(placed, slot.offset, std::less(), &Slot::offset), &slot);
    values = std::max(values, slot.offset + slot.values);
    for (const TensorId id : slot.tensors) {
      ProgramTensor& tensor = program.tensors[id];
      tensor.space = space;
      tensor.place = {slot.offset, slot.offset + tensor.place.size()};
    }
  }
  return values;
}

}  // namespace

void place_tensors(Program& program, bool reuse) {
  std::vector<Slot> lasting;
  std::vector<std::vector<Slot>> by_group(program.groups.size());
  for (Slot& slot : make_slots(program, reuse)) {
    const CallGroup* first = program.group_of(slot.calls.begin);
    const CallGroup* last = program.group_of(slot.calls.end - 1);
    if (first != nullptr && first == last && !first->is_tiled && first->calls.size() > 1) {
      by_group[first - program.groups.data()].push_back(std::move(slot));
      continue;
    }
    // Other tasks are at other calls of the group.
    if (first != nullptr) slot.calls.begin = first->calls.begin;
    if (last != nullptr) slot.calls.end = last->calls.end;
    lasting.push_back(std::move(slot));
  }
  // Tensors of one size keep each sample at one address, so a core does not write to lines in another core's cache.
  // That takes more memory, which does not pay for large samples, or on a device that chains no calls.
  program.arena_values = place_slots(lasting, Space::Arena, false, program);
  if (program.arena_values > kMostCachedValues || by_group.size() == program.calls.size())
    program.arena_values = place_slots(lasting, Space::Arena, true, program);
  for (size_t i = 0; i < by_group.size(); ++i)
    program.groups[i].values = place_slots(by_group[i], Space::Piece, true, program);
}

}  // namespace convoy
