#include "train/strategies/sync_options.h"

#include <fmt/format.h>

#include "base/error.h"
#include "train/config/train_options.h"

namespace convoy {
namespace {

// Enough for a rank at a quarter of the others' speed, with its two steps in hand.
constexpr int64_t kUsualStalenessPerRank = 8;
// The weights move fastest at the start, where a late gradient does lasting harm.
constexpr int64_t kStalenessRampSteps = 300;
constexpr int64_t kIntervalsPerDelay = 4;

void check_owner(const SyncOptions& sync, SyncKind owner, const char* flag, bool is_given) {
  if (!is_given || sync.kind == owner) return;
  throw usage_error(
      fmt::format("{} is for --sync {}, and --sync is {}", flag, kSyncNames.name(owner), kSyncNames.name(sync.kind)),
      fmt::format("leave it out, or use --sync {}", kSyncNames.name(owner)));
}

void check_averaging(const SyncOptions& sync) {
  if (sync.exact_start) parse_interval(*sync.exact_start, "--exact-start", 0);
  if (sync.outer_momentum >= 1) throw usage_error("--outer-momentum must be below 1");
  if (sync.outer_lr == 0) throw usage_error("--outer-lr must be above 0", "1 takes the plain average");
  if (const int64_t every = sync.every.value_or(SyncSettings::kUsualEvery); sync.delay >= every) {
    throw usage_error(
        fmt::format("--sync-delay must be below --sync-every, {}: an average lands before the next begins", every));
  }
}

void check_reproducible(const SyncOptions& sync, const Compression& compression) {
  if (sync.kind != SyncKind::Allreduce) {
    throw usage_error(
        fmt::format("--reproducible cannot go with --sync {}, whose result depends on {}", kSyncNames.name(sync.kind),
                    sync.kind == SyncKind::Average ? "the number of ranks" : "who is quicker at each step"),
        "leave out one of the two");
  }
  if (!compression.is_lossy()) return;
  throw usage_error(
      fmt::format("--reproducible cannot go with --compress {}, whose rounding depends on the number of ranks",
                  compression.text()),
      "leave out one of the two");
}

}  // namespace

void check_sync_options(const TrainOptions& options) {
  const SyncOptions& sync = options.sync;
  const Compression compression = parse_compression(sync.compress);
  check_owner(sync, SyncKind::Average, "--sync-every", sync.every.has_value());
  check_owner(sync, SyncKind::Average, "--sync-delay", sync.delay.has_value());
  check_owner(sync, SyncKind::Average, "--exact-start", sync.exact_start.has_value());
  check_owner(sync, SyncKind::Average, "--outer-lr", sync.outer_lr.has_value());
  check_owner(sync, SyncKind::Average, "--outer-momentum", sync.outer_momentum.has_value());
  check_owner(sync, SyncKind::Async, "--staleness", sync.staleness.has_value());
  check_averaging(sync);
  if (options.reproducible) check_reproducible(sync, compression);

  if (compression.is_lossy() && sync.kind == SyncKind::Hogwild)
    throw usage_error("--compress cannot go with --sync hogwild, which sends nothing", "leave it out");
  if (compression.is_lossy() && sync.kind == SyncKind::Async) {
    throw usage_error("--compress is for sums over all ranks, and --sync async makes none",
                      "leave it out, or use --sync average on a slow network");
  }
  if (options.profile && sync.kind == SyncKind::Hogwild) {
    throw usage_error("--profile cannot go with --sync hogwild, whose threads are each in a step of their own",
                      "profile one of them: leave out --sync, and add --threads 1");
  }
  if (options.compute.precision == Precision::F16 && (sync.kind != SyncKind::Allreduce || compression.is_lossy())) {
    throw usage_error(
        fmt::format("--precision f16 cannot go with {}: it skips steps, by the exact sum of the gradients",
                    compression.is_lossy() ? "--compress" : "--sync " + kSyncNames.name(sync.kind)),
        "use --precision bf16");
  }
}

SyncSettings settle_sync(const TrainOptions& options, const Timetable& timetable, int ranks, bool is_on_host) {
  const SyncOptions& sync = options.sync;
  const int64_t every = sync.every.value_or(SyncSettings::kUsualEvery);
  const SyncSettings settings{
      .kind = sync.kind,
      .compression = parse_compression(sync.compress),
      .key = RandomKey(options.model.seed).with("powersgd"),
      .every = every,
      .delay = sync.delay.value_or(every / kIntervalsPerDelay),
      .exact_steps = timetable.steps_in(parse_interval(sync.exact_start.value_or("0"), "--exact-start", 0)),
      .outer = {sync.outer_lr.value_or(1), sync.outer_momentum.value_or(0)},
      .staleness = sync.staleness.value_or(kUsualStalenessPerRank * ranks),
      .staleness_ramp = sync.staleness ? 0 : kStalenessRampSteps,
      .overlaps = options.compute.allows(Optimization::Overlap),
      .may_time = !options.reproducible && options.compute.allows(Optimization::Tuning)};
  if (sync.kind == SyncKind::Hogwild && ranks > 1) {
    throw usage_error(fmt::format("--sync hogwild is for the threads of one process, and there are {} ranks", ranks),
                      "start it without mpirun, or use --sync async");
  }
  if (settings.deals_steps() && !is_on_host) {
    throw usage_error(fmt::format("--sync {} does not run on a GPU", kSyncNames.name(sync.kind)),
                      "add --device cpu, or use --sync average");
  }
  return settings;
}

}  // namespace convoy
