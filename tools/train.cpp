#include "train/train.h"

#include <csignal>

#include "base/duration.h"
#include "cli/compute_flags.h"
#include "cli/image_flags.h"
#include "cli/run_collective_tool.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "forecast/forecast.h"
#include "graph/presets/presets.h"
#include "job/watchdog/watchdog.h"
#include "train/config/job_resources.h"
#include "train/config/run_config.h"
#include "train/control/stopping.h"

using namespace convoy;
using namespace convoy::cli;

namespace {

void add_run_options(Command& command, TrainOptions& options) {
  command.option("--data", options.data, path("DATASET"), "Data to train on (required for a new run)").several();
  command.option("--val", options.val, path("DATASET"), "Data to validate on").several();
  command.option("--val-every", options.val_every, text("INTERVAL"), "As in 2epochs or 500steps");
  command.option("--monitor", options.monitor, shown_as("KEY", choice(kScoreNames)),
                 "The key of eval that defines the best model (default: loss)");
  command.option("--patience", options.patience, whole_number(0),
                 "Stop after N validations without improvement; 0 is never");
  command.option("-o,--output", options.output, path("RUN"), "Folder to write (not for --dry-run or --forecast)")
      .unrecorded();
  command.option("--keep", options.keep, whole_number(0), "Epoch files to keep");
  command.flag("--force", options.force, "Replace a run that is there, once this one has finished")
      .unrecorded()
      .excludes("--resume");
  command.flag("--resume", options.resume, "Go on from the run's checkpoint, with its options")
      .unrecorded()
      .excludes("--force");
  command.option("--time-limit", options.time_limit, text("DURATION"), "Save and exit 75 in time, as in 2h or HH:MM:SS")
      .unrecorded();
  command
      .option("--pause-after", options.pause_after, whole_number(1), "Save and exit 75 after the run's Nth validation")
      .unrecorded();
  command.option("--checkpoint-every", options.checkpoint_every, text("DURATION"), "Time between checkpoints");
  command.option("--timeout", options.timeout, text("DURATION"), "End the job if a rank is silent or stalled this long")
      .unrecorded();
  command.flag("--dry-run", options.dry_run, "Print layers, memory and FLOPs, and do not train")
      .unrecorded()
      .excludes("--profile");
  command.flag("--profile", options.profile, "Print the time of each op and each wait, on the CPU")
      .unrecorded()
      .excludes("--dry-run");
}

void add_model_options(Command& command, TrainOptions& options) {
  command.group("Model");
  command.option("--model", options.model.network, name_or_path("MODEL", preset_names()),
                 "A preset such as mlp:64,64, cnn or resnet18; a .txtpb, .onnx or model file (required for a new run)");
  command.option("--init", options.model.weights, path("FILE"), "Start from the weights in a safetensors file");
  command.flag("--init-partial", options.model.is_partial, "Take the tensors that match, and draw the others");
  command.option("--freeze", options.freeze, text("GLOB"), "Tensors not to train; '!fc.*' is all but").several();
  add_scaling_options(command, options.model.scaling, "Scaling of the data (default: auto, or that of --init)");
  add_any_scale_flag(command, options.model.scaling);
  add_image_options(command, options.model.images);
  command.option("--loss", options.model.loss, choice(kLossNames), "What to minimise (default: follows from the data)");
  command.option("--class-weights", options.class_weights, text("WEIGHTS"), "balanced, or as in cat=2,dog=0.5");
  command.option("--label-smoothing", options.label_smoothing, non_negative_number(),
                 "Share of a label that is spread over all classes");
}

void add_training_options(Command& command, TrainOptions& options) {
  command.group("Training");
  command
      .option("--epochs", options.epochs, whole_number(1), "Passes over the data (default: 10, or more on small data)")
      .excludes("--steps");
  command.option("--steps", options.steps, whole_number(1), "Updates, in place of --epochs").excludes("--epochs");
  command.option("--batch-size", options.batch_size, whole_number(1), "Samples in a step, over all ranks");
  command.option("--bn-group", options.norm_group, whole_number(2), "Samples that batch norm takes statistics of");
  command.option("--optimizer", options.optimizer, choice(kOptimizerNames), "With PyTorch's formulas");
  command.option("--lr", options.lr, non_negative_number(), "Learning rate (default: 0.001; for sgd 0.01)");
  command.option("--momentum", options.momentum, non_negative_number(), "Momentum of sgd, beta 1 of adam");
  command.option("--weight-decay", options.weight_decay, non_negative_number(),
                 "Weight decay (default: 0; for adamw 0.01)");
  command.option("--schedule", options.schedule,
                 offering({"cosine", "constant", "linear", "plateau"}, text("SCHEDULE")),
                 "cosine, linear, constant, plateau or step:30,60:0.1");
  command.option("--warmup", options.warmup, text("INTERVAL"),
                 "Raise the rate linearly first, as in 5epochs or 500steps");
  command.option("--clip-norm", options.clip_norm, non_negative_number(), "Largest norm of a step's gradient");
  command.flag("--sparse-updates", options.sparse_updates,
               "Give momentum and decay only to the columns that a step's rows have");
  command.option("--augment", options.augment, offering({"hflip", "vflip", "resized-crop"}, text("LIST")),
                 "Any of hflip,vflip,crop:PAD,resized-crop[:MIN]");
  command.option("--seed", options.model.seed, seed(), "Seed of the weights, the order, augmentation and dropout");
  command.flag("--no-shuffle", options.no_shuffle, "Take the samples in their stored order");
  command.option("--part", options.part, text("I/N"), "Take this part of each epoch, as one of N independent jobs");
  command.option("--round", options.round, text("I/N"), "Take this stretch of the steps, from the weights of --init");
  command.flag("--reproducible", options.reproducible, "Give identical bits on any number of ranks and threads");
}

void add_sync_options(Command& command, TrainOptions& options) {
  constexpr int64_t kMostSteps = 1'000'000'000;
  constexpr int64_t kMostStaleness = 100'000;
  SyncOptions& sync = options.sync;
  command.group("Network");
  command.option("--sync", sync.kind, choice(kSyncNames), "How ranks keep their weights together");
  command.option("--compress", sync.compress, offering({"none", "bf16", "f16"}, text("KIND")),
                 "Of what they send: none, bf16, f16 or powersgd:RANK");
  command.option("--sync-every", sync.every, whole_number(1, kMostSteps), "Steps between averages (default: 32)");
  command.option("--sync-delay", sync.delay, whole_number(0),
                 "Steps taken while an average is on its way (default: a quarter of those)");
  command.option("--exact-start", sync.exact_start, text("INTERVAL"),
                 "Sum gradients before averaging begins, as in 500steps");
  command.option("--outer-lr", sync.outer_lr, non_negative_number(), "Rate on the averaged change (default: 1)");
  command.option("--outer-momentum", sync.outer_momentum, non_negative_number(), "Its Nesterov momentum (default: 0)");
  command.option("--staleness", sync.staleness, whole_number(0, kMostStaleness),
                 "Earlier steps that an async step may miss (default: grows to 8 a rank)");
  command.option("--forecast", options.forecast, text("RANKS"), "Predict the speed of these rank counts, as in 1,2,4,8")
      .unrecorded();
  command.option("--link", options.link, text("RATE|FILE"), "For that: as in 1gbit, or from allreduce-bench --json")
      .unrecorded();
}

/// Collective. With --resume, the options that were not given come from the run.
void inherit_options(Command& command, TrainOptions& options, Communicator& ranks) {
  RecordedConfig recorded;
  on_root(ranks, [&] {
    if (options.resume && options.output) recorded = read_run_config(*options.output);
  });
  broadcast_all(ranks, recorded.text);
  broadcast_all(ranks, recorded.source);
  together(ranks, [&] { options.inherited = {recorded.text, command.inherit(recorded.text, recorded.source)}; });
}

}  // namespace

