#include "train/log/dry_run.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/io/json.h"
#include "base/text.h"
#include "graph/summary.h"
#include "train/config/memory_needs.h"

namespace convoy {
namespace {

std::string memory_text(const TrainSetup& setup, const Device& device) {
  if (device.accelerator() == nullptr) {
    return fmt::format("{} a rank, of which the workers take {}", bytes_text(device_bytes(setup) + host_bytes(setup)),
                       bytes_text(workers_bytes(setup)));
  }
  return fmt::format("{} a rank on its GPU{}, and {} on the host", bytes_text(device_bytes(setup)),
                     setup.queue && setup.queue->is_resident ? ", with all the data" : "",
                     bytes_text(host_bytes(setup)));
}

}  // namespace

Outcome describe_training(const TrainSetup& setup, const ModelInfo& model, const Device& device) {
  const Timetable& timetable = setup.timetable;
  const WorkSplit& split = setup.split;
  const int64_t batch_size = timetable.batch_of(0).size();
  const int64_t parameters = ParameterLayout(model.graph).count;
  const std::string summary = table_text(
      {{"steps", fmt::format("{}, of {} each, over {}", count_text(timetable.steps()), count_text(batch_size, "sample"),
                             count_text(timetable.epochs(), "epoch"))},
       {"FLOPs", fmt::format("{} a sample in training, {} a step", count_text(setup.program.flops()),
                             count_text(setup.program.flops() * batch_size))},
       {"ranks", fmt::format("{}, on {}", setup.rank_count, device.describe())},
       {"each rank", fmt::format("{} of {}, in micro-batches of {}, {} at a time", count_text(split.workers, "worker"),
                                 count_text(split.threads_per_worker, "thread"), split.micro_batch,
                                 count_text(setup.share_of(0, 0).size(), "sample"))},
       {"memory", memory_text(setup, device)}},
      "l");

  const int64_t gpu_bytes = device.accelerator() == nullptr ? 0 : device_bytes(setup);
  Json layers = Json::array();
  const std::vector<Shape> shapes = infer_shapes(model.graph);
  for (const Layer& layer : model.graph.layers)
    layers.push_back({{"name", layer.name}, {"op", describe(layer.op)}, {"shape", shapes[layers.size() + 1]}});
  return {layer_table(model.graph) + '\n' + summary,
          json_text({{"layers", layers},
                     {"parameters", parameters},
                     {"trained_parameters", setup.trained_parameters()},
                     {"forward_flops", forward_flops(model.graph)},
                     {"training_flops", setup.program.flops()},
                     {"memory_bytes", host_bytes(setup) + device_bytes(setup) - gpu_bytes},
                     {"gpu_memory_bytes", gpu_bytes},
                     {"steps", timetable.steps()},
                     {"epochs", timetable.epochs()},
                     {"monitor", setup.validation ? Json(kScoreNames.name(setup.monitor)) : Json()},
                     {"ranks", setup.rank_count},
                     {"threads", split.workers * split.threads_per_worker},
                     {"workers", split.workers},
                     {"micro_batch", split.micro_batch},
                     {"sparse_layers", setup.program.sparse_prefix ? setup.program.sparse_prefix->layers.size() : 0},
                     {"sparse_updates", setup.program.updates_rows()}})};
}

}  // namespace convoy
