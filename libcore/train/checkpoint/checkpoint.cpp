#include "train/checkpoint/checkpoint.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/model_file.h"

namespace convoy {
namespace {

constexpr std::array<const char*, 2> kStatePrefixes{"velocity/", "variance/"};

/// Calls `visit(name, shape, values)` for each of the file's tensors.
template <typename Weights, typename AnyState, typename Visit>
void for_each_saved_tensor(const Graph& graph, const Program& program, Weights& weights, AnyState& optimizer,
                           const Visit& visit) {
  for (const Parameter& parameter : ParameterLayout(graph).parameters) {
    const auto visit_in = [&](const std::string& prefix, auto& array, int64_t first) {
      if (array.empty()) return;
      visit(prefix + parameter.name(), parameter.spec.shape, std::span(array).subspan(first, parameter.place.size()));
    };
    visit_in(kCheckpointModelPrefix, weights, parameter.place.begin);
    const std::optional<Range> place = program.gradient_place(parameter);
    if (!place) continue;
    visit_in(kStatePrefixes[0], optimizer.exp_avg, place->begin);
    visit_in(kStatePrefixes[1], optimizer.exp_avg_sq, place->begin);
    for (auto& [name, array] : optimizer.sync.arrays) visit_in(name + '/', array, place->begin);
  }
  if (auto& bases = optimizer.sync.bases; !bases.empty())
    visit("powersgd/q", Shape{std::ssize(bases)}, std::span(bases));
}

/// Calls `visit(name, shape, array, range)` for each tensor of the optimiser's arrays.
template <typename Visit>
void for_each_divided_tensor(const Graph& graph, const Program& program, size_t arrays, const Visit& visit) {
  for (const Parameter& parameter : ParameterLayout(graph).parameters) {
    const std::optional<Range> place = program.gradient_place(parameter);
    for (size_t array = 0; place && array < arrays; ++array)
      visit(kStatePrefixes[array] + parameter.name(), parameter.spec.shape, array, *place);
  }
}

const TensorInfo& float_tensor(const SafetensorsFile& file, const std::string& name, const Shape& shape) {
  const TensorInfo* tensor = file.find(name);
  if (tensor == nullptr || tensor->shape != shape || tensor->dtype != DType::F32)
    throw Error(fmt::format("it lacks the float32 tensor {} {}", in_quotes(name), shape_text(shape)));
  return *tensor;
}

std::optional<double> optional_number(const ParsedJson& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

CheckpointInfo checkpoint_info_of(const ParsedJson& saved, int64_t steps) {
  const ParsedJson& best = saved.at("best");
  const ParsedJson& plateau = saved.at("plateau");
  const ParsedJson& scale = saved.at("loss_scale");
  CheckpointInfo info{.state = {steps,
                                saved.at("loss_sum"),
                                saved.at("weight_sum"),
                                saved.at("step_seconds"),
                                {optional_number(best.at("score")), best.at("step"), best.at("since")},
                                {plateau.at("rate"), optional_number(plateau.at("score")), plateau.at("since")},
                                {scale.at("value"), scale.at("since"), scale.at("skipped")}},
                      .identity = saved.at("identity"),
                      .planned_steps = saved.at("planned_steps"),
                      .metrics_bytes = saved.at("metrics_bytes"),
                      .seconds = saved.at("seconds"),
                      .config = saved.value("config", ""),
                      .first_val = saved.value("first_val", saved.at("identity").at("--val").get<std::string>())};
  if (const ParsedJson& results = saved.at("results"); !results.is_null())
    info.results = Outcome{results.at("text"), results.at("json")};
  const int64_t skipped = info.state.scale.skipped_steps;
  if (skipped < 0 || skipped > steps || info.metrics_bytes < 0 || steps >= info.planned_steps + (info.results ? 1 : 0))
    throw Error("its counts do not fit each other");
  return info;
}

}  // namespace

void write_checkpoint(OutputFile& file, const std::string& name, const CheckpointInfo& info, const ModelInfo& model,
                      const Program& program, const SavedArrays& arrays) {
  const RunState& state = info.state;
  Json saved{
      {"planned_steps", info.planned_steps},
      {"loss_sum", state.loss_sum},
      {"weight_sum", state.weight_sum},
      {"best",
       {{"score", number_or_null(state.best.value)}, {"step", state.best.steps}, {"since", state.best.scores_since}}},
      {"plateau",
       {{"rate", state.plateau.lr},
        {"score", number_or_null(state.plateau.best)},
        {"since", state.plateau.bad_scores}}},
      {"loss_scale",
       {{"value", state.scale.value}, {"since", state.scale.growth_tracker}, {"skipped", state.scale.skipped_steps}}},
      {"seconds", info.seconds},
      {"step_seconds", state.step_seconds},
      {"metrics_bytes", info.metrics_bytes},
      {"initial_weights", model.provenance.initial_weights},
      {"batches_tracked", model.batches_tracked},
      {"identity", info.identity},
      {"convoy", model.provenance.convoy},
      {"config", info.config},
      {"first_val", info.first_val},
      {"results", info.results ? Json{{"text", info.results->text}, {"json", info.results->json}} : Json()}};
  saved.update(model_json(model));
  const size_t divided = arrays.divided == nullptr ? 0 : arrays.divided->arrays();
  TensorStream stream{.metadata = checkpoint_metadata(state.steps, saved)};
  const auto list = [&](std::string tensor, const Shape& shape, auto... /*place*/) {
    stream.tensors.push_back({std::move(tensor), DType::F32, shape});
  };
  for_each_saved_tensor(model.graph, program, arrays.weights, arrays, list);
  for_each_divided_tensor(model.graph, program, divided, list);
  stream.produce = [&](ByteSink sink) {
    const auto take = [&](std::span<const float> values) { sink(std::as_bytes(values)); };
    for_each_saved_tensor(model.graph, program, arrays.weights, arrays,
                          [&](const std::string&, const Shape&, std::span<const float> values) { take(values); });
    for_each_divided_tensor(
        model.graph, program, divided,
        [&](const std::string&, const Shape&, size_t array, Range place) { arrays.divided->read(array, place, take); });
  };
  write_safetensors(file, name, stream);
}

CheckpointInfo read_checkpoint_info(const SafetensorsFile& file) {
  const int64_t steps = checkpoint_step(file);
  CheckpointInfo info;
  read_checkpoint_state(file, [&](const ParsedJson& saved) { info = checkpoint_info_of(saved, steps); });
  return info;
}

void read_checkpoint_tensors(const SafetensorsFile& file, Model& model, const Program& program,
                             OptimizerState& optimizer) {
  const auto read_tensor = [&](const std::string& name, const Shape& shape, std::span<float> values) {
    file.read(float_tensor(file, name, shape), 0, std::as_writable_bytes(values));
  };
  read_checkpoint_state(file, [&](const ParsedJson& saved) {
    saved.at("initial_weights").get_to(model.info.provenance.initial_weights);
    saved.at("batches_tracked").get_to(model.info.batches_tracked);
    for_each_saved_tensor(model.info.graph, program, model.weights, optimizer, read_tensor);
  });
}

void read_divided_state(const SafetensorsFile& file, const Graph& graph, const Program& program, DividedState& state) {
  const auto read_tensor = [&](const std::string& name, const Shape& shape, size_t array, Range place) {
    const TensorInfo& tensor = float_tensor(file, name, shape);
    state.write(array, place, [&](int64_t offset, std::span<float> values) {
      file.read(tensor, 4 * offset, std::as_writable_bytes(values));
    });
  };
  read_checkpoint_state(
      file, [&](const ParsedJson& /*saved*/) { for_each_divided_tensor(graph, program, state.arrays(), read_tensor); });
}

}  // namespace convoy
