#include "queues/rehearsal.h"

#include <fmt/format.h>

#include "base/text.h"

namespace convoy {
namespace {

/// What train's options ask of the nodes.
struct NodeNeeds {
  std::string device;
  std::string precision;
  std::string sync;

  explicit NodeNeeds(const ToolCall& call)
      : device(call.setting("--device").value_or("auto")),
        precision(call.setting("--precision").value_or("f32")),
        sync(call.setting("--sync").value_or("")) {}

  bool can_use_gpu() const { return device == "auto" || device == "cuda"; }
};

std::optional<Error> misfit_with_nodes(const NodeNeeds& needs, const Resources& resources) {
  // A site may hand out GPUs by the queue, or under a name of its own.
  const bool may_have_gpus = resources.gpus > 0 || !resources.queue.empty() || !resources.directives.empty();
  if (needs.can_use_gpu() && !may_have_gpus && (needs.device == "cuda" || needs.precision == "f16")) {
    return usage_error(fmt::format("train's {} needs a GPU, and the jobs ask for none",
                                   needs.device == "cuda" ? "--device cuda" : "--precision f16"),
                       "give --gpus before --, or the --queue or --directive by which your site hands them out");
  }
  const bool uses_gpu = needs.device == "cuda" || (needs.device == "auto" && resources.gpus > 0);
  if (uses_gpu && (needs.sync == "async" || needs.sync == "hogwild"))
    return usage_error(fmt::format("train's --sync {} does not run on the jobs' GPUs", needs.sync),
                       "use --sync average, or leave out --gpus and --device");
  if (needs.sync == "hogwild" && resources.ranks() > 1)
    return usage_error(
        fmt::format("train's --sync hogwild is for one process, and a job has {} ranks", resources.ranks()),
        "leave out --nodes and --ranks-per-node, or use --sync async");
  return std::nullopt;
}

}  // namespace

Rehearsal rehearse_for(const SubmitOptions& options, const ToolCall& call, const Words& more) {
  if (options.scheduler == SchedulerKind::Local) return call.rehearse(more);
  const Resources resources = resources_with_ranks(options, call);
  ToolCall whole = call;
  whole.append(more);
  const NodeNeeds needs(whole);
  if (std::optional<Error> misfit = misfit_with_nodes(needs, resources)) return {std::move(misfit)};
  if (options.cpus || !whole.setting("--threads"))
    whole.add_default("--threads", std::to_string(options.cpus.value_or(1)));

  // This host's CPU in f32 stands in for the nodes. train checks what f16 rules out before it opens a device.
  const bool has_gpu_precision = needs.precision == "f16" && needs.can_use_gpu();
  if (needs.can_use_gpu()) whole.replace("--device", "cpu");
  if (has_gpu_precision) {
    if (Rehearsal early = whole.rehearse(); early.fault && early.fault->kind() == ErrorKind::Usage) return early;
  }
  // Also for f32, which may only mean that the precision comes from the run that is resumed.
  if (has_gpu_precision || needs.precision == "f32" || (needs.precision == "bf16" && needs.device != "reference"))
    whole.replace("--precision", "f32");
  Rehearsal rehearsal = whole.rehearse();

  // The dry run's memory estimate holds for the job only on one rank, on a CPU, in f32.
  const bool is_own_plan =
      resources.ranks() == 1 && resources.gpus == 0 && needs.device != "cuda" && needs.precision == "f32";
  if (is_own_plan && resources.memory && rehearsal.memory_bytes > *resources.memory) {
    rehearsal.fault = usage_error(fmt::format("train needs {}, and --memory asks for {}",
                                              bytes_text(rehearsal.memory_bytes), bytes_text(*resources.memory)),
                                  "ask for more, or lower train's --micro-batch");
  }
  return rehearsal;
}

}  // namespace convoy
