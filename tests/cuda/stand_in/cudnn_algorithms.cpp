#include "stand_in/cudnn_algorithms.h"

#include <algorithm>

#include "stand_in/settings.h"

namespace stand_in {
namespace {

/// What an algorithm takes.
enum class Reach {
  kNothing,
  kAnything,
  kUndilatedNchw,
  kUnitStepNchw,  // Also packed, and with a filter larger than the padding.
  kThreeByThreeNchw,
};

struct Algorithm {
  Reach reach;
  int rank;  // The least is the "fastest". Those that a caller may have to pass over come first.
  bool needs_workspace = true;
  bool deterministic = true;
  bool tensor_ops = false;
};

/// In the order of each pass's enumeration.
const std::vector<Algorithm>& algorithms_of(Pass pass) {
  using enum Reach;
  static const auto* const kTables = new std::array<std::vector<Algorithm>, 3>{{
      {{.reach = kAnything, .rank = 7, .needs_workspace = false},
       {.reach = kAnything, .rank = 4, .tensor_ops = true},
       {kUndilatedNchw, 5},
       {kNothing, 6},
       {kUnitStepNchw, 2},
       {kUnitStepNchw, 3},
       {kThreeByThreeNchw, 1},
       {.reach = kThreeByThreeNchw, .rank = 0, .tensor_ops = true}},
      {{.reach = kAnything, .rank = 0, .needs_workspace = false, .deterministic = false},
       {.reach = kAnything, .rank = 5, .tensor_ops = true},
       {kUnitStepNchw, 3},
       {kUnitStepNchw, 4},
       {kThreeByThreeNchw, 2},
       {.reach = kThreeByThreeNchw, .rank = 1, .tensor_ops = true}},
      {{.reach = kAnything, .rank = 1, .needs_workspace = false, .deterministic = false},
       {.reach = kAnything, .rank = 5, .tensor_ops = true},
       {kUnitStepNchw, 3},
       {.reach = kUndilatedNchw, .rank = 0, .deterministic = false},
       {kNothing, 6},
       {.reach = kThreeByThreeNchw, .rank = 2, .tensor_ops = true},
       {kUnitStepNchw, 4}},
  }};
  return (*kTables)[static_cast<int>(pass)];
}

bool has_unit_stride(const Operand& tensor, int axis) { return tensor.dims[axis] == 1 || tensor.strides[axis] == 1; }

/// Whether two of its elements may be one in memory.
bool folds_over(const Operand& tensor) {
  std::array<int, 4> axes{0, 1, 2, 3};
  std::sort(axes.begin(), axes.end(), [&](int a, int b) { return tensor.strides[a] < tensor.strides[b]; });
  int64_t span = 1;
  for (const int axis : axes) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] < span) return true;
    span += (tensor.dims[axis] - 1) * tensor.strides[axis];
  }
  return false;
}

bool any_algorithm_may_take(const Convolution& conv) {
  const Number data = conv.x.type;
  const bool types_fit =
      conv.how.compute == Number::kF32 ? data != Number::kF64 : data == conv.how.compute && data != Number::kBf16;
  const bool formats_fit = !conv.channels_last || (has_unit_stride(conv.x, 1) && has_unit_stride(conv.y, 1));
  return types_fit && formats_fit && (data != Number::kBf16 || settings().major >= 8) && !folds_over(conv.output()) &&
         !settings().no_algorithms;
}

bool takes(Reach reach, const Convolution& conv) {
  if (reach == Reach::kNothing || !any_algorithm_may_take(conv)) return false;
  if (reach == Reach::kAnything) return true;
  const std::array ones{1, 1};
  if (conv.channels_last || conv.how.dilation != ones || conv.x.type == Number::kBf16) return false;
  if (reach == Reach::kUndilatedNchw) return true;
  const int64_t rows = conv.w.dims[2], columns = conv.w.dims[3];
  if (conv.how.stride != ones || !has_unit_stride(conv.x, 3) || !has_unit_stride(conv.y, 3)) return false;
  if (rows <= conv.how.padding[0] || columns <= conv.how.padding[1]) return false;
  return reach == Reach::kUnitStepNchw || (rows == 3 && columns == 3);
}

bool is_tensor_math(cudnnMathType_t math) {
  return math == CUDNN_TENSOR_OP_MATH || math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
}

Candidate candidate_for(const Convolution& conv, int index, cudnnMathType_t math) {
  const Algorithm& algorithm = algorithms_of(conv.pass)[index];
  if (!takes(algorithm.reach, conv)) return {index, math, CUDNN_STATUS_NOT_SUPPORTED, 0, algorithm.deterministic};
  // It differs by math type, so an entry's size holds only under the entry's type; and it is no round number.
  const size_t extra = is_tensor_math(math) ? 1028 : math == CUDNN_FMA_MATH ? 516 : 260;
  const size_t bytes = conv.w.bytes() + 4 * conv.y.dims[2] * conv.y.dims[3] * conv.y.dims[0] + extra;
  return {index, math, CUDNN_STATUS_SUCCESS, algorithm.needs_workspace ? bytes : 0, algorithm.deterministic};
}

}  // namespace

Candidate supported_candidate(const Convolution& conv, int algorithm) {
  require(algorithm >= 0 && algorithm < std::ssize(algorithms_of(conv.pass)), CUDNN_STATUS_BAD_PARAM,
          "no such algorithm");
  const Candidate candidate = candidate_for(conv, algorithm, conv.how.math);
  require(candidate.status == CUDNN_STATUS_SUCCESS, candidate.status, "the algorithm does not take this convolution");
  return candidate;
}

std::vector<Candidate> rank_candidates(const Convolution& conv, std::vector<cudnnMathType_t> maths,
                                       size_t workspace_limit) {
  const std::vector<Algorithm>& algorithms = algorithms_of(conv.pass);
  maths.push_back(CUDNN_DEFAULT_MATH);
  std::sort(maths.begin(), maths.end());
  maths.erase(std::unique(maths.begin(), maths.end()), maths.end());
  std::vector<Candidate> candidates;
  for (int index = 0; index < std::ssize(algorithms); ++index) {
    for (const cudnnMathType_t math : maths) {
      if (is_tensor_math(math) && !algorithms[index].tensor_ops) continue;
      Candidate& candidate = candidates.emplace_back(candidate_for(conv, index, math));
      if (candidate.workspace_bytes > workspace_limit) candidate.status = CUDNN_STATUS_ALLOC_FAILED;
    }
  }
  const auto place = [&](const Candidate& candidate) {
    return std::tuple(candidate.status != CUDNN_STATUS_SUCCESS, algorithms[candidate.algorithm].rank,
                      !is_tensor_math(candidate.math), candidate.math);
  };
  std::sort(candidates.begin(), candidates.end(), [&](const auto& a, const auto& b) { return place(a) < place(b); });
  return candidates;
}

int most_candidates(Pass pass) { return 2 * static_cast<int>(algorithms_of(pass).size()) + 2; }

}  // namespace stand_in
