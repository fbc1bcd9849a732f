#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/fusion.h"
#include "graph/parameters.h"
#include "graph/sparse_prefix.h"

// Compiles a Graph into a Program: the kernel calls for some samples, and the memory that they use. A Program depends
// on the command line and the device, and never on the ranks or threads.

namespace convoy {

/// The block of memory in which a tensor lies.
enum class Space : uint8_t {
  Arena,      ///< Activations that pass between CallGroups. Offsets and sizes are per sample in memory.
  Piece,      ///< Activations that never leave a CallGroup. Offsets and sizes are per sample of a piece.
  Weights,    ///< The model's flat array of weights.
  Gradients,  ///< The flat gradient.
  Discarded,  ///< Scratch for the gradient of a frozen tensor, which a kernel writes along with a trained one's.
};

/// An index into Program::tensors.
using TensorId = size_t;

struct ProgramTensor {
  std::string name;
  Space space = Space::Arena;
  Range place;             ///< Begins at the tensor's offset in `space`, in floats. Its size is the number of values.
  bool is_narrow = false;  ///< Whether the values are stored in 16 bits.
  /// If the tensor holds sequences end to end, without their padding: the tokens of the longest. Otherwise 0.
  int64_t packed_tokens = 0;

  int64_t sample_bytes() const { return place.size() * (is_narrow ? 2 : 4); }

  /// The memory that the tensor occupies, in floats.
  Range extent() const { return {place.begin, place.begin + ceil_div(place.size(), is_narrow ? 2 : 1)}; }
};

/// A tensor, and the role in which a Call reads or writes it.
struct Operand {
  Role role;
  TensorId tensor;
};

/// A batch norm that uses the statistics of the batch, rather than its running statistics.
struct NormLayer {
  std::string layer;
  int64_t channels = 0;
  int64_t pixels = 0;
  double momentum = 0;
  int64_t running_mean = 0;      ///< The offset of the running mean in the flat weights.
  int64_t running_variance = 0;  ///< The offset of the running variance in the flat weights.
};

/// A point at which each sample's batch-norm statistics are replaced, in place, by those of its group; see NormGroups.
struct BatchNormSync {
  size_t norm = 0;  ///< An index into Program::norms.
  TensorId tensor = 0;
  bool is_gradient = false;  ///< Whether `tensor` holds Role::GradientStatistics, rather than Role::Statistics.
};

/// One kernel call: a pass of an op, with its tensors. `input` and `other` are the shapes of one sample.
struct Call {
  std::string layer;
  Op op;
  Pass pass = Pass::Inference;
  Shape input;
  Shape other;
  std::vector<Operand> reads;
  std::vector<Operand> writes;
  bool in_place = false;                ///< Whether writes[0] may share memory with reads[0].
  bool sparse_gradient = false;         ///< A hint that most of the output gradient will be zeros.
  std::optional<BatchNormSync> awaits;  ///< The sync that must be done before this call.
  Fusion fusion;
  bool is_repeat = false;  ///< Whether this call recomputes a forward call's output for the backward pass.

  /// Whether this weight gradient is of a tied weight, and adds to the previous call's, in the same task.
  bool adds_to_previous = false;
  /// If the kernel takes each token as a sample of its own: the tokens of the longest sample. Otherwise 0.
  int64_t tokens = 0;
  /// If the call's sequences are packed: the mean sample's tokens over the longest's.
  std::optional<double> packed_share;

  /// Set only if the call runs the whole SparsePrefix: the estimated FLOPs per sample. `op` is then the prefix's first.
  std::optional<int64_t> prefix_flops;

  bool is_sparse_prefix() const { return prefix_flops.has_value(); }

  /// Whether the call keeps data from a sample's forward pass in the worker, which must then run its backward pass.
  bool is_of_sparse_images() const { return is_sparse_prefix() && !std::holds_alternative<Dense>(op); }

  std::string describe() const {
    return is_sparse_prefix() ? "sparse" : convoy::describe(op) + fusion.describe() + (is_repeat ? ", again" : "");
  }

  /// Scales a count for the longest sample to the mean sample.
  int64_t typical(int64_t count) const {
    return packed_share ? std::llround(static_cast<double>(count) * *packed_share) : count;
  }

