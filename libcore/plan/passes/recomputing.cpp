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
    int64_t kept = kept_values();
    for (const Call& call : calls_) {
      if (std::holds_alternative<Concat>(call.op)) drop_skip_join(call, kept);
    }
    kept = kept_values();
    for (const Call& call : calls_) {
      if (is_any<Conv, Conv3d>(call.op) && can_repeat(call) && is_large_and_cheap(call, call.flops(), kept))
        drop_output(call);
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

  bool is_large_and_cheap(const Call& call, int64_t flops, int64_t kept) const {
    const int64_t values = program_.tensors[call.writes[0].tensor].place.size();
    const double memory = static_cast<double>(values) / static_cast<double>(kept);
    const double work = static_cast<double>(flops) / static_cast<double>(program_.flops());
    return values >= kLeastRemadeValues && memory >= std::max(kLeastShareOfMemory, kMemorySavedPerWork * work);
  }

  /// A U-Net's largest tensor joins a skip connection to an upsampled tensor. Both follow cheaply from what is kept.
  void drop_skip_join(const Call& join, int64_t kept) {
    std::vector<const Call*> steps;
    int64_t flops = 0;
    for (const Operand& read : join.reads) {
      for (TensorId tensor = read.tensor; !is_kept_[tensor] && !makers_.contains(tensor);) {
        const auto maker = std::ranges::find(calls_, tensor, [](const Call& call) { return call.writes[0].tensor; });
        if (maker == calls_.end() || !is_any<ConvTranspose, ConvTranspose3d, Resize, Pad>(maker->op)) return;
        steps.push_back(&*maker);
        flops += maker->flops();
        tensor = maker->reads[0].tensor;
      }
    }
    const TensorId output = join.writes[0].tensor;
    if (steps.empty() || !is_kept_[output] || output == program_.outputs || !is_large_and_cheap(join, flops, kept))
      return;
    for (const Call* step : steps) drop_output(*step);
    drop_output(join);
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
    // A skip connection is next needed much later, so the copies that a join's inputs took are not held until then.
    const bool is_join = std::holds_alternative<Concat>(maker.op);
    const TensorId own = copy->second;
    add(std::move(maker));
    if (is_join) std::erase_if(copies_, [&](const auto& other) { return other.second > own; });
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
