#include "eval/evaluator.h"

#include <algorithm>

#include "comm/collectives.h"
#include "comm/together.h"
#include "runtime/sparse_prefix_choice.h"

namespace convoy {
namespace {

Program plan_inference(const ModelInfo& model, const Dataset& data, const SampleEncoder& encoder,
                       const ComputeOptions& compute, const Device& device, bool updates_rows) {
  PlanOptions options = compute.plan_options(device);
  options.sparse_prefix =
      updates_rows ? prefix_updating_rows(model, data) : choose_sparse_prefix(model, data, encoder, options, device);
  return make_program(model.graph, model.loss, options);
}

}  // namespace

EvaluationPlan::EvaluationPlan(const ModelInfo& model, const Dataset& dataset, const Communicator& ranks,
                               const WorkSplit& workers, const ComputeOptions& options, const Device& device,
                               bool updates_rows)
    : data(dataset),
      preprocessing(model.preprocessing),
      encoder(preprocessing, data),
      program(plan_inference(model, data, encoder, options, device, updates_rows)),
      split(workers) {
  if (program.sparse_prefix) encoder.give_entries();
  const int64_t suited =
      device.accelerator() == nullptr ? preferred_micro_batch(program) : largest_micro_batch(program);
  split.micro_batch = cut_micro_batches({}, data.samples(), options.micro_batch.value_or(suited)).micro_batch;
  split.lanes = 1;
  positions = Range{0, data.samples()}.part(ranks.rank(), ranks.size(), split.micro_batch);
  chunks = std::max<int64_t>(1, ceil_div(positions.size(), split.samples_at_once()));
}

Range EvaluationPlan::chunk_of(int64_t chunk) const {
  const int64_t first = positions.begin + chunk * split.samples_at_once();
  return {first, std::min(positions.end, first + split.samples_at_once())};
}

int64_t EvaluationPlan::host_bytes() const {
  const int64_t padded_chunk = 4 * split.samples_at_once() * (encoder.input_values() + encoder.target_values());
  return Loader::memory_bytes(data, encoder, split.samples_at_once()) + padded_chunk +
         (has_labels() ? scorer_memory_bytes(preprocessing.targets, data.samples()) : 0);
}

Evaluator::Evaluator(ExecutionContext& context, EvaluationPlan plan)
    : plan_(std::move(plan)),
      executor_(context, plan_.program, plan_.split, {plan_.split.micro_batch}),
      loader_(plan_.data, plan_.encoder, plan_.split.samples_at_once(), context.pool_ref()) {}

void Evaluator::run_network(const Batch& batch) {
  const int64_t full_size = plan_.split.samples_at_once();
  const bool is_short = batch.positions.size() < full_size;
  if (is_short) {
    // The loader's arrays have room for a full chunk, and stale values from earlier chunks are harmless as padding.
    padded_.positions = {batch.positions.begin, batch.positions.begin + full_size};
    padded_.inputs = batch.inputs;
    padded_.entries.assign(batch.entries.begin(),
                           batch.entries.begin() + (batch.entries.empty() ? 0 : batch.positions.size()));
    padded_.entries.resize(batch.entries.size());
    padded_.targets = batch.targets;
  }
  executor_.start_accum_step(is_short ? padded_ : batch);
  for (const Segment& segment : executor_.program().segments) executor_.run(segment, {});
}

void Evaluator::take_answers(const Batch& batch, SampleSums<double>& losses, Scorer* scorer, AnswerSink* predictions) {
  if (batch.positions.empty()) return;
  run_network(batch);
  const int64_t outputs = plan_.preprocessing.targets.outputs();
  const int64_t values = plan_.encoder.target_values();
  for (int64_t i = 0; i < batch.positions.size(); ++i) {
    const int64_t position = batch.positions.begin + i;
    answer_.assign(executor_.outputs().subspan(i * outputs, outputs), plan_.preprocessing);
    if (scorer != nullptr) scorer->add(position, answer_, std::span(batch.plain_targets).subspan(i * values, values));
    if (predictions != nullptr) predictions->add(batch, i, answer_);
    const double loss = executor_.losses()[i];
    losses.add(position, {&loss, 1});
  }
}

std::optional<Metrics> Evaluator::evaluate(Communicator& ranks, Progress* progress, AnswerSink* predictions) {
  const int64_t chunks = plan_.chunks;
  std::unique_ptr<Scorer> scorer;
  together(ranks, [&] {
    if (plan_.has_labels()) scorer = make_scorer(plan_.preprocessing.targets, plan_.data.samples());
    executor_.pack_weights();
    loader_.start(SampleOrder(plan_.data.blocks()), chunks, [this](int64_t chunk) { return plan_.chunk_of(chunk); });
  });

  SampleSums<double> losses(1);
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
  } while (std::ranges::max(all_values(ranks, chunks - done)) > 0);

  losses.gather(ranks);
  if (scorer) scorer->gather(ranks);
  std::optional<Metrics> metrics;
  on_root(ranks, [&] {
    metrics = Metrics{.samples = plan_.data.samples()};
    if (!scorer) return;
    metrics->loss = losses.totals()[0] / static_cast<double>(metrics->samples);
    scorer->finish(*metrics);
  });
  return metrics;
}

}  // namespace convoy
