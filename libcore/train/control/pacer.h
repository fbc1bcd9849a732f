#pragma once

#include <optional>

#include "train/config/train_setup.h"
#include "train/step/step_result.h"

// When a run saves a checkpoint, and when it stops before its end.

namespace convoy {

/// Makes SIGUSR1 and SIGUSR2 ask the run to stop. So do SIGTERM, SIGHUP, SIGXCPU and a first SIGINT, once training has
/// begun. Call it once from main(). The time that the process took to start counts against the time limit.
void stop_on_signals();

/// Set once a signal has asked this process to stop.
const std::atomic<bool>& stop_signal();

/// Times a rank's steps, milestones and saves, so that it can ask to stop while there is still time to save.
class Pacer {
 public:
  /// The guesses are used until a save and a validation have been timed. `validation_guess` is in steps, and the other
  /// arguments are in seconds.
  Pacer(std::optional<double> time_limit, double save_every, double save_guess, double validation_guess)
      : time_limit_(time_limit), save_every_(save_every), save_(save_guess), validation_guess_(validation_guess) {}

  /// Whether this rank wants to save or stop. `now` is in seconds since the job began. `ahead` is the work that must be
  /// done before the next chance to stop, if this chance is not taken.
  Requests requests(double now, Stretch ahead) const;

  /// Adds `seconds` to the guessed time of a save.
  void expect_longer_save(double seconds) { save_ += seconds; }

  void took_step(double seconds);
  void took_milestone(double seconds, bool validated);
  void took_save(double seconds, double now);

  bool has_saved() const { return saved_at_.has_value(); }

 private:
  std::optional<double> time_limit_;
  double save_every_;
  double save_;
  double validation_guess_;
  double step_ = 0;
  double validation_ = 0;  // the longest milestone with a validation
  double milestone_ = 0;   // the longest milestone without a validation
  std::optional<double> saved_at_;
};

/// A Pacer with guesses that err on the slow side.
Pacer make_pacer(const TrainOptions& options, const TrainSetup& setup);

/// Collective. Estimates how long the ranks take to gather their state before a save, by timing a small allreduce.
double guess_gathering_seconds(const TrainSetup& setup, Communicator& ranks);

/// Gives the pacer the mean time of a lap of several steps, since an accelerator reports half of its depth at once.
class StepTimer {
 public:
  StepTimer(Pacer& pacer, int64_t depth, const TrainSetup& setup);

  /// A job's first step counts as a whole lap, since on an accelerator it is mostly the libraries' start-up, which can
  /// take as long as thousands of small steps. If the strategy assigns_whole_steps(), it counts as steps_at_once()
  /// steps.
  void add(double seconds, bool is_first, bool none_in_flight);

 private:
  Pacer& pacer_;
  int64_t length_;
  int64_t first_weight_;
  int64_t steps_ = 0;
  double seconds_ = 0;
};

}  // namespace convoy
