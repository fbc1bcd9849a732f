#include "eval/evaluator.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/stopwatch.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "eval/share_out.h"
#include "graph/summary.h"
#include "model/text_fit.h"
#include "runtime/sparse_prefix_choice.h"

namespace convoy {
namespace {

/// Whether a sample has outputs for each of its pixels or tokens, so that only a few samples fit in memory at once.
bool has_outputs_at_each_place(const Targets& targets) {
  return targets.per_pixel || targets.kind == TargetKind::NextToken;
}

Program plan_inference(const ModelInfo& model, const Dataset& data, const SampleEncoder& encoder,
                       const ComputeOptions& compute, const Device& device, bool updates_rows, bool wants_outputs) {
  PlanOptions options = compute.plan_options(device);
  options.mean_tokens = data.mean_tokens();
  options.keeps_outputs = wants_outputs || model.preprocessing.targets.kind != TargetKind::NextToken;
  options.sparse_prefix =
      updates_rows ? prefix_updating_rows(model, data) : choose_sparse_prefix(model, data, encoder, options, device);
  return make_program(model.graph, loss_on(data, model), options);
}

// The activations of the windows that a rank holds at once, unless one window needs more.
constexpr int64_t kWindowBytesOfRank = int64_t{512} << 20;
constexpr int64_t kWindowBytesOfWorker = int64_t{32} << 20;

/// How many windows a rank has room for, judging by the network's largest tensor.
int64_t windows_at_once(const Graph& graph) {
  constexpr int64_t kLiveTensors = 3;
  int64_t largest = 1;
  for (const Shape& shape : infer_shapes(graph)) largest = std::max(largest, element_count(shape));
  return std::max<int64_t>(1, kWindowBytesOfRank / (4 * kLiveTensors * largest));
}

int64_t suited_micro_batch(const Program& program, const Targets& targets, const Device& device) {
  if (device.accelerator() != nullptr) return largest_micro_batch(program);
  if (!has_outputs_at_each_place(targets)) return preferred_micro_batch(program);
  // The pixels of one window already repay reading the weights.
  return std::clamp<int64_t>(kWindowBytesOfWorker / (4 * program.sample_values()), 1, preferred_micro_batch(program));
}

}  // namespace

WorkSplit evaluation_workers(const ChosenDevice& chosen, int threads, const ModelInfo& given, const Dataset& data) {
  const ModelInfo model = fit_to_texts(given, data);
  constexpr double kLeastThreadCost = 1e8;  // FLOPs: about a millisecond
  constexpr int64_t kSampleCost = 100'000;  // of reading and scoring
  const int64_t cost = kSampleCost + forward_flops(model.graph);
  const int64_t samples = view_for_model(data, model.preprocessing, Cover::Sliding)->samples();
  const double busy = static_cast<double>(cost) * static_cast<double>(samples) / kLeastThreadCost;
  const int64_t at_once =
      has_outputs_at_each_place(model.preprocessing.targets) ? windows_at_once(model.graph) : samples;
  return chosen.workers(static_cast<int>(std::clamp<double>(busy, 1, threads)), std::min(samples, at_once));
}

EvaluationPlan::EvaluationPlan(const ModelInfo& model, const Dataset& dataset, const Communicator& ranks,
                               const WorkSplit& workers, const ComputeOptions& options, const Device& device,
                               bool updates_rows, bool wants_outputs)
    : view(view_for_model(dataset, model.preprocessing, Cover::Sliding)),
      data(*view),
      preprocessing(fit_to_texts(model, dataset).preprocessing),
      encoder(preprocessing, data),
      program(
          plan_inference(fit_to_texts(model, dataset), data, encoder, options, device, updates_rows, wants_outputs)),
      split(workers),
      is_one_vs_rest(model.loss.is_one_vs_rest) {
  if (program.sparse_prefix) encoder.give_entries();
  const int64_t suited = suited_micro_batch(program, preprocessing.targets, device);
  const int64_t samples = std::max<int64_t>(1, data.samples());
  split = split.with_micro_batch(ceil_div(samples, ceil_div(samples, options.micro_batch.value_or(suited))));
  pads = device.accelerator() != nullptr;
  positions = Range{0, data.samples()}.part(ranks.rank(), ranks.size(), split.micro_batch);
  chunks = std::max<int64_t>(1, ceil_div(positions.size(), split.samples_at_once()));
}

void EvaluationPlan::drop_costly_scores(Score monitored) {
  wants_auc = is_one_of(monitored, Score::Auc, Score::AveragePrecision) ||
              preprocessing.targets.outputs() <= kMostClassesOfCheapAuc;
}

ScorerSettings EvaluationPlan::scorer_settings() const {
  return {preprocessing, data.samples(), {encoder.has_weights() ? data.statistics().weights.max : 0}, wants_auc};
}

Range EvaluationPlan::chunk_of(int64_t chunk) const {
  const int64_t first = positions.begin + chunk * split.samples_at_once();
  return {first, std::min(positions.end, first + split.samples_at_once())};
}

int64_t EvaluationPlan::kept_outputs() const {
  return program.keeps_outputs ? program.tensors[program.outputs].place.size() : 0;
}

int64_t EvaluationPlan::host_bytes() const {
  const int64_t padded_chunk = (pads || cut_inputs ? 4 : 0) * split.samples_at_once() *
                               (encoder.input_values() + program.tensors[program.targets].place.size());
  const int64_t answers = split.samples_at_once() * (int64_t{sizeof(Answer)} + 12 * kept_outputs());
  return Loader::memory_bytes(data, encoder, split.samples_at_once()) + padded_chunk + answers +
         (is_scored() ? scorer_memory_bytes(scorer_settings(), split.workers) : 0);
}

Evaluator::Evaluator(ExecutionContext& context, EvaluationPlan plan)
    : plan_(std::move(plan)),
      executor_(context, plan_.program, plan_.split),
      loader_(plan_.data, plan_.encoder, plan_.split.samples_at_once(), context.pool_ref()),
      threads_(context.thread_pool),
      answers_(plan_.split.samples_at_once()) {}

void Evaluator::run_network(const Batch& batch) {
  const int64_t full_size = plan_.split.samples_at_once();
  const bool is_short = plan_.pads && batch.positions.size() < full_size;
  if (!is_short && !plan_.cut_inputs) return executor_.infer(batch);
  // The loader's arrays have room for a full chunk, and stale values from earlier chunks are harmless as padding.
  padded_.positions = is_short ? Range{batch.positions.begin, batch.positions.begin + full_size} : batch.positions;
  if (plan_.cut_inputs) {
    padded_.inputs.clear();
    for (const size_t input : *plan_.cut_inputs) padded_.inputs.push_back(batch.inputs[input]);
    padded_.entries = batch.entries;
    padded_.targets.resize(full_size * plan_.program.tensors[plan_.program.targets].place.size());
  } else {
    padded_.inputs = batch.inputs;
    padded_.targets = batch.targets;
  }
  executor_.infer(padded_);
}

void Evaluator::take_answers(const Batch& batch, SampleSums<double>& losses, Scorer* scorer, AnswerSink* predictions) {
  if (batch.positions.empty()) return;
  const Stopwatch forward_time;
  run_network(batch);
  forward_seconds_ += forward_time.seconds();

  const int64_t samples = batch.positions.size();
  const int64_t width = plan_.kept_outputs();
  const std::span<const float> outputs = executor_.outputs();
  const bool wants_probabilities = (plan_.wants_auc && !plan_.preprocessing.targets.per_pixel) ||
                                   (predictions != nullptr && predictions->wants_probabilities());
  share_out(threads_, samples, samples * width, [&](int64_t i) {
    answers_[i].outputs = outputs.subspan(i * width, width);
    if (plan_.cut_inputs) return;
    if (plan_.preprocessing.targets.kind == TargetKind::NextToken)
      return answers_[i].assign_loss(executor_.losses()[i]);
    answers_[i].assign(answers_[i].outputs, plan_.preprocessing, wants_probabilities, plan_.is_one_vs_rest);
  });
  if (scorer != nullptr) scorer->add(batch, std::span(answers_).first(samples));
  for (int64_t i = 0; i < samples; ++i) {
    if (predictions != nullptr) predictions->add(batch, i, answers_[i]);
    losses.add(batch.positions.begin + i,
               std::array<double, 2>{executor_.losses()[i].sum, executor_.losses()[i].weight});
  }
}

std::optional<Metrics> Evaluator::evaluate(Communicator& ranks, Progress* progress, AnswerSink* predictions) {
  const Stopwatch time;
  forward_seconds_ = 0;
  const int64_t chunks = plan_.chunks;
  std::unique_ptr<Scorer> scorer;
  together(ranks, [&] {
    if (plan_.is_scored()) scorer = make_scorer(plan_.scorer_settings(), threads_);
    executor_.pack_weights();
    loader_.start(SampleOrder(plan_.data.blocks()), chunks, [this](int64_t chunk) { return plan_.chunk_of(chunk); });
  });

  SampleSums<double> losses(2);  // as a SampleLoss
  int64_t done = 0;
  do {
    together(ranks, [&] {
      for (; done < chunks && (predictions == nullptr || !predictions->is_full()); ++done) {
        const Batch& batch = loader_.next();
        take_answers(batch, losses, scorer.get(), predictions);
        if (progress != nullptr) progress->advance(ranks.size() * batch.positions.size());
      }
    });
    if (predictions != nullptr) predictions->gather(ranks);
  } while (predictions != nullptr && std::ranges::max(all_values(ranks, chunks - done)) > 0);

  losses.gather(ranks);
  if (scorer) scorer->gather(ranks);
  std::optional<Metrics> metrics;
  on_root(ranks, [&] {
    metrics = Metrics{.samples = plan_.data.stored_samples()};
    if (scorer) {
      if (losses.totals()[1] == 0) {
        throw Error(fmt::format("{} has nothing to score: all its targets are ignored, or have a weight of 0",
                                plan_.data.name()),
                    "check its masks or weights, and --ignore-label");
      }
      metrics->is_weighted = plan_.encoder.has_weights();
      metrics->loss = losses.totals()[0] / losses.totals()[1];
      scorer->finish(*metrics);
    }
    metrics->forward_seconds = forward_seconds_;
    metrics->seconds = time.seconds();
  });
  return metrics;
}

}  // namespace convoy