int main(int argc, char** argv) {
  TrainOptions options;
  Command command("train", "Train a network, on one process or on any number under mpirun.",
                  "  convoy train --data data/train --model mlp:64,64 -o run\n"
                  "  mpirun -np 2 convoy train --data data/train --val data/val --model cnn --epochs 3 -o run\n"
                  "  convoy train --config run/config.toml --lr 3e-4 -o run2\n"
                  "  convoy train --resume -o run");
  add_run_options(command, options);
  add_model_options(command, options);
  add_training_options(command, options);
  add_sync_options(command, options);
  add_compute_options(command, options.compute);

  Alarm alarm(early_timeout(peek_at_option("timeout", argc, argv)));
  bool is_stopped = false;
  const int status = run_collective_tool(command, argc, argv, [&](Communicator& ranks) {
    stop_on_signals();
    inherit_options(command, options, ranks);
    // Before the defaults that follow from other options are filled in, so that they go on following them.
    const std::string config = command.config_text();
    together(ranks, [&] { complete_options(options); });
    const Watchdog watchdog(ranks, parse_duration(options.timeout, "--timeout"), alarm);
    require_same_options({{"--forecast", options.forecast.value_or("none")}}, ranks);
    if (options.forecast) return forecast_training(options, ranks);
    const TrainOutcome end = train_model(options, config, ranks);
    is_stopped = end.is_stopped;
    if (is_stopped) std::signal(SIGPIPE, SIG_IGN);  // the status matters more than the results
    return end.results;
  });
  return is_stopped ? kExitStopped : status;
}
