#include "api/predictor.h"

#include <fmt/format.h>

#include "api/boundary.h"
#include "comm/threads/thread_communicator.h"
#include "eval/evaluator.h"

namespace convoy {
namespace {

template <typename Number>
void append_answer(std::vector<Number>& values, const Answer& answer) {
  values.insert(values.end(), answer.probabilities.begin(), answer.probabilities.end());
  values.insert(values.end(), answer.numbers.begin(), answer.numbers.end());
}

template <typename Number>
class AnswerRows final : public AnswerSink {
 public:
  void add(const Batch& /*batch*/, int64_t /*index*/, const Answer& answer) override { append_answer(values, answer); }

  std::vector<Number> values;
};

}  // namespace

Predictor::Predictor(Model model, std::optional<int> threads)
    : info_(std::move(model.info)),
      ranks_(make_solo_communicator()),
      options_{.device = DeviceKind::Cpu},
      placement_(find_placement(*ranks_, threads)),
      chosen_(choose_device(options_, *ranks_, placement_)),
      workers_(chosen_.workers(placement_.threads, kMaxElements)),
      context_(*chosen_.device, workers_, placement_, model.weights) {}

template <typename Number>
std::vector<Number> Predictor::predict(const Dataset& data) {
  EvaluationPlan plan(info_, data, *ranks_, workers_, options_, *chosen_.device);
  chosen_.check_room(
      plan.device_bytes(),
      plan.host_bytes() + int64_t{sizeof(Number)} * data.samples() * info_.preprocessing.targets.outputs(), placement_);
  AnswerRows<Number> rows;
  Evaluator(context_, std::move(plan)).evaluate(*ranks_, nullptr, &rows);
  return std::move(rows.values);
}

void Predictor::prepare_raw_path() {
  if (info_.graph.inputs.size() > 1 || !info_.preprocessing.input().embedded.empty())
    throw Error("the model has several inputs, which one array cannot hold", "shard them, and predict on the Dataset");
  Program program = make_program(info_.graph, info_.loss, options_.plan_options(*chosen_.device));
  const WorkSplit split = workers_.with_micro_batch(preferred_micro_batch(program));
  const int64_t input_values = split.samples_at_once() * element_count(info_.preprocessing.input().network_shape());
  chosen_.check_room(worker_memory_bytes(program, split), 4 * input_values, placement_);
  chunk_.inputs = {std::vector<float>(input_values)};
  chunk_.targets.resize(split.samples_at_once() * program.tensors[program.targets].place.size());
  raw_encoder_ = make_raw_encoder(info_.preprocessing.input());
  raw_executor_.emplace(context_, std::move(program), split);
}

template <typename Number>
std::vector<Number> Predictor::predict(std::span<const Number> inputs) {
  const Shape& shape = info_.preprocessing.input().form.shape;
  const int64_t values = element_count(shape);
  if (std::ssize(inputs) % values != 0) {
    throw Error(
        fmt::format("{} values are not a whole number of samples of shape {}", inputs.size(), shape_text(shape)),
        "give each sample the shape in the model's description");
  }
  if (!raw_executor_) prepare_raw_path();
  const WorkSplit& split = raw_executor_->split();
  std::vector<Number> predictions;
  while (!inputs.empty()) {
    const int64_t taken = std::min(std::ssize(inputs), values * split.samples_at_once());
    run_chunk(inputs.first(taken), predictions);
    inputs = inputs.subspan(taken);
  }
  return predictions;
}

template <typename Number>
void Predictor::run_chunk(std::span<const Number> inputs, std::vector<Number>& predictions) {
  const Preprocessing& preprocessing = info_.preprocessing;
  std::vector<double> channels_last(element_count(preprocessing.input().form.shape));
  const int64_t samples = std::ssize(inputs) / std::ssize(channels_last);
  const int64_t encoded_values = element_count(preprocessing.input().network_shape());
  for (int64_t i = 0; i < samples; ++i) {
    api::swap_axes(inputs.subspan(i * channels_last.size(), channels_last.size()),
                   preprocessing.input().form.channels(), channels_last.data());
    raw_encoder_->encode(std::as_bytes(std::span(channels_last)), {}, &chunk_.inputs[0][i * encoded_values]);
  }
  chunk_.positions = {0, samples};
  Executor& executor = raw_executor_.value();
  executor.infer(chunk_);

  const int64_t outputs = preprocessing.targets.outputs();
  Answer answer;
  for (int64_t i = 0; i < samples; ++i) {
    answer.assign(executor.outputs().subspan(i * outputs, outputs), preprocessing);
    append_answer(predictions, answer);
  }
}

template std::vector<float> Predictor::predict(std::span<const float>);
template std::vector<double> Predictor::predict(std::span<const double>);
template std::vector<float> Predictor::predict(const Dataset&);
template std::vector<double> Predictor::predict(const Dataset&);

}  // namespace convoy
