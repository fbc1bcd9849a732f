#include "train/strategies/sync_options.h"

#include <fmt/format.h>

#include "train/config/train_options.h"

namespace convoy {

// The list of strategies. The folder strategies/NAME defines make_NAME_descriptor().
#define CONVOY_STRATEGIES(EACH) EACH(allreduce) EACH(average) EACH(async) EACH(hogwild)

#define CONVOY_DECLARE_FACTORY(name) std::shared_ptr<StrategyDescriptor> make_##name##_descriptor();
#define CONVOY_CALL_FACTORY(name) make_##name##_descriptor(),
CONVOY_STRATEGIES(CONVOY_DECLARE_FACTORY)

std::vector<std::shared_ptr<StrategyDescriptor>> make_strategy_descriptors() {
  return {CONVOY_STRATEGIES(CONVOY_CALL_FACTORY)};
}

void declare_sync_options(cli::Command& command, SyncOptions& sync) {
  std::vector<std::string> names(sync.descriptors.size());
  std::ranges::transform(sync.descriptors, names.begin(), &StrategyDescriptor::name);
  command.option("--sync", sync.chosen, cli::word_index(names), "How the ranks keep their weights in step");
  command.option("--compress", sync.compress, cli::offering({"none", "bf16", "f16"}, cli::text("KIND")),
                 "Compress what the ranks send: none, bf16, f16 or powersgd:RANK");
  for (const auto& descriptor : sync.descriptors) {
    size_t next = command.options().size();
    descriptor->declare_options(command);
    for (; next < command.options().size(); ++next) sync.owned.emplace_back(descriptor->name, command.options()[next]);
  }
}

void check_sync_options(const TrainOptions& options) {
  const StrategyDescriptor& strategy = options.sync.strategy();
  const Compression compression = parse_compression(options.sync.compress);
  for (const auto& [owner, option] : options.sync.owned) {
    if (owner == strategy.name || !option.to_toml()) continue;
    throw usage_error(fmt::format("{} is for --sync {}, and --sync is {}", option.flag(), owner, strategy.name),
                      fmt::format("leave it out, or use --sync {}", owner));
  }
  strategy.check_options(options);
  if (strategy.is_exact && !compression.is_lossy()) return;
  if (options.reproducible) {
    throw usage_error(
        strategy.is_exact
            ? fmt::format("--reproducible cannot go with --compress {}, whose rounding depends on the number of ranks",
                          compression.text())
            : fmt::format("--reproducible cannot go with --sync {}, whose result depends on {}", strategy.name,
                          strategy.assigns_whole_steps() ? "who is quicker at each step" : "the number of ranks"),
        "leave out one of the two");
  }
  if (options.compute.precision == Precision::F16) {
    throw usage_error(
        fmt::format("--precision f16 cannot go with {}: it skips steps, by the exact sum of the gradients",
                    compression.is_lossy() ? "--compress" : "--sync " + strategy.name),
        "use --precision bf16");
  }
}

SyncSettings sync_settings(const TrainOptions& options, int ranks, bool is_on_host) {
  const StrategyDescriptor& strategy = options.sync.strategy();
  if (strategy.parallelism == Parallelism::StepPerThread && ranks > 1) {
    throw usage_error(
        fmt::format("--sync {} is for the threads of one process, and there are {} ranks", strategy.name, ranks),
        "start it without mpirun, or use --sync async");
  }
  if (strategy.assigns_whole_steps() && !is_on_host) {
    throw usage_error(fmt::format("--sync {} does not run on a GPU", strategy.name),
                      "add --device cpu, or use --sync average");
  }
  return {.compression = parse_compression(options.sync.compress),
          .key = RandomKey(options.model.seed).with("powersgd"),
          .overlaps = options.compute.allows(Optimization::Overlap),
          .may_time = !options.reproducible && options.compute.allows(Optimization::Tuning)};
}

}  // namespace convoy