  /// The samples that the kernel takes for a typical sample of the program.
  int64_t typical_rows() const { return std::max<int64_t>(1, typical(tokens)); }

  /// The FLOPs for a typical sample.
  int64_t work() const;

  /// As work(). A recomputation counts as 0, because it is not part of the network's own work.
  int64_t flops() const { return is_repeat ? 0 : work(); }
};

/// Consecutive calls whose work is cut into tasks that any worker may take. The workers meet after each group.
///
/// Most groups are chains. A chain's task runs all its calls on a few samples, a "piece", so that the tensors between
/// the calls stay in the cache. Layers with many weights for their activations are in tiled groups instead. There the
/// calls do not depend on each other, and a task computes a tile of one call's channels on many samples.
struct CallGroup {
  Range calls;  ///< Indices into Program::calls.
  bool is_tiled = false;
  int64_t samples = 1;       ///< The most samples in a task, for each of the worker's threads.
  int64_t sample_grain = 1;  ///< A chain's pieces are best cut at multiples of this.
  /// In a chain that has weight gradients or sparse images to train on, those are computed on fixed parts of a leaf,
  /// the "terms", of about this many samples. A piece is then made of whole terms. Otherwise 0.
  int64_t term = 0;
  int64_t values = 0;                      ///< The floats that each sample needs in Space::Piece.
  std::optional<BatchNormSync> norm_sync;  ///< The sync that must follow the group.
  int64_t finished_gradient = 0;           ///< After the group, the flat gradient is complete up to this offset.
};

/// Maps a range of the flat gradient to the flat weights. The two layouts differ, because the gradient leaves out the
/// tensors that are not trained.
struct TrainedSlice {
  Range gradient;
  int64_t first_weight = 0;
};

/// The forward and backward passes, as plain data: a fixed list of kernel calls over one block of memory.
struct Program {
  std::vector<ProgramTensor> tensors;
  std::vector<Call> calls;
  std::vector<CallGroup> groups;  ///< Every call is in exactly one.
  std::vector<NormLayer> norms;
  std::vector<TrainedSlice> trained;
  /// If set, the first call is the prefix's forward pass, and the one tensor of `inputs` is empty. If the prefix is
  /// trained, the last call is its backward pass.
  std::optional<SparsePrefix> sparse_prefix;
  int64_t arena_values = 0;      ///< The floats that each sample needs in Space::Arena.
  int64_t gradient_values = 0;   ///< The floats in the flat gradient; 0 for inference.
  int64_t discarded_values = 0;  ///< The floats in Space::Discarded.
  int64_t leaf = 1;              ///< Leaves::size, in training.
  int64_t batch_size = 0;        ///< The samples of a whole step; 0 for inference.
  bool allows_winograd = true;
  bool keeps_outputs = true;
  /// If any tensor has `packed_tokens`: the index in `inputs` of the mask that gives each sample's length.
  std::optional<size_t> packing_mask;

  std::vector<TensorId> inputs;  ///< The network's inputs, which the caller fills before the first call.
  TensorId targets = 0;  ///< The targets, which the caller fills before the first call. Still valid after the last.
  TensorId outputs = 0;  ///< The network's output. Still valid after the last call, if `keeps_outputs`.
  TensorId losses = 0;   ///< A SampleLoss for each sample. Still valid after the last call.

  bool updates_rows() const { return sparse_prefix && sparse_prefix->updates_rows; }

  /// The floats of memory that one sample needs: in the arena, and in the sparse prefix.
  int64_t sample_values() const { return arena_values + (sparse_prefix ? sparse_prefix->values : 0); }

  /// The floats in each of the optimiser's state arrays. A state array is laid out like the flat gradient, followed by
  /// the sparse prefix's weight if updates_rows().
  int64_t state_values() const;

  /// The group that contains the call of this index, or null if there is no such call.
  const CallGroup* group_of(int64_t call) const;

  /// The tensors of the flat gradient that these calls write, in ascending order of their places.
  std::vector<TensorId> gradients_of(Range some_calls) const;

