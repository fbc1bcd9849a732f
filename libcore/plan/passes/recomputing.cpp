#include <algorithm>
#include <map>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

constexpr int64_t kLeastRemadeValues = int64_t{1} << 18;
constexpr double kLeastShareOfMemory = 0.125;
constexpr double kMemorySavedPerWork = 8;

class Recomputer {
 public:
  explicit Recomputer(Program& program) : program_(program), is_kept_(program.tensors.size()) {}

  void run() {
    const auto backward =
        std::ranges::find_if(program_.calls, [](const Call& call) { return is_backward_pass(call.pass); });
    for (auto call = backward; call != program_.calls.end(); ++call) {
      for (const Operand& read : call->reads) is_kept_[read.tensor] = true;
    }
    calls_.assign(program_.calls.begin(), backward);
    for (const Call& call : calls_) {
      if (std::holds_alternative<BatchNorm>(call.op) && can_repeat(call)) drop_output(call);
    }
    const int64_t kept = kept_values();
    for (const Call& call : calls_) {
      if (is_any<Conv, Conv3d>(call.op) && can_repeat(call) && is_large_and_cheap(call, kept)) drop_output(call);
    }
    for (auto call = backward; call != program_.calls.end(); ++call) add(*call);
    program_.calls = std::move(calls_);
  }

 private:
  bool can_repeat(const Call& call) const {
    const TensorId output = call.writes[0].tensor;
    return call.pass == Pass::Forward && !call.is_sparse_prefix() && !call.fusion.adds_other &&
           is_kept_[call.reads[0].tensor] && is_kept_[output] && output != program_.outputs;
  }

  int64_t kept_values() const {
    int64_t values = 0;
    for (const Call& call : calls_) {
      for (const Operand& write : call.writes)
        values += is_kept_[write.tensor] ? program_.tensors[write.tensor].place.size() : 0;
    }
    return values;
  }

  bool is_large_and_cheap(const Call& call, int64_t kept) const {
    const int64_t values = program_.tensors[call.writes[0].tensor].place.size();
    const double memory = static_cast<double>(values) / static_cast<double>(kept);
    const double work =
        2 * static_cast<double>(multiply_adds(call.op, call.input)) / static_cast<double>(program_.flops());
    return values >= kLeastRemadeValues && memory >= std::max(kLeastShareOfMemory, kMemorySavedPerWork * work);
  }

  void drop_output(const Call& call) {
    is_kept_[call.writes[0].tensor] = false;
    makers_.emplace(call.writes[0].tensor, call);
  }

  void add(Call call) {
    for (Operand& read : call.reads) {
      if (makers_.contains(read.tensor)) read.tensor = copy_of(read.tensor);
    }
    calls_.push_back(std::move(call));
  }

  /// Returns the recomputed copy of `tensor`. On first use, adds the call that recomputes it.
  TensorId copy_of(TensorId tensor) {
    const auto [copy, is_new] = copies_.try_emplace(tensor, program_.tensors.size());
    if (!is_new) return copy->second;
    program_.tensors.push_back(program_.tensors[tensor]);
    program_.tensors.back().name += ", again";
    Call maker = makers_.at(tensor);
    maker.writes[0].tensor = copy->second;
    maker.awaits.reset();
    maker.is_repeat = true;
    add(std::move(maker));
    return copy->second;
  }

  Program& program_;
  std::vector<bool> is_kept_;  // for the backward pass
  std::vector<Call> calls_;
  std::map<TensorId, Call> makers_;
  std::map<TensorId, TensorId> copies_;
};

}  // namespace

void recompute_outputs(Program& program) { Recomputer(program).run(); }

}  // namespace convoy
