#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/text.h"
#include "model/model_file.h"
#include "report/descriptions.h"
#include "workdir/metrics_log.h"
#include "workdir/rounds_files.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

std::optional<Error> failure_in_round(const Path& run, const RoundsPlan& plan, int64_t round) {
  for (int64_t part = 1; part <= plan.parts; ++part) {
    const PartRecord record = read_part(part_folder(run, round, part));
    // The last attempt may be under way.
    if (record.is_out_of_attempts() && !record.error.empty()) return failure_of_part(run, round, part, record);
  }
  return std::nullopt;
}

std::string usual_scores_text(const LoggedStep& logged) {
  std::vector<std::string> usual;
  for (const char* key : {"loss", "accuracy", "micro_f1", "miou", "rmse", "perplexity"}) {
    if (logged.scores.contains(key)) usual.push_back(fmt::format("{} {:#.4g}", key, logged.scores.at(key)));
  }
  return list_text(usual);
}

}  // namespace

Outcome describe_run(const Path& run, bool verify) {
  std::vector<Path> models = epoch_files_in(run);
  if (!verify && !models.empty()) models.erase(models.begin(), models.end() - 1);
  std::ranges::copy(finished_files_in(run), std::back_inserter(models));
  for (const char* name : {kBestModelFile, kFinalModelFile}) {
    if (std::filesystem::exists(run / name)) models.push_back(run / name);
  }
  std::vector<std::vector<std::string>> rows{{"file", "step", "epoch"}};
  int64_t step = 0;
  for (const Path& path : models) {
    const Provenance provenance = read_model(SafetensorsFile(path)).info.provenance;
    rows.push_back({path.filename().string(), count_text(provenance.step), count_text(provenance.epoch)});
    step = std::max(step, provenance.step);
  }
  if (const std::optional<FoundCheckpoint> checkpoint = find_checkpoint(run)) {
    if (checkpoint->damage && verify)
      throw Error(checkpoint->damage->what(), "`train --resume` goes on from the checkpoint before it");
    if (checkpoint->damage) warn(checkpoint->damage->what());
    step = checkpoint_step(checkpoint->file);
    rows.push_back({checkpoint->path.filename().string(), count_text(step)});
  }
  if (const Path previous = run / kPreviousCheckpointFile; verify && std::filesystem::exists(previous))
    checkpoint_step(SafetensorsFile(previous));
  const bool finished = std::filesystem::exists(run / kFinalModelFile);
  const std::string state =
      rows.size() == 1
          ? "has no checkpoint yet\n"
          : fmt::format("{} step {}\n\n{}", finished ? "finished at" : "has not finished; its latest checkpoint is of",
                        count_text(step), table_text(rows, "lr"));
  return {fmt::format("the run in {} {}", printable(run.string()), state),
          json_text({{"kind", "run"}, {"step", step}, {"finished", finished}})};
}

Outcome describe_rounds(const Path& run) {
  const RoundsPlan plan = read_rounds_plan(run).value();
  const std::vector<LoggedStep> log = read_metrics_log(run / kMetricsFile);
  const int64_t done = std::min(std::ssize(log), plan.rounds);
  const LoggedStep last = log.empty() ? LoggedStep() : log.back();
  const bool has_finished = done == plan.rounds;
  const Path model = (has_finished ? run : round_folder(run, done)) / kFinalModelFile;
  const std::optional<Error> failure = has_finished ? std::nullopt : failure_in_round(run, plan, done + 1);

  std::vector<std::vector<std::string>> rows{
      {"averaged",
       fmt::format("{} of {}, of {} each", done, count_text(plan.rounds, "round"), count_text(plan.parts, "part"))}};
  if (done > 0) rows.push_back({"loss", fmt::format("{:#.4g}", last.loss)});
  if (last.is_validated) rows.push_back({"validation", usual_scores_text(last)});
  if (done > 0) rows.push_back({has_finished ? "model" : "latest model", model.string()});
  if (failure) rows.push_back({"failed", failure->what()});
  return {table_text(rows, "l"),
          json_text({{"kind", "run"},
                     {"step", last.step},
                     {"finished", has_finished},
                     {"parts", plan.parts},
                     {"rounds", plan.rounds},
                     {"rounds_done", done},
                     {"loss", done > 0 ? Json(last.loss) : Json()},
                     {"val", last.is_validated ? Json(last.scores) : Json()},
                     {"model", done > 0 ? Json(model.string()) : Json()},
                     {"error", failure ? Json(failure->what()) : Json()}}),
          failure};
}

}  // namespace convoy
