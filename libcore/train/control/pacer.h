#pragma once

#include <optional>

#include "train/config/train_setup.h"
#include "train/step/step_result.h"

// When a run saves a checkpoint, and when it stops before its end.

namespace convoy {

/// For main(): SIGUSR1 and SIGUSR2 now ask the run to stop. So do SIGTERM, SIGHUP, SIGXCPU and a first SIGINT, once it
/// has begun to train. The time that the process took to get here now counts against a time limit.
void stop_on_signals();

/// Times a rank's steps, milestones and saves, so that it asks to stop while there is still time for all that takes.
class Pacer {
 public:
  /// The guesses serve until a save and a validation have been timed. The latter is in steps.
  Pacer(std::optional<double> time_limit, double save_every, double save_guess, double validation_guess)
      : time_limit_(time_limit), save_every_(save_every), save_(save_guess), validation_guess_(validation_guess) {}

  /// `now` is in seconds since the job began, and `ahead` leads to the chance to stop after this one.
  Requests requests(double now, Stretch ahead) const;

  /// Adds to the guess.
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
  double validation_ = 0;  // with its milestone
  double milestone_ = 0;   // without a validation
  std::optional<double> saved_at_;
};

/// A Pacer with guesses that err on the slow side.
Pacer make_pacer(const TrainOptions& options, const TrainSetup& setup);

/// Collective. What the ranks send each other before a save, by the time of a short sum.
double guess_gathering_seconds(const TrainSetup& setup, Communicator& ranks);

/// Times steps for the pacer in laps, since an accelerator reports on half of its depth at once.
class StepLaps {
 public:
  StepLaps(Pacer& pacer, int64_t depth, const TrainSetup& setup);

  /// A job's first step counts as a whole lap. On an accelerator it is mostly the libraries' start, which can take
  /// thousands of small steps' time. Where steps are dealt out, it counts as those that will run side by side.
  void add(double seconds, bool is_first, bool none_in_flight);

 private:
  Pacer& pacer_;
  int64_t length_;
  int64_t first_weight_;
  int64_t steps_ = 0;
  double seconds_ = 0;
};

}  // namespace convoy
