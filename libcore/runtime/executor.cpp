#include "runtime/executor.h"

#include <algorithm>
#include <utility>

namespace convoy {
namespace {

// A copy of fewer values is not worth a task.
constexpr int64_t kLeastCopiedValues = 1 << 14;
// So many values of partial sums stay in a worker's cache until they are added.
constexpr int64_t kWaitingValues = 1 << 17;

std::optional<TensorId> output_of(const Program& program) {
  if (program.gradient_values == 0) return program.keeps_outputs ? std::optional(program.outputs) : std::nullopt;
  return program.updates_rows() ? std::optional(program.calls.back().reads[0].tensor) : std::nullopt;
}

bool is_cancelled(const StepContext& step) {
  return step.is_cancelled != nullptr && step.is_cancelled->load(std::memory_order_relaxed);
}

}  // namespace

Executor::Executor(ExecutionContext& context, Program program, WorkSplit split, GradientTree* gradient)
    : context_(context),
      program_(std::move(program)),
      split_(std::move(split)),
      gradient_(gradient),
      arena_(context.device.allocate(4 * split_.samples_at_once() * program_.arena_values)),
      workers_(split_.workers),
      calls_(program_.calls.size()),
      output_(output_of(program_)),
      output_values_(output_ ? values_of(*output_) : 0),
      statistics_(is_by_lane() ? split_.samples_at_once() * program_.widest_statistics() : 0),
      losses_(split_.samples_at_once()),
      outputs_(split_.samples_at_once() * output_values_) {
  // Each worker is constructed on its own thread, so that its memory lies near that thread.
  context.thread_pool.run([&](int worker) {
    workers_[worker] = std::make_unique<Worker>(context.device, program_, context.weights.floats(), split_);
  });
  for (size_t call = 0; call < program_.calls.size(); ++call) {
    calls_[call].cut = cut_of(program_, split_, context.device, static_cast<int64_t>(call));
    if (workers_[0]->packed_bytes(call) == 0) continue;
    packed_.push_back(context.device.allocate(workers_[0]->packed_bytes(call)));
    for (const auto& worker : workers_) worker->use_packed(call, packed_.back().bytes());
    const Range trained = program_.trained_range(program_.calls[call]);
    for (int64_t part = 0; part < workers_[0]->packed_parts(call); ++part)
      packed_parts_.push_back({call, part, trained.empty() && gradient != nullptr ? -1 : trained.begin});
  }
  std::ranges::stable_sort(packed_parts_, {}, &PackedPart::first_trained);
  pack_weights({-1, kMaxElements});
  for (const CallGroup& group : program_.groups) place_gradients(group);
}

/// A chain's calls share one copy of their gradients for each term. A tiled call has copies of its own.
void Executor::place_gradients(const CallGroup& group) {
  int64_t offset = 0;
  chain_gradients_.emplace_back();
  for (int64_t call = group.calls.begin; call < group.calls.end; ++call) {
    if (program_.calls[call].adds_to_previous) continue;
    if (group.is_tiled) offset = 0;
    for (const TensorId id : program_.gradients_of({call, call + 1})) {
      const size_t index = gradient_index(std::ranges::find(program_.calls[call].writes, id, &Operand::tensor)->role);
      chain_gradients_.back().push_back(id);
      calls_[call].places[index] = program_.tensors[id].place;
      calls_[call].offsets[index] = std::exchange(offset, offset + round_up(values_of(id), kParameterAlignment));
    }
    calls_[call].copy_values = offset;
  }
  for (int64_t call = group.calls.begin; call < group.calls.end && !group.is_tiled; ++call)
    calls_[call].copy_values = offset;
}

void Executor::pack_weights(Range trained) {
  const auto first = std::ranges::lower_bound(packed_parts_, trained.begin, {}, &PackedPart::first_trained);
  const auto end = std::ranges::lower_bound(packed_parts_, trained.end, {}, &PackedPart::first_trained);
  const TimedPhase packing(context_.clock, ProfilePhase::Packing);
  context_.share(end - first,
                 [&](int worker, int64_t task) { workers_[worker]->pack(first[task].call, first[task].part); });
}

void Executor::start_accum_step(Range positions, std::span<const int64_t> leaf_starts, const Batch* share) {
  positions_ = positions;
  leaf_starts_.assign(leaf_starts.begin(), leaf_starts.end());
  share_ = share;
  partials_.clear();  // of a step that was cancelled
  used_values_ = 0;
}

void Executor::infer(const Batch& share) {
  start_accum_step(share.positions, std::array<int64_t, 2>{0, share.positions.size()}, &share);
  for (size_t group = 0; group < program_.groups.size(); ++group) run(group, {});
  finish_accum_step();
}

bool Executor::run(size_t index, const StepContext& step_context) {
  const CallGroup& group = program_.groups[index];
  if (positions_.empty()) return true;
  const TimedPhase copying(context_.clock, ProfilePhase::Copying);
  step_ = &step_context;
  if (index == 0 && program_.packing_mask) count_tokens();
  group.is_tiled ? run_tiles(group) : run_chain(group);
  return !is_cancelled(step_context);
}

float* Executor::reserve_partials(int64_t values) {
  if (used_values_ + values > partial_room_.values) add_partials();
  float* room = partial_room_.reserve(context_.device, std::max(values, kWaitingValues * split_.workers));
  return room + std::exchange(used_values_, used_values_ + values);
}

void Executor::add_partials() {
  if (!partials_.empty()) gradient_->add_partials(partials_, leaf_starts_);
  partials_.clear();
  used_values_ = 0;
}

void Executor::finish_accum_step() {
  add_partials();
  const TimedPhase copying(context_.clock, ProfilePhase::Copying);
  for_sample_parts(1 + output_values_, [&](Range samples, int64_t lane) {
    download(program_.losses, &losses_.data()->sum, samples, lane);
    if (output_) download(*output_, outputs_.data(), samples, lane);
  });
}

/// Calls `visit(samples, lane)` on parts of the share, each of which lies in one lane.
void Executor::for_sample_parts(int64_t sample_values, FunctionRef<void(Range, int64_t)> visit) {
  const Range all{0, positions_.size()};
  if (all.empty()) return;
  const int64_t parts = std::clamp<int64_t>(all.size() * sample_values / kLeastCopiedValues, 1, all.size());
  context_.share(is_by_lane() ? leaves() : parts, [&](int /*worker*/, int64_t task) {
    is_by_lane() ? visit({leaf_starts_[task], leaf_starts_[task + 1]}, task) : visit(all.part(task, parts), 0);
  });
}

/// `samples` count from the start of the share.
Task Executor::task_for(Range samples, int64_t lane) const {
  const int64_t first = leaf_starts_[lane];
  const Range own{samples.begin - first, samples.end - first};
  return {.step = step_,
          .lane = arena_.floats() + lane * split_.lane_samples * program_.arena_values,
          .first_position = positions_.begin + first,
          .entries = program_.sparse_prefix ? share_->entries.data() : nullptr,
          .piece = own,
          .samples = own,
          .token_starts = token_starts_};
}

void* Executor::address(TensorId tensor, int64_t sample, int64_t lane) const {
  return reinterpret_cast<std::byte*>(address(tensor) + lane * split_.lane_samples * program_.arena_values) +
         bytes_before(program_.tensors[tensor], sample - leaf_starts_[lane], token_starts_);
}

void Executor::upload(TensorId tensor, const float* values, Range samples, int64_t lane) const {
  const int64_t size = values_of(tensor);
  const int64_t length = program_.tensors[tensor].packed_tokens;
  const Device& device = context_.device;
  const auto copy = [&](int64_t sample, int64_t count) {
    const std::span<const float> source(values + sample * size, count);
    void* place = address(tensor, sample, lane);
    program_.tensors[tensor].is_narrow ? device.upload_activations(source, place)
                                       : device.upload(source, static_cast<float*>(place));
  };
  if (length == 0) return copy(samples.begin, samples.size() * size);
  for (int64_t sample = samples.begin; sample < samples.end; ++sample)
    copy(sample, (token_starts_[sample + 1] - token_starts_[sample]) * (size / length));
}

void Executor::download(TensorId tensor, float* values, Range samples, int64_t lane) const {
  const int64_t size = values_of(tensor);
  const std::span<float> copy(values + samples.begin * size, samples.size() * size);
  void* place = address(tensor, samples.begin, lane);
  const Device& device = context_.device;
  program_.tensors[tensor].is_narrow ? device.download_activations(place, copy)
                                     : device.download(static_cast<float*>(place), copy);
}

void Executor::count_tokens() {
  const size_t input = program_.packing_mask.value();
  const int64_t length = values_of(program_.inputs[input]);
  token_starts_.assign(1, 0);
  for (int64_t sample = 0; sample < positions_.size(); ++sample) {
    const std::span<const float> mask = std::span(share_->inputs[input]).subspan(sample * length, length);
    token_starts_.push_back(token_starts_.back() + (std::find(mask.begin() + 1, mask.end(), 0.0F) - mask.begin()));
  }
}

void Executor::load_samples(Range samples, int64_t lane) const {
  for (size_t i = 0; i < program_.inputs.size() && !program_.sparse_prefix; ++i)
    upload(program_.inputs[i], share_->inputs[i].data(), samples, lane);
  upload(program_.targets, share_->targets.data(), samples, lane);
}

void Executor::run_call(int worker, int64_t call, const Task& task) {
  if (context_.clock == nullptr) return workers_[worker]->run(call, task);
  const Stopwatch time;
  workers_[worker]->run(call, task);
  context_.clock->calls_of(worker)[call] += time.seconds();
}

void Executor::run_gradient(int worker, int64_t call, Task task) {
  run_call(worker, call, task);
  task.accumulate = true;
  task.leaves = {};
  while (++call < std::ssize(program_.calls) && program_.calls[call].adds_to_previous) run_call(worker, call, task);
}

Range Executor::samples_of_terms(const CallGroup& chain, Range terms) const {
  const int64_t each = terms_per_leaf(program_, chain);
  const auto start = [&](int64_t term) {
    const int64_t leaf = term / each;
    return leaf == leaves() ? leaf_starts_.back()
                            : Range{leaf_starts_[leaf], leaf_starts_[leaf + 1]}.part(term % each, each).begin;
  };
  return {start(terms.begin), start(terms.end)};
}

void Executor::run_chain(const CallGroup& chain) {
  const Range terms{0, leaves() * terms_per_leaf(program_, chain)};
  const int64_t copy_values = calls_[chain.calls.begin].copy_values;
  if (copy_values > 0 && gradient_->is_ordered()) {
    float* first = calls_[chain.calls.begin].partials = reserve_partials(terms.size() * copy_values);
    for (const TensorId id : chain_gradients_[&chain - program_.groups.data()]) {
      partials_.push_back({program_.tensors[id].place, first, copy_values, {}, terms_per_leaf(program_, chain)});
      first += round_up(values_of(id), kParameterAlignment);
    }
  }
  if (chain.term > 0 && program_.calls[chain.calls.begin].is_of_sparse_images()) {
    return context_.run([&](int worker) {
      for (int64_t term = worker; term < terms.end; term += split_.workers)
        run_piece(worker, chain, samples_of_terms(chain, {term, term + 1}), {term, term + 1});
    });
  }
  const int64_t pieces = is_by_lane() ? leaves() : count_pieces(program_, split_, chain, positions_.size(), leaves());
  const int64_t grain = split_.piece_of(program_, chain) >= chain.sample_grain ? chain.sample_grain : 1;
  context_.share(pieces, [&](int worker, int64_t piece) {
    if (chain.term == 0 && !is_by_lane())
      return run_piece(worker, chain, Range{0, positions_.size()}.part(piece, pieces, grain), {});
    run_piece(worker, chain, samples_of_terms(chain, terms.part(piece, pieces)), terms.part(piece, pieces));
  });
}

void Executor::run_piece(int worker, const CallGroup& chain, Range samples, Range terms) {
  if (samples.empty() || is_cancelled(*step_)) return;
  const int64_t lane = is_by_lane() ? terms.begin : 0;
  const std::optional<BatchNormSync>& awaited = program_.calls[chain.calls.begin].awaits;
  if (share_ != nullptr && chain.calls.begin == 0) load_samples(samples, lane);
  const bool copies_statistics = share_ != nullptr && is_by_lane();
  if (copies_statistics && awaited) upload(awaited->tensor, statistics_.data(), samples, lane);
  Task task = task_for(samples, lane);
  task.kept_slot = terms.begin / split_.workers;
  for (int64_t call = chain.calls.begin; call < chain.calls.end; ++call) {
    const CallState& state = calls_[call];
    if (program_.calls[call].pass != Pass::BackwardWeights) {
      run_call(worker, call, task);
      continue;
    }
    for (int64_t term = terms.begin; term < terms.end && !program_.calls[call].adds_to_previous; ++term) {
      const Range own = samples_of_terms(chain, {term, term + 1});
      if (own.empty()) continue;
      Task part = task;
      part.samples = {own.begin - leaf_starts_[lane], own.end - leaf_starts_[lane]};
      if (gradient_->is_ordered()) {
        float* copy = calls_[chain.calls.begin].partials + term * state.copy_values;
        part.gradients = {copy + (program_.calls[call].is_of_sparse_images() ? 0 : state.offsets[0]),
                          copy + state.offsets[1]};
      } else {
        part.gradients = {gradient_->nodes()[0] + state.places[0].begin, gradient_->nodes()[0] + state.places[1].begin};
        part.accumulate = gradient_->terms().begin > 0;
      }
      run_gradient(worker, call, part);
    }
  }
  if (copies_statistics && chain.norm_sync) download(chain.norm_sync->tensor, statistics_.data(), samples, lane);
}

void Executor::cut_call(int64_t call, Range terms) {
  CallState& state = calls_[call];
  const Call& own = program_.calls[call];
  const Task whole = task_for({}, 0);
  const int64_t rows = whole.first_row(own, positions_.size());
  if (state.gridded != terms || state.gridded_rows != rows)
    cut_tiles(program_, own, state.cut, split_.workers, rows, terms, state.grid);
  state.gridded = terms;
  state.gridded_rows = rows;
  if (own.pass != Pass::BackwardWeights) return;
  state.leaf_rows.resize(leaf_starts_.size());
  std::ranges::transform(leaf_starts_, state.leaf_rows.begin(), [&](int64_t at) { return whole.first_row(own, at); });
  state.leaf_cut = own.packed_share ? cut_for_leaves(state.cut, state.leaf_rows) : state.cut;
}

void Executor::run_tiles(const CallGroup& group) {
  if (group.calls.begin == 0)
    for_sample_parts(values_of(program_.inputs[0]), [&](Range samples, int64_t lane) { load_samples(samples, lane); });
  const Range terms = gradient_ == nullptr ? Range() : gradient_->terms();
  int64_t slots = 1;
  int64_t partial_values = 0;
  for (int64_t call = group.calls.begin; call < group.calls.end; ++call) {
    cut_call(call, terms);
    const CallState& state = calls_[call];
    slots = std::max(slots, state.grid.tasks());
    partial_values += std::ssize(state.grid.nodes) * state.copy_values;
  }
  float* next = partial_values == 0 ? nullptr : reserve_partials(partial_values);
  for (CallState& state : std::span(calls_).subspan(group.calls.begin, group.calls.size())) {
    if (state.grid.nodes.empty()) continue;
    state.partials = std::exchange(next, next + std::ssize(state.grid.nodes) * state.copy_values);
    for (const size_t i : {0, 1}) {
      if (!state.places[i].empty())
        partials_.push_back({state.places[i], state.partials + state.offsets[i], state.copy_values, state.grid.nodes});
    }
  }
  // Each call's tasks are spread evenly over the list, so that a worker takes the same tiles at every step.
  const int64_t calls = group.calls.size();
  context_.share(slots * calls, [&](int worker, int64_t item) {
    const int64_t call = group.calls.begin + item % calls;
    const int64_t tasks = calls_[call].grid.tasks();
    const int64_t slot = (item / calls + (tasks < split_.workers ? call : 0)) % slots;
    if (slot * tasks % slots < tasks && !is_cancelled(*step_)) run_tile(worker, call, slot * tasks / slots);
  });
}

void Executor::run_rows(int worker, int64_t call, int64_t part, Range channels) {
  const CallState& state = calls_[call];
  const int64_t tokens = program_.calls[call].tokens;
  const Range rows = Range{0, state.gridded_rows}.part(part, state.grid.parts, state.cut.sample_grain);
  const int64_t most = split_.piece_of(program_, *program_.group_of(call)) * std::max<int64_t>(1, tokens);
  for (int64_t first = rows.begin; first < rows.end; first += most) {
    const Range some{first, std::min(first + most, rows.end)};
    Task piece = task_for(tokens > 0 ? Range{0, positions_.size()} : some, 0);
    if (tokens > 0) piece.tokens = some;
    piece.channels = channels;
    run_call(worker, call, piece);
  }
}

void Executor::run_tile(int worker, int64_t call, int64_t task) {
  const CallState& state = calls_[call];
  const TaskGrid& grid = state.grid;
  const int64_t all_channels = tiled_channels(program_.calls[call]);
  const Range channels =
      Range{0, all_channels}.part(task % grid.tiles, grid.tiles, std::max<int64_t>(1, state.cut.tile_grain));
  const int64_t part = task / grid.tiles;
  if (program_.calls[call].pass != Pass::BackwardWeights)
    return run_rows(worker, call, part, grid.tiles > 1 ? channels : Range());
  GradientTree::TilePlaces places;
  GradientTree::TileSums partial{};
  for (const size_t i : {0, 1}) {
    const int64_t width = state.places[i].size() / all_channels;
    places[i] = {state.places[i].begin + channels.begin * width, state.places[i].begin + channels.end * width};
    if (!grid.nodes.empty())
      partial[i] = state.partials + part * state.copy_values + state.offsets[i] + channels.begin * width;
  }
  const Range terms = gradient_->terms();
  gradient_->sum_tile(worker, places, grid.nodes.empty() ? terms : grid.nodes[part], state.leaf_cut,
                      grid.nodes.empty() ? nullptr : &partial,
                      [&](Range node, const GradientTree::TileSums& sums, bool accumulate) {
                        const Range own{node.begin - terms.begin, node.end - terms.begin};
                        Task leaves = task_for({leaf_starts_[own.begin], leaf_starts_[own.end]}, 0);
                        if (grid.tiles > 1) leaves.channels = channels;
                        leaves.leaves = std::span(state.leaf_rows).subspan(own.begin, own.size() + 1);
                        leaves.gradients = sums;
                        leaves.accumulate = accumulate;
                        run_gradient(worker, call, leaves);
                      });
}

}  // namespace convoy
