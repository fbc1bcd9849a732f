#include "train/checkpoint.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "graph/graph_text.h"
#include "model/preprocessing_json.h"
#include "model/run_files.h"

namespace convoy {
namespace {

constexpr const char* kStateKey = "convoy.resume";

/// Calls `visit(name, shape, values)` for each of the file's tensors.
template <typename Weights, typename AnyState, typename Visit>
void for_each_saved_tensor(const Graph& graph, const Plan& plan, Weights& weights, AnyState& optimizer,
                           const Visit& visit) {
  for (const Parameter& parameter : ParameterLayout(graph).parameters) {
    const auto visit_in = [&](const char* kind, auto& array, int64_t first) {
      if (array.empty()) return;
      visit(fmt::format("{}/{}", kind, parameter.name()), parameter.spec.shape,
            std::span(array).subspan(first, parameter.place.size()));
    };
    visit_in("model", weights, parameter.place.begin);
    const std::optional<Range> place = plan.gradient_place(parameter);
    if (!place) continue;
    visit_in("velocity", optimizer.velocity, place->begin);
    visit_in("variance", optimizer.variance, place->begin);
    visit_in("residual", optimizer.sync.residual, place->begin);
    visit_in("anchor", optimizer.sync.anchor, place->begin);
    visit_in("outer_velocity", optimizer.sync.outer_velocity, place->begin);
  }
  if (auto& bases = optimizer.sync.bases; !bases.empty())
    visit("powersgd/q", Shape{std::ssize(bases)}, std::span(bases));
}

std::optional<double> optional_number(const ParsedJson& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Error damaged_checkpoint(const SafetensorsFile& file, const std::string& reason) {
  return Error(fmt::format("{} is damaged: {}", file.name(), reason),
               "start a new run from one of this one's models, with --init");
}

/// Calls `read` on the file's state.
template <typename Read>
auto from_saved_state(const SafetensorsFile& file, const Read& read) {
  try {
    return read(parse_json(file.metadata().contains(kStateKey) ? file.metadata().at(kStateKey) : "{}"));
  } catch (const Json::exception& error) {
    throw damaged_checkpoint(file, error.what());
  } catch (const Error& error) {
    throw damaged_checkpoint(file, error.what());
  }
}

}  // namespace

void write_checkpoint(const Path& path, const CheckpointInfo& info, const ModelInfo& model, const Plan& plan,
                      const SavedArrays& arrays) {
  const RunState& state = info.state;
  const Json saved{
      {"planned_steps", info.planned_steps},
      {"loss_sum", state.loss_sum},
      {"weight_sum", state.weight_sum},
      {"best",
       {{"score", number_or_null(state.best.value)}, {"step", state.best.steps}, {"since", state.best.scores_since}}},
      {"plateau",
       {{"rate", state.plateau.rate},
        {"score", number_or_null(state.plateau.best)},
        {"since", state.plateau.bad_scores}}},
      {"loss_scale",
       {{"value", state.scale.value}, {"since", state.scale.sound_steps}, {"skipped", state.scale.skipped_steps}}},
      {"seconds", info.seconds},
      {"step_seconds", state.step_seconds},
      {"metrics_bytes", info.metrics_bytes},
      {"initial_weights", model.provenance.initial_weights},
      {"batches_tracked", model.batches_tracked},
      {"identity", info.identity},
      {"convoy", model.provenance.convoy},
      {"graph", graph_text(model.graph)},
      {"preprocessing", preprocessing_json(model.preprocessing)},
      {"results", info.results ? Json{{"text", info.results->text}, {"json", info.results->json}} : Json()}};
  Metadata metadata = checkpoint_metadata(state.steps);
  metadata[kStateKey] = json_text(saved);
  std::vector<TensorData> tensors;
  for_each_saved_tensor(model.graph, plan, arrays.weights, arrays,
                        [&](std::string name, const Shape& shape, std::span<const float> values) {
                          tensors.push_back({{std::move(name), DType::F32, shape}, std::as_bytes(values)});
                        });
  write_safetensors(path, std::move(tensors), metadata);
}

CheckpointInfo read_checkpoint_info(const SafetensorsFile& file) {
  const int64_t steps = checkpoint_step(file);
  return from_saved_state(file, [&](const ParsedJson& saved) {
    const ParsedJson& best = saved.at("best");
    const ParsedJson& plateau = saved.at("plateau");
    CheckpointInfo info{{steps,
                         saved.at("loss_sum"),
                         saved.at("weight_sum"),
                         saved.at("step_seconds"),
                         {optional_number(best.at("score")), best.at("step"), best.at("since")},
                         {plateau.at("rate"), optional_number(plateau.at("score")), plateau.at("since")}},
                        saved.at("identity"),
                        saved.at("planned_steps"),
                        saved.at("metrics_bytes"),
                        saved.at("seconds")};
    if (const ParsedJson& results = saved.at("results"); !results.is_null())
      info.results = Outcome{results.at("text"), results.at("json")};
    LossScale& scale = info.state.scale;
    if (const auto found = saved.find("loss_scale"); found != saved.end())
      scale = {found->at("value"), found->at("since"), found->at("skipped")};
    if (scale.skipped_steps < 0 || scale.skipped_steps > steps || info.metrics_bytes < 0 ||
        steps >= info.planned_steps + (info.results ? 1 : 0))
      throw Error("its counts do not fit each other");
    return info;
  });
}

void read_checkpoint_tensors(const SafetensorsFile& file, Model& model, const Plan& plan, OptimizerState& optimizer) {
  from_saved_state(file, [&](const ParsedJson& saved) {
    saved.at("initial_weights").get_to(model.info.provenance.initial_weights);
    saved.at("batches_tracked").get_to(model.info.batches_tracked);
  });
  for_each_saved_tensor(model.info.graph, plan, model.weights, optimizer,
                        [&](const std::string& name, const Shape& shape, std::span<float> values) {
                          const TensorInfo* tensor = file.find(name);
                          if (tensor == nullptr || tensor->shape != shape || tensor->dtype != DType::F32)
                            throw damaged_checkpoint(file, fmt::format("it lacks the float32 tensor {} {}",
                                                                       in_quotes(name), shape_text(shape)));
                          file.read(*tensor, 0, std::as_writable_bytes(values));
                        });
}

}  // namespace convoy
