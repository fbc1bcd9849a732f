#pragma once

#include <limits>
#include <string>
#include <vector>

#include "graph/parameters.h"

namespace convoy {

enum class Space : uint8_t {
  Arena,  ///< a worker's own block; offsets and sizes there are per sample, to be multiplied by the micro-batch
  Weights,
  Gradients,  ///< a worker's own flat array
};

using TensorId = size_t;

struct PlanTensor {
  std::string name;
  Space space = Space::Arena;
  Range place;  ///< in four-byte values
};

struct Operand {
  Role role;
  TensorId tensor;
};

struct Call {
  std::string layer;
  Op op;
  Pass pass = Pass::Inference;
  Shape input;
  std::vector<Operand> reads;
  std::vector<Operand> writes;
  bool in_place = false;         ///< the first write may share memory with the first read
  bool sparse_gradient = false;  ///< most of the output gradient will be zeros
};

/// The calls between two points at which workers exchange something.
struct Segment {
  Range calls;
  Range bucket;  ///< the slice of the flat gradient that is complete after them
};

/// One micro-batch's work, as plain data: a fixed list of kernel calls over one block of memory.
struct Plan {
  std::vector<PlanTensor> tensors;
  std::vector<Call> calls;
  std::vector<Segment> segments;
  int64_t arena_values = 0;     ///< per sample
  int64_t gradient_values = 0;  ///< 0 for inference

  TensorId inputs = 0;  ///< these two are filled before the first call
  TensorId targets = 0;
  TensorId outputs = 0;  ///< these two are still whole after the last
  TensorId losses = 0;
};

/// What the planner does beyond the obvious. Each can be turned off, to trace a wrong result to it.
enum class Optimization : uint8_t {
  PoolFirst,    ///< max-pool before a monotonic activation, which then has less to do
  MemoryReuse,  ///< give a tensor's space to another after its last reader
  SkipZeros,    ///< tell the backward pass before a max-pool that most of its gradient is zeros
};
constexpr EnumNames<Optimization, 3> kOptimizationNames{{"pool-first", "memory-reuse", "skip-zeros"}};

struct PlanOptions {
  bool training = false;
  int64_t bucket_values = std::numeric_limits<int64_t>::max();  ///< a bucket closes once it has this many
  std::vector<Optimization> disabled;
};

/// Rewrites, differentiates, places and verifies. `graph` has been fitted.
Plan make_plan(const Graph& graph, const Loss& loss, const PlanOptions& options);

}  // namespace convoy
