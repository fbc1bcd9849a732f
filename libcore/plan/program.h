#pragma once

#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/fusion.h"
#include "graph/parameters.h"
#include "graph/sparse_prefix.h"

namespace convoy {

enum class Space : uint8_t {
  Arena,  ///< a worker's own block; offsets and sizes there are per sample, to be multiplied by the micro-batch
  Piece,  ///< the same for what never leaves a chain, to be multiplied by the samples of its piece
  Weights,
  Gradients,  ///< a worker's own flat array
  Discarded,  ///< for the gradient of a frozen tensor, where a kernel writes it with that of a trained one
};

using TensorId = size_t;

struct ProgramTensor {
  std::string name;
  Space space = Space::Arena;
  Range place;             ///< in values, from an offset in floats
  bool is_narrow = false;  ///< its values have 16 bits

  /// The floats' worth of memory that it takes.
  Range extent() const { return {place.begin, place.begin + ceil_div(place.size(), is_narrow ? 2 : 1)}; }
};

struct Operand {
  Role role;
  TensorId tensor;
};

/// A batch norm that takes statistics of the batch.
struct NormLayer {
  std::string layer;
  int64_t channels = 0;
  int64_t pixels = 0;
  double momentum = 0;
  int64_t running_mean = 0;  ///< these two are offsets in the weights
  int64_t running_variance = 0;
};

/// The replacement, in place, of each sample's statistics by those of its group.
struct BatchNormSync {
  size_t norm = 0;  ///< among the plan's
  TensorId tensor = 0;
  bool is_gradient = false;
};

struct Call {
  std::string layer;
  Op op;
  Pass pass = Pass::Inference;
  Shape input;
  Shape other;
  std::vector<Operand> reads;
  std::vector<Operand> writes;
  bool in_place = false;         ///< the first write may share memory with the first read
  bool sparse_gradient = false;  ///< most of the output gradient will be zeros
  std::optional<BatchNormSync> awaits;
  Fusion fusion;
  bool is_repeat = false;  ///< of a forward call, for the backward pass

  /// Set for a pass of the plan's whole stem, whose first op this has: its estimate for a sample.
  std::optional<int64_t> prefix_flops;

  bool is_sparse_prefix() const { return prefix_flops.has_value(); }

  std::string describe() const {
    return is_sparse_prefix() ? "sparse" : convoy::describe(op) + fusion.describe() + (is_repeat ? ", again" : "");
  }

  /// Of one sample. A repeat's are not the network's.
  int64_t flops() const { return is_repeat ? 0 : (prefix_flops ? *prefix_flops : 2 * multiply_adds(op, input)); }
};

/// Calls that a worker makes for a piece of its micro-batch at a time, so that what they pass on stays in the cache.
struct CallChain {
  Range calls;
  int64_t samples = 1;  ///< the most in a piece, for each of the worker's threads
  int64_t values = 0;   ///< per sample, in Space::Piece
};

/// The calls between two points at which workers exchange something.
struct Segment {
  Range calls;
  Range bucket;  ///< the slice of the flat gradient that is to be exchanged after them; it may be empty
  std::optional<BatchNormSync> norm_sync;  ///< that must follow them
};

/// A stretch of the flat gradient, which leaves out what is not trained, and where its weights begin.
struct TrainedSlice {
  Range gradient;
  int64_t first_weight = 0;
};

/// One micro-batch's work, as plain data: a fixed list of kernel calls over one block of memory.
struct Program {
  std::vector<ProgramTensor> tensors;
  std::vector<Call> calls;
  std::vector<Segment> segments;
  std::vector<CallChain> chains;  ///< in order, and each within a segment
  std::vector<NormLayer> norms;
  std::vector<TrainedSlice> trained;
  std::optional<SparsePrefix> sparse_prefix;  ///< the first call, and the last if it is trained; `inputs` is then empty
  int64_t arena_values = 0;                   ///< per sample
  int64_t gradient_values = 0;                ///< 0 for inference
  int64_t discarded_values = 0;
  bool allows_winograd = true;
  bool may_time_kernels = false;

  TensorId inputs = 0;  ///< these two are filled before the first call
  TensorId targets = 0;
  TensorId outputs = 0;  ///< these two, and the targets, are still whole after the last
  TensorId losses = 0;

  bool updates_rows() const { return sparse_prefix && sparse_prefix->updates_rows; }

  /// The memory of one sample: its arena, and what the stem keeps.
  int64_t sample_values() const { return arena_values + (sparse_prefix ? sparse_prefix->values : 0); }

  /// Of each of the optimiser's arrays. They are laid out like the gradient, and then have any rows that the stem
  /// updates.
  int64_t state_values() const;

  /// Null if the call is in none.
  const CallChain* chain_of(int64_t call) const;

  /// In the flat gradient or, past its end, in the optimiser's arrays; or nothing if it is not trained.
  std::optional<Range> gradient_place(const Parameter& parameter) const;

  /// The most values of a sample that are pooled at once.
  int64_t widest_statistics() const;

  /// Of one sample, in the convolutions and dense layers.
  int64_t flops() const;
};

/// What the planner does beyond the obvious. Each can be turned off, to trace a wrong result to it.
enum class Optimization : uint8_t {
  PoolFirst,     ///< max-pool before a monotonic activation, which then has less to do
  MemoryReuse,   ///< give a tensor's space to another after its last reader
  SkipZeros,     ///< tell the backward pass before a max-pool that most of its gradient is zeros
  CudaGraph,     ///< record a GPU's step once, and replay it
  ResidentData,  ///< keep a small data set on the GPU
  Winograd,      ///< fewer products in a 3x3 convolution on the CPU
  Fusion,        ///< see Fusion; and sum the workers' gradients in the pass that updates
  Chaining,      ///< see CallChain
  Recompute,     ///< make cheap values again for the backward pass, instead of keeping them
  Tuning,        ///< choose the CPU's kernels by timing them
  Pinning,       ///< keep each worker on processors of its own
  Overlap,       ///< exchange a bucket of the gradient while the backward pass goes on
  Sparse,        ///< see SparsePrefix
};
constexpr EnumNames<Optimization, 13> kOptimizationNames{{"pool-first", "memory-reuse", "skip-zeros", "cuda-graph",
                                                          "resident-data", "winograd", "fusion", "chaining",
                                                          "recompute", "tuning", "pinning", "overlap", "sparse"}};

/// The stem that a plan is to have.
struct PrefixChoice {
  size_t nodes = 0;       ///< at most prefix_candidates(); 0 for none
  SparsePrefix settings;  ///< without layers
};

struct PlanOptions {
  bool training = false;
  int64_t bucket_values = std::numeric_limits<int64_t>::max();  ///< a bucket closes once it has this many
  std::vector<Optimization> disabled;
  std::set<std::string> frozen;  ///< the tensors that are not to be trained
  bool measures_norms = false;   ///< batch norms take the batch's statistics, even without training

  PrefixChoice sparse_prefix;

  bool narrow_activations = false;
  bool fuses = false;  ///< see Device::fuses()
  bool may_time_kernels = false;
  int64_t cache_bytes = int64_t{512} << 10;  ///< that a chain's calls may each fill

  bool allows(Optimization optimization) const;
};

/// Rewrites, differentiates, places and verifies. `graph` has been fitted.
Program make_program(const Graph& graph, const Loss& loss, const PlanOptions& options);

}  // namespace convoy
