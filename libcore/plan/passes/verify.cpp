#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program) {}

  void verify() {
    for (const TensorId input : program_.inputs) write(input);
    write(program_.targets);
    CallGroup last;
    for (const CallGroup& group : program_.groups) {
      if (group.calls.begin != last.calls.end) throw std::logic_error("the plan's groups have a gap");
      for (int64_t i = group.calls.begin; i < group.calls.end; ++i) check_call(program_.calls.at(i));
      finish_group(group);
      check_finished({last.finished_gradient, group.finished_gradient});
      if (group.norm_sync) synced_.insert(group.norm_sync->tensor);
      last = group;
    }
    if (last.calls.end != std::ssize(program_.calls) || last.finished_gradient != program_.gradient_values)
      throw std::logic_error("the plan's groups stop short");
    for (const TensorId id : {program_.targets, program_.outputs, program_.losses})
      require(whole_.contains(id) || (id == program_.outputs && !program_.keeps_outputs), id, "is gone at the end");
  }

 private:
  void require(bool holds, TensorId id, const char* fault) const {
    if (!holds) throw std::logic_error(fmt::format("in the plan, \"{}\" {}", program_.tensors[id].name, fault));
  }

  bool share_memory(TensorId one, TensorId other) const {
    return program_.tensors[one].space == program_.tensors[other].space &&
           program_.tensors[one].extent().overlaps(program_.tensors[other].extent());
  }

  void write(TensorId id) {
    std::erase_if(whole_, [&](TensorId other) { return share_memory(id, other); });
    whole_.insert(id);
  }

  void check_size(const Call& call, const Operand& operand) const {
    if (call.is_sparse_prefix()) return;
    const ProgramTensor& tensor = program_.tensors.at(operand.tensor);
    require(tensor.place.size() == value_count(call.op, call.input, operand.role, call.other), operand.tensor,
            "has the wrong size");
  }

  /// Returns the call's tensors in the arena.
  std::set<TensorId> check_room(const Call& call, int64_t piece_values) const {
    std::set<TensorId> lasting;
    for (const auto* operands : {&call.reads, &call.writes}) {
      for (const auto& [role, id] : *operands) {
        const Space space = program_.tensors[id].space;
        const int64_t end = program_.tensors[id].extent().end;
        require(space != Space::Arena || end <= program_.arena_values, id, "lies outside the arena");
        require(space != Space::Piece || end <= piece_values, id, "lies outside its chain's memory");
        if (space == Space::Arena) lasting.insert(id);
      }
    }
    return lasting;
  }

  /// A task must leave the samples of the others alone, so two tensors of a chain may share memory only sample for
  /// sample. In a tiled group they may share none, and no call may read what another writes.
  void finish_group(const CallGroup& group) {
    std::set<TensorId> lasting;
    std::set<TensorId> written;
    for (int64_t i = group.calls.begin; i < group.calls.end; ++i) {
      const Call& call = program_.calls[i];
      lasting.merge(check_room(call, group.values));
      for (const Operand& read : call.reads)
        require(!group.is_tiled || !written.contains(read.tensor), read.tensor, "is read while tiles are written");
      for (const Operand& write : call.writes) written.insert(write.tensor);
    }
    for (const TensorId one : lasting) {
      for (const TensorId other : lasting) {
        const bool may_share =
            group.is_tiled ? one == other : program_.tensors[one].place == program_.tensors[other].place;
        require(may_share || !share_memory(one, other), one, "is overwritten by another task");
      }
    }
    std::erase_if(whole_, [&](TensorId id) { return program_.tensors[id].space == Space::Piece; });
  }

  void check_call(const Call& call) {
    for (const Operand& read : call.reads) {
      check_size(call, read);
      require(is_parameter(read.role) || whole_.contains(read.tensor), read.tensor, "is read when it holds nothing");
      if (read.role == Role::Statistics || read.role == Role::GradientStatistics) {
        const bool wants_own = call.pass == Pass::BackwardWeights;
        require(synced_.contains(read.tensor) != wants_own, read.tensor, "is read on the wrong side of its sync");
      }
      for (const Operand& written : call.writes) {
        const bool allowed = call.in_place && &read == call.reads.data() && &written == call.writes.data() &&
                             program_.tensors[read.tensor].extent() == program_.tensors[written.tensor].extent();
        require(allowed || !share_memory(read.tensor, written.tensor), read.tensor, "is overwritten while it is read");
      }
    }
    for (const Operand& written : call.writes) {
      check_size(call, written);
      require(!call.adds_to_previous || whole_.contains(written.tensor) ||
                  program_.tensors[written.tensor].space == Space::Discarded,
              written.tensor, "is added to before it is written");
      if (program_.tensors[written.tensor].space != Space::Discarded) write(written.tensor);
    }
  }

  void check_finished(Range gradient) const {
    for (TensorId id = 0; id < program_.tensors.size(); ++id) {
      const ProgramTensor& tensor = program_.tensors[id];
      if (tensor.space == Space::Gradients && tensor.place.overlaps(gradient))
        require(whole_.contains(id), id, "is exchanged before it is written");
    }
  }

  const Program& program_;
  std::set<TensorId> whole_;  // the tensors whose values are in memory
  std::set<TensorId> synced_;
};

}  // namespace

void verify(const Program& program) { Verifier(program).verify(); }

}  // namespace convoy