  /// The part of the flat gradient that belongs to the weights that a call reads. Empty if none of them is trained.
  Range trained_range(const Call& call) const;

  /// The tokens of a typical sample in the dense layers, if those on tokens do most of the work. Otherwise 0.
  int64_t typical_tokens() const;

  /// The floats of activations that a call reads and writes for a typical sample.
  int64_t moved_values(const Call& call) const;

  /// A rough measure of a call's time for each sample, in FLOPs.
  int64_t cost_of(const Call& call) const;

  /// The parameter's range in the flat gradient, or nothing if it is not trained. A weight that is updated by rows has
  /// a range past the gradient's end, which exists only in the optimiser's state arrays.
  std::optional<Range> gradient_place(const Parameter& parameter) const;

  /// The most floats per sample that any one BatchNormSync covers.
  int64_t widest_statistics() const;

  /// The FLOPs per sample, in the convolutions, dense layers and attention.
  int64_t flops() const;
};

/// The optimisations that --disable can turn off, so that a wrong result can be traced to one.
enum class Optimization : uint8_t {
  PoolFirst,     ///< Max-pool before a monotonic activation, and take a first token before the layers that follow it.
  MemoryReuse,   ///< Give a tensor's memory to another tensor after its last reader.
  SkipZeros,     ///< Tell the backward pass of a layer before a max-pool that its gradient is mostly zeros.
  CudaGraph,     ///< Record a GPU's step once, and replay it.
  ResidentData,  ///< Keep a small data set on the GPU.
  Winograd,      ///< Use Winograd's algorithm for 3x3 convolutions on the CPU.
  Fusion,        ///< Fuse ops (see Fusion), and check the gradient in the same pass as the update.
  Chaining,      ///< Run calls on a few samples at a time; see CallGroup.
  Recompute,     ///< Recompute cheap activations for the backward pass, instead of keeping them.
  Tuning,        ///< Choose the method of an inexact sum between hosts by timing it.
  Pinning,       ///< Pin each worker to processors of its own.
  Overlap,       ///< Exchange buckets of the gradient and the weights while the passes continue.
  Sparse,        ///< Run the first layers on sparse inputs; see SparsePrefix.
  Packing,       ///< Keep texts end to end, and compute nothing for their padding.
};
constexpr EnumNames<Optimization, 14> kOptimizationNames{
    {"pool-first", "memory-reuse", "skip-zeros", "cuda-graph", "resident-data", "winograd", "fusion", "chaining",
     "recompute", "tuning", "pinning", "overlap", "sparse", "packing"}};

/// The SparsePrefix that make_program() is to build.
struct PrefixChoice {
  size_t nodes = 0;       ///< How many of the first nodes it takes: at most prefix_candidates(), and 0 for none.
  SparsePrefix settings;  ///< Everything but `layers`, which make_program() fills in.
};

/// The settings of make_program().
struct PlanOptions {
  bool training = false;
  int64_t batch_size = 0;       ///< In training, the samples of a step.
  std::optional<int64_t> leaf;  ///< Leaves::size, in place of the size that suits the network.
  int64_t least_leaves = 1;     ///< The leaves that a batch should have, whatever that costs.
  std::vector<Optimization> disabled;
  std::set<std::string> frozen;  ///< The names of the tensors not to train.
  bool measures_norms = false;   ///< Whether batch norms use the batch's statistics even without `training`.

  bool keeps_outputs = true;  ///< False if only the losses are read.
  int64_t mean_tokens = 0;    ///< For text, whose padding is at the end: the mean tokens in a sample.

  PrefixChoice sparse_prefix;

  bool narrow_activations = false;           ///< See Device::has_narrow_activations().
  bool mixes_types = false;                  ///< See Device::mixes_types().
  bool fuses = false;                        ///< See Device::fuses().
  int64_t cache_bytes = int64_t{512} << 10;  ///< The cache that each call of a chain may fill.

  bool allows(Optimization optimization) const;
};

/// Builds the forward pass, the loss and, for training, the backward pass. Then optimises the calls, assigns memory and
/// verifies the result. `graph` must have been through fit_graph().
Program make_program(const Graph& graph, const Loss& loss, const PlanOptions& options);

}  // namespace convoy
