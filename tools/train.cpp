#include "train/train.h"

#include <csignal>

#include "base/text.h"
#include "cli/compute_flags.h"
#include "cli/image_flags.h"
#include "cli/run_collective_tool.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "data/loading/sample_order.h"
#include "forecast/forecast.h"
#include "graph/presets/presets.h"
#include "job/watchdog/watchdog.h"
#include "train/checkpoint/saved_run.h"
#include "train/config/job_resources.h"
#include "train/control/pacer.h"

using namespace convoy;
using namespace convoy::cli;

namespace {

void add_run_options(Command& command, TrainOptions& options) {
  command.option("--data", options.data, path("DATASET"), "Data to train on (required for a new run)").several();
  command.option("--val", options.val, path("DATASET"), "Data to validate on").several().affects(Effect::Steering);
  command.option("--val-every", options.val_every, text("INTERVAL"),
                 "How often to validate, as in 2epochs or 500steps");
  command.option("--monitor", options.monitor, shown_as("KEY", choice(kScoreNames)),
                 "The validation score that chooses the best model, such as accuracy (default: loss)");
  command
      .option("--patience", options.patience, whole_number(0),
              "Stop after N validations without improvement; 0 never stops")
      .affects(Effect::Steering);
  command.option("-o,--output", options.output, path("RUN"), "Folder to write the run to (required for training)")
      .unrecorded();
  command.option("--keep", options.keep, whole_number(0), "Keep the models of the last N epochs").affects(Effect::None);
  command.flag("--force", options.force, "Replace a run that is in the folder, once the new run has finished")
      .unrecorded()
      .excludes("--resume");
  command.flag("--resume", options.resume, "Go on from the run's checkpoint, with the run's options")
      .unrecorded()
      .excludes("--force");
  command
      .option("--time-limit", options.time_limit, text("DURATION"),
              "Save and exit with status 75 before this time is up, as in 2h or HH:MM:SS")
      .unrecorded();
  command
      .option("--pause-after", options.pause_after, whole_number(1),
              "Save and exit with status 75 after the run's Nth validation")
      .unrecorded();
  command.option("--checkpoint-every", options.checkpoint_every, text("DURATION"), "Time between checkpoints")
      .affects(Effect::None);
  command
      .option("--timeout", options.timeout, text("DURATION"),
              "End the job if a rank is silent or stalled for this long")
      .unrecorded();
  command.flag("--dry-run", options.dry_run, "Print the layers, memory and FLOPs, and do not train")
      .unrecorded()
      .excludes("--profile");
  command.flag("--profile", options.profile, "Print the time that each op and each wait took (CPU only)")
      .unrecorded()
      .excludes("--dry-run");
}

void add_model_options(Command& command, TrainOptions& options) {
  command.group("Model");
  command.option("--model", options.model.network, name_or_path("MODEL", preset_names()),
                 "A preset such as mlp:64,64, cnn or resnet18, a .txtpb, .onnx or model file, or a Hugging Face folder "
                 "(required for a new run)");
  command.option("--init", options.model.weights, path("FILE"), "Start from the weights in a safetensors file")
      .affects(Effect::Indirect);
  command
      .flag("--init-partial", options.model.is_partial,
            "Take the tensors of --init that match, and start the others at random")
      .affects(Effect::Indirect);
  command
      .option("--freeze", options.freeze, text("GLOB"),
              "Do not train tensors that match GLOB. '!fc.*' freezes all except fc")
      .several();
  add_scaling_options(command, options.model.scaling,
                      "How to scale the inputs (default: auto, or as the model of --init does)");
  add_any_scale_flag(command, options.model.scaling);
  add_image_options(command, options.model.images);
  command.option("--patch", options.model.patch, patch_size(), "Train on random patches of this size")
      .affects(Effect::Indirect);
  command
      .option("--target", options.model.target, choice(kTargetChoiceNames),
              "Learn to reproduce the input: an autoencoder")
      .affects(Effect::Indirect);
  command.option("--loss", options.model.loss, choice(kLossNames),
                 "The loss to minimise (default: follows from the data)");
  command.option("--class-weights", options.class_weights, text("WEIGHTS"),
                 "Weight each class in the loss: balanced, or a list such as cat=2,dog=0.5");
  command.option("--label-smoothing", options.label_smoothing, non_negative_number(),
                 "Spread this share of each label over all classes");
  command.option("--dropout", options.dropout, non_negative_number(),
                 "The rate of all the model's dropout layers and attentions (default: the model's own)");
}

void add_training_options(Command& command, TrainOptions& options) {
  command.group("Training");
  command
      .option("--epochs", options.epochs, whole_number(1), "Passes over the data (default: 10, or more on small data)")
      .excludes("--steps")
      .affects(Effect::Indirect);
  command.option("--steps", options.steps, whole_number(1), "Train for N updates, in place of --epochs")
      .excludes("--epochs")
      .affects(Effect::Indirect);
  command.option("--batch-size", options.batch_size, whole_number(1),
                 "Samples in a step, over all ranks together (default: 64, or fewer with a target for each pixel)");
  command.option("--bn-group", options.norm_group, whole_number(2),
                 "Batch norm takes its statistics from groups of N samples");
  command.option("--optimizer", options.optimizer, choice(kOptimizerNames),
                 "The optimiser, which follows PyTorch's formulas");
  command
      .option("--lr", options.lr, non_negative_number(),
              "Learning rate (default: 0.001, for sgd 0.01; less for a pretrained transformer)")
      .affects(Effect::Steering);
  command.option("--momentum", options.momentum, non_negative_number(), "Momentum for sgd, or beta 1 for adam");
  command.option("--beta2", options.beta2, non_negative_number(), "Beta 2 for adam and adamw (default: 0.999)");
  command.option("--eps", options.epsilon, non_negative_number(), "Epsilon for adam and adamw (default: 1e-8)");
  command.option("--weight-decay", options.weight_decay, non_negative_number(),
                 "Weight decay (default: 0; for adamw 0.01)");
  command
      .option("--no-decay", options.no_decay, text("GLOB"),
              "No weight decay on tensors that match GLOB, as in '*.bias'")
      .several();
  command
      .option("--lr-scale", options.lr_scales, text("GLOB=X"),
              "Multiply the learning rate of tensors that match GLOB by X. The last match wins")
      .several();
  command.option("--schedule", options.schedule,
                 offering({"cosine", "constant", "linear", "plateau"}, text("SCHEDULE")),
                 "How the learning rate falls: cosine, linear, constant, plateau or step:30,60:0.1");
  command.option("--warmup", options.warmup, text("INTERVAL"),
                 "First raise the learning rate linearly for this long, as in 5epochs or 500steps");
  command
      .option("--clip-norm", options.clip_norm, non_negative_number(),
              "Scale a step's gradient down to at most this norm")
      .affects(Effect::Steering);
  command.flag("--sparse-updates", options.sparse_updates,
               "On sparse rows, apply momentum and weight decay only to the columns that a step has");
  command.option("--augment", options.augment, offering({"hflip", "vflip", "dflip", "resized-crop"}, text("LIST")),
                 "Change images at random, by any of hflip,vflip,dflip,crop:PAD,resized-crop[:MIN]");
  command.option("--seed", options.model.seed, seed(),
                 "Seed for the weights, the sample order, augmentation and dropout");
  command.flag("--no-shuffle", options.no_shuffle, "Take the samples in their stored order");
  command
      .option("--sample-order", options.sample_order, small_number(1, kSampleOrderVersion),
              "The version of the shuffle (default: 2, or the one with which the run began)")
      .affects(Effect::Indirect);
  command.option("--part", options.part, text("I/N"), "Train on part I of each epoch, as one of N independent jobs");
  command.option("--round", options.round, text("I/N"),
                 "Train for stretch I of N of the run's steps, from the weights of --init");
  command.flag("--reproducible", options.reproducible,
               "Keep the same bits on GPUs too, and refuse options that cannot");
}

void add_interconnect_options(Command& command, TrainOptions& options) {
  command.group("Interconnect");
  declare_sync_options(command, options.sync);
  command
      .option("--forecast", options.forecast, text("RANKS"),
              "Do not train, but predict the speed on these numbers of ranks, as in 1,2,4,8")
      .unrecorded();
  command
      .option("--link", options.link, text("RATE|FILE"),
              "The link that --forecast assumes: a rate such as 1gbit, or a file from allreduce-bench --json")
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
  Command command("train", "Train a neural network, in one process or on any number of ranks under mpirun.",
                  "  convoy train --data data/train --model mlp:64,64 -o run\n"
                  "  mpirun -np 2 convoy train --data data/train --val data/val --model cnn --epochs 3 -o run\n"
                  "  convoy train --config run/config.toml --lr 3e-4 -o run2\n"
                  "  convoy train --resume -o run");
  add_run_options(command, options);
  add_model_options(command, options);
  add_training_options(command, options);
  add_interconnect_options(command, options);
  add_compute_options(command, options.compute);

  Alarm alarm(early_timeout(peek_at_option("timeout", argc, argv)));
  bool is_stopped = false;
  const int status = run_collective_tool(command, argc, argv, [&](Communicator& ranks) {
    stop_on_signals();
    inherit_options(command, options, ranks);
    choose_fine_tuning_rate(options, ranks);
    // Before the defaults that follow from other options are filled in, so that they go on following them.
    const std::string config = command.config_text();
    options.declared = command.option_values();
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
