#pragma once

#include <memory>

#include "cli/command.h"
#include "comm/communicator.h"
#include "train/step/sync_settings.h"

namespace convoy {

class Strategy;
class StrategyDescriptor;
struct CostModel;
struct ExecutionContext;
struct TrainOptions;
struct TrainSetup;

/// Makes a rank's Strategy, and calls no collective. It owns the Strategy's channels, so it must outlive the Strategy.
using MakeStrategy = std::function<std::unique_ptr<Strategy>(ExecutionContext&)>;

/// Who computes a step.
enum class Parallelism : uint8_t {
  SharedBatch,    ///< the ranks share the batch and make one gradient, so their weights stay equal
  PartOfBatch,    ///< each rank takes a step of its own, on its part of the batch
  StepPerRank,    ///< a whole step goes to whichever rank is free
  StepPerThread,  ///< a whole step goes to whichever thread of a single rank is free
};

/// Another way to train, which --forecast may recommend.
struct SyncAlternative {
  std::string flags;  ///< the command line that asks for it
  std::shared_ptr<const StrategyDescriptor> strategy;
  Compression compression;
};

/// All that `train` knows about one value of --sync. A descriptor also holds the values of its strategy's own options.
/// convoy-extending(7) shows how to add one.
class StrategyDescriptor {
 public:
  virtual ~StrategyDescriptor() = default;

  /// Binds the strategy's own options. Each variable is a std::optional, since other strategies refuse one that is set.
  virtual void declare_options(cli::Command& /*command*/) {}

  /// Throws a usage Error if the strategy's own options are wrong, or if it cannot go with another option.
  virtual void check_options(const TrainOptions& /*options*/) const {}

  /// The strategy's own options by flag, with their defaults filled in, so that a default equals the same value typed.
  virtual std::map<std::string, std::string> resolved_options(const TrainSetup& /*setup*/) const { return {}; }

  /// A line for the start of the log. `compressed` is empty, or a phrase such as ", compressed by bf16".
  virtual std::string describe(const TrainSetup& setup, const std::string& compressed) const = 0;

  /// Collective. Opens the strategy's channels. The arguments must outlive the result.
  virtual MakeStrategy open(const TrainSetup& setup, Communicator& ranks) const = 0;

  /// How many extra arrays of the gradient's size a rank needs in host memory, including those for saving.
  virtual int64_t extra_arrays(const TrainSetup& setup) const = 0;

  /// The names in SyncState::arrays that a checkpoint has.
  virtual std::vector<std::string> saved_arrays(const TrainSetup& /*setup*/) const { return {}; }

  /// How many steps are computed side by side.
  virtual int64_t steps_at_once(const TrainSetup& /*setup*/) const { return 1; }

  /// For --forecast: the seconds that exchanges add to one rank's step, on two ranks or more.
  virtual double exchange_seconds(const CostModel& model) const = 0;

  /// For --forecast: ways to send less, starting with the one that changes training least.
  virtual std::vector<SyncAlternative> alternatives(const Compression& /*compression*/) const { return {}; }

  /// Options that would help when ranks wait for the interconnect `wait` times as long as they compute.
  virtual std::string slow_link_advice(const TrainSetup& /*setup*/, double /*wait*/) const { return "fewer hosts"; }

  /// Options that would help if the strategy's own settings make ranks wait for each other's steps. Otherwise empty.
  virtual std::string stall_advice(const TrainSetup& /*setup*/, bool /*has_slow_rank*/) const { return ""; }

  /// Whether ranks are meant to wait for each other at this step, so that a warning would mislead.
  virtual bool waits_by_design(const TrainSetup& /*setup*/, int64_t /*step*/) const { return false; }

  /// Text to append to the advice on a loss that is not finite.
  virtual std::string divergence_advice() const { return ""; }

  /// Whether a step's gradient is that of one rank or thread alone.
  bool is_local() const { return parallelism != Parallelism::SharedBatch; }

  /// Whether each step goes whole to whichever rank or thread is free.
  bool assigns_whole_steps() const { return is_local() && parallelism != Parallelism::PartOfBatch; }

  const std::string name;  ///< the value of --sync
  const Parallelism parallelism;
  const bool is_exact;  ///< without --compress, every step applies the exact sum of the batch's gradients

 protected:
  StrategyDescriptor(std::string word, Parallelism kind, bool exact = false)
      : name(std::move(word)), parallelism(kind), is_exact(exact) {}
};

}  // namespace convoy
