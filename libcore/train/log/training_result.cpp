#include "train/log/training_result.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/io/json.h"
#include "base/text.h"
#include "eval/metrics.h"
#include "workdir/run_files.h"

namespace convoy {

Outcome describe_result(const TrainingResult& result, const TrainSetup& setup, const ModelInfo& model,
                        std::span<const float> weights, const Path& folder, const JobTotals& job) {
  const Milestone& last = result.last;
  const int64_t samples = setup.timetable.samples_in(last.steps);
  const bool stopped_early = last.is_last && last.steps < setup.timetable.steps();
  const double rate = static_cast<double>(samples) / result.state.step_seconds;
  const double sample_bytes =
      static_cast<double>(body_bytes_of(setup.data.blocks())) / static_cast<double>(setup.data.samples());
  const std::string hash = hash_text(hash_weights(weights));
  std::vector<std::vector<std::string>> rows{
      {"trained", fmt::format("{} in {}, at {}", count_text(last.steps - setup.timetable.first_step(), "step"),
                              seconds_text(job.seconds), rate_text(rate))},
      {"loss", fmt::format("{:#.4g}", last.loss)}};
  if (last.validation) rows.push_back({"validation", metrics_summary(*last.validation, setup.monitor)});
  if (stopped_early) {
    rows.push_back({"stopped early", fmt::format("{} did not improve in {}", kScoreNames.name(setup.monitor),
                                                 count_text(setup.patience.value(), "validation"))});
  }
  if (const int64_t skipped = result.state.scale.skipped_steps; skipped > 0)
    rows.push_back({"skipped", fmt::format("{}, whose gradient overflowed f16", count_text(skipped, "step"))});
  Json best;
  if (const BestScore& top = result.best; top.value) {
    rows.push_back({"best", fmt::format("{} ({} at step {})", (folder / kBestModelFile).string(),
                                        score_text(setup.monitor, top.value), count_text(top.steps))});
    best = {{"monitor", kScoreNames.name(setup.monitor)}, {"score", *top.value}, {"step", top.steps}};
  }
  if (!last.is_last)
    rows.push_back({"stopped", fmt::format("with {} to go; --resume goes on",
                                           count_text(setup.timetable.steps() - last.steps, "step"))});
  rows.push_back(
      {last.is_last ? "model" : "checkpoint",
       fmt::format("{} (weights {})", (folder / (last.is_last ? kFinalModelFile : kCheckpointFile)).string(), hash)});
  return {table_text(rows, "l"),
          json_text({{"steps", last.steps},
                     {"samples", samples},
                     {"ranks", job.ranks},
                     {"leaves", setup.leaves()},
                     {"threads", job.threads},
                     {"device", kDeviceNames.name(job.device)},
                     {"precision", kPrecisionNames.name(setup.precision)},
                     {"skipped_steps", result.state.scale.skipped_steps},
                     {"loss", last.loss},
                     {"val", last.validation ? metrics_json(*last.validation, model.preprocessing.targets) : Json()},
                     {"val_seconds", last.validation ? Json(last.validation->seconds) : Json()},
                     {"val_forward_seconds", last.validation ? Json(last.validation->forward_seconds) : Json()},
                     {"best", best},
                     {"stopped_early", stopped_early},
                     {"finished", last.is_last},
                     {"seconds", job.seconds},
                     {"samples_per_second", rate},
                     {"sync", setup.strategy.name},
                     {"compress", setup.sync.compression.text()},
                     {"bytes_sent", job.bytes_sent},
                     {"bytes_decoded", job.bytes_decoded},
                     {"bytes_used", std::llround(static_cast<double>(job.samples_used) * sample_bytes)},
                     {"waiting_share", setup.queue ? Json() : Json(job.waiting_share)},
                     {"peak_rss_mb", ceil_div(job.peak_bytes, 1 << 20)},
                     {"weights_hash", hash}})};
}

}  // namespace convoy
