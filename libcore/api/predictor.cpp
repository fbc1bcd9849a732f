#include "api/predictor.h"

#include <fmt/format.h>

#include "api/boundary.h"
#include "comm/threads/thread_communicator.h"
#include "eval/evaluator.h"

namespace convoy {
namespace {

/// Writes the core of a window into its sample, channel by channel. The first window appends the sample to `rows`.
template <typename Number, typename Value>
void place_window(std::vector<Number>& rows, const std::vector<Value>& window, const Patch& patch) {
  const Box whole = Box::of(patch.whole);
  const int64_t channels = std::ssize(window) / patch.box.pixels();
  const bool is_first = std::ranges::all_of(patch.core.axes, [](Range axis) { return axis.begin == 0; });
  if (is_first) rows.resize(rows.size() + channels * whole.pixels());
  const std::span<Number> sample = std::span(rows).last(channels * whole.pixels());
  for (int64_t channel = 0; channel < channels; ++channel) {
    for_each_row(patch.core, patch.box, whole, [&](int64_t from, int64_t to, int64_t count) {
      for (int64_t i = 0; i < count; ++i)
        sample[channel * whole.pixels() + to + i] = static_cast<Number>(window[(from + i) * channels + channel]);
    });
  }
}

/// `patch` is null unless the targets are per pixel.
template <typename Number>
void append_answer(std::vector<Number>& values, const Answer& answer, const Patch* patch) {
  if (patch != nullptr)
    return answer.numbers.empty() ? place_window(values, answer.probabilities, *patch)
                                  : place_window(values, answer.numbers, *patch);
  values.insert(values.end(), answer.probabilities.begin(), answer.probabilities.end());
  values.insert(values.end(), answer.numbers.begin(), answer.numbers.end());
}

template <typename Number>
class AnswerRows final : public AnswerSink {
 public:
  void add(const Batch& batch, int64_t index, const Answer& answer) override {
    append_answer(values, answer, batch.patches.empty() ? nullptr : &batch.patches[index]);
  }
  bool wants_probabilities() const override { return true; }

  std::vector<Number> values;
};

/// How many values predict() returns for `data`, whose samples may be windows.
int64_t predicted_values(const Preprocessing& model, const Dataset& data) {
  if (!data.patch_grid()) return data.samples() * element_count(model.output_shape());
  int64_t pixels = 0;
  for (const Extent& extent : data.extents()) pixels += pixels_in(extent);
  return pixels * model.targets.outputs();
}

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
  plan.wants_scores = false;
  const int64_t values = predicted_values(info_.preprocessing, plan.data);
  chosen_.check_room(plan.device_bytes(), plan.host_bytes() + int64_t{sizeof(Number)} * values, placement_);
  AnswerRows<Number> rows;
  rows.values.reserve(values);
  Evaluator(context_, std::move(plan)).evaluate(*ranks_, nullptr, &rows);
  return std::move(rows.values);
}

void Predictor::prepare_raw_path() {
  if (info_.preprocessing.input().form.is_text())
    throw Error("the model takes text, which an array cannot hold", "shard it with --like, and predict on the Dataset");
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

  const int64_t outputs = element_count(preprocessing.output_shape());
  const Patch whole = Patch::of(extent_of(preprocessing.output_shape()));
  Answer answer;
  for (int64_t i = 0; i < samples; ++i) {
    answer.assign(executor.outputs().subspan(i * outputs, outputs), preprocessing, true, info_.loss.is_one_vs_rest);
    append_answer(predictions, answer, preprocessing.targets.per_pixel ? &whole : nullptr);
  }
}

template std::vector<float> Predictor::predict(std::span<const float>);
template std::vector<double> Predictor::predict(std::span<const double>);
template std::vector<float> Predictor::predict(const Dataset&);
template std::vector<double> Predictor::predict(const Dataset&);

}  // namespace convoy
