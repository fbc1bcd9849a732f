#include "train/log/announcement.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/text.h"
#include "graph/summary.h"
#include "model_source/ingredients.h"
#include "train/config/memory_needs.h"

namespace convoy {
namespace {

/// As in "2 hosts (node1, node2)".
std::string hosts_text(const std::vector<std::string>& hosts) {
  return fmt::format("{} ({})", count_text(std::ssize(hosts), "host"), list_text(hosts));
}

void warn_of_few_leaves(const TrainSetup& setup, const Device& device, const Placement& placement) {
  const Leaves leaves = setup.batch_split.leaves({0, setup.timetable.batch_of(0).size()});
  const bool has_gpus = device.accelerator() != nullptr;
  if (leaves.count() >= int64_t{setup.rank_count} * (has_gpus ? 1 : placement.threads)) return;
  const int64_t size = std::min(leaves.size, leaves.positions({0, 1}).size());
  warn(
      fmt::format("with --reproducible a step has work for only {}; a larger --batch-size{} would use more, and give "
                  "other bits",
                  count_text(leaves.count(), has_gpus ? "GPU" : "thread"),
                  size > 1 ? fmt::format(" or a --micro-batch below {}", size) : ""));
}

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

void announce_run(const TrainSetup& setup, const Model& model, const Device& device,
                  const DeviceCommunicator* device_comm, const Placement& placement) {
  const Timetable& timetable = setup.timetable;
  const int64_t parameters = ParameterLayout(model.info.graph).count;
  const int64_t frozen = parameters - setup.trained_parameters();
  note(fmt::format("{}{} on {} of {} ({})", count_text(parameters, "parameter"),
                   frozen > 0 ? fmt::format(", {} of them frozen,", count_text(frozen)) : "",
                   count_text(setup.data.samples(), "sample"), setup.data.name(), setup.data.schema().describe()));
  const int64_t batch_size = timetable.batch_of(0).size();
  const std::string share = setup.rank_count > 1 && !setup.strategy.assigns_whole_steps()
                                ? fmt::format(", up to {} for each rank,", ceil_div(batch_size, setup.rank_count))
                                : "";
  note(fmt::format("{} of {}{} on {}: {} of {} each, {}{}",
                   count_text(timetable.steps() - timetable.first_step(), "step"), count_text(batch_size, "sample"),
                   share, hosts_text(placement.hosts), count_text(setup.rank_count, "rank"),
                   count_text(placement.threads, "thread"), device.describe(),
                   device_comm == nullptr ? "" : fmt::format(", joined by {}", device_comm->describe())));
  if (timetable.positions().size() < setup.data.samples())
    note(fmt::format("its part has {} of each epoch", count_text(timetable.positions().size(), "sample")));
  if (timetable.first_step() > 0 || timetable.steps() < timetable.scheduled_steps()) {
    note(fmt::format("its round has steps {} to {} of {}", count_text(timetable.first_step() + 1),
                     count_text(timetable.steps()), count_text(timetable.scheduled_steps())));
  }
  const Compression& compression = setup.sync.compression;
  if (!setup.sums_exactly())
    note(setup.strategy.describe(setup, compression.is_lossy() ? ", compressed by " + compression.text() : ""));
  if (setup.is_reproducible()) warn_of_few_leaves(setup, device, placement);
}

void advise_on_fresh_weights(const TrainOptions& options) {
  if (!options.freeze.empty() && !starts_from_weights(options.model))
    warn("without --init, the tensors that --freeze keeps are random");
}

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
