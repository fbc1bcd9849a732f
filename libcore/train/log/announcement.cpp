#include "train/log/announcement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/text.h"
#include "graph/summary.h"
#include "model_source/ingredients.h"
#include "runtime/tasks.h"
#include "train/config/memory_needs.h"

namespace convoy {
namespace {

/// As in "2 hosts (node1, node2)".
std::string hosts_text(const std::vector<std::string>& hosts) {
  return fmt::format("{} ({})", count_text(std::ssize(hosts), "host"), list_text(hosts));
}

int64_t largest_share(const TrainSetup& setup) {
  const Range batch = setup.timetable.batch_of(0);
  if (setup.strategy.is_local()) return ceil_div(batch.size(), setup.rank_count);
  int64_t largest = 0;
  for (int rank = 0; rank < setup.rank_count; ++rank) {
    int64_t samples = 0;
    for (const Range run : setup.batch_split.runs_of(batch, {rank, rank + 1}))
      samples += setup.batch_split.leaves(batch).positions(run).size();
    largest = std::max(largest, samples);
  }
  return largest;
}

/// A larger batch may have larger leaves.
int64_t batch_for_all_ranks(const TrainSetup& setup) {
  for (int64_t size = setup.rank_count;; size *= 2) {
    const int64_t leaf = setup.is_on_host ? preferred_leaf(setup.program, size, 1) : setup.batch_split.leaf;
    if (size >= setup.rank_count * leaf && size > setup.timetable.batch_of(0).size()) return size;
  }
}

void warn_of_few_leaves(const TrainSetup& setup) {
  const int64_t leaves = setup.leaves();
  if (leaves >= setup.rank_count) return;
  warn(fmt::format("a batch has samples for only {} of the {} ranks; a --batch-size of {} would use all", leaves,
                   setup.rank_count, count_text(batch_for_all_ranks(setup))));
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
  const std::string patches = setup.data.patch_grid() ? count_text(setup.data.samples(), "patch") + " of " : "";
  note(fmt::format("{}{} on {}{} of {} ({})", count_text(parameters, "parameter"),
                   frozen > 0 ? fmt::format(", {} of them frozen,", count_text(frozen)) : "", patches,
                   count_text(setup.data.stored_samples(), "sample"), setup.data.name(),
                   setup.data.schema().describe()));
  const int64_t batch_size = timetable.batch_of(0).size();
  const std::string share = setup.rank_count > 1 && !setup.strategy.assigns_whole_steps()
                                ? fmt::format(", up to {} for each rank,", count_text(largest_share(setup)))
                                : "";
  note(fmt::format("{} of {}{} on {}: {} of {} each, {}{}",
                   count_text(timetable.steps() - timetable.first_step(), "step"),
                   count_text(batch_size, patches.empty() ? "sample" : "patch"), share, hosts_text(placement.hosts),
                   count_text(setup.rank_count, "rank"), count_text(placement.threads, "thread"), device.describe(),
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
  if (setup.is_reproducible()) return warn_of_few_leaves(setup);
  note(fmt::format("the result's bits may differ {}", setup.sums_exactly()
                                                          ? "between jobs on GPUs; --reproducible keeps them"
                                                          : "with the ranks and threads"));
}

void advise_on_precision(const TrainSetup& setup, const Device& device) {
  if (setup.timetable.first_step() == 0 && is_much_faster_in_bf16(setup.program, setup.split, device))
    note("this processor would train this network much faster with --precision bf16");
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
  const Range own = setup.batch_split.leaves_in(setup.batch_of(0), 0, setup.rank_in_batch());
  const int64_t threads = int64_t{split.workers} * split.threads_per_worker;
  const int64_t busy = setup.strategy.parallelism == Parallelism::StepPerThread || !setup.is_on_host
                           ? threads
                           : std::lround(busy_threads(setup.program, split, device, setup.share_of(0, 0).size(), own));
  const std::string summary =
      table_text({{"steps", fmt::format("{}, of {} each, over {}", count_text(timetable.steps()),
                                        count_text(batch_size, "sample"), count_text(timetable.epochs(), "epoch"))},
                  {"FLOPs", fmt::format("{} a sample in training, {} a step", count_text(setup.program.flops()),
                                        count_text(setup.program.flops() * batch_size))},
                  {"ranks", fmt::format("{}, on {}; a batch has work for {}", setup.rank_count, device.describe(),
                                        count_text(setup.leaves()))},
                  {"each rank",
                   fmt::format("{} at a time, on {}, with work for {} on average",
                               count_text(setup.share_of(0, 0).size(), "sample"), count_text(threads, "thread"), busy)},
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
                     {"leaves", setup.leaves()},
                     {"threads", threads},
                     {"busy_threads", busy},
                     {"workers", split.workers},
                     {"micro_batch", split.micro_batch},
                     {"sparse_layers", setup.program.sparse_prefix ? setup.program.sparse_prefix->layers.size() : 0},
                     {"sparse_updates", setup.program.updates_rows()}})};
}

}  // namespace convoy
