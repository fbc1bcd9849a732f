#include "train/checkpoint/resumption.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/io/console.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "model/model_file.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

const OptionChange* change_of(const Start& start, std::string_view option) {
  const auto found = std::ranges::find(start.changes, option, &OptionChange::option);
  return found == start.changes.end() ? nullptr : &*found;
}

/// Returns nothing if the final model is missing or damaged.
std::optional<Model> read_final_model(const Path& run) {
  try {
    return read_model(SafetensorsFile(run / kFinalModelFile));
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Brings the state in line with the options that have changed.
void steer(Start& start, const TrainSetup& setup) {
  RunState& state = start.info.state;
  if (const OptionChange* lr = change_of(start, "--lr")) {
    const double was = parse_number(lr->from).value_or(0);
    state.plateau.lr = was > 0 ? state.plateau.lr / was * setup.rule.lr : setup.rule.lr;
  }
  if (change_of(start, "--val") != nullptr) state.plateau = {state.plateau.lr};
  // More patience counts on from where the run stopped. Any other change gives an early-stopped run a new try.
  const bool is_steered = std::ssize(start.changes) > (change_of(start, "--patience") == nullptr ? 0 : 1);
  if (start.info.results && setup.is_out_of_patience(state.best.scores_since) && is_steered)
    state.best.scores_since = 0;
}

void announce_resumption(const Start& start, const std::string& folder) {
  note(fmt::format("resuming the run in {} after step {}", folder, count_text(start.info.state.steps)));
  for (const auto& [option, from, to, after_step] : start.changes) {
    if (option != "--steps") {
      note(fmt::format("{} changes from {} to {}", option, from, to));
      continue;
    }
    const int64_t was = parse_integer(from).value();
    const int64_t steps = parse_integer(to).value();
    note(fmt::format("it is {} from {} to {}, and follows the schedule of that length",
                     steps > was ? "extended" : "shortened", count_text(was), count_text(steps, "step")));
  }
}

/// Refuses new option values for a run with no steps left, whose old results would seem to come from those values.
void refuse_idle_changes(const Start& start, const TrainOptions& options, const Path& folder) {
  for (const auto& [option, from, to, after_step] : start.changes) {
    // A finished run can still be validated on other data.
    if (!steers(options, option) || option == "--val") continue;
    throw usage_error(
        fmt::format("the run in {} has finished, and {} was {} and is {}", folder.string(), option, from, to),
        "add more --epochs or --steps to go on with that value, or choose another folder with -o");
  }
}

bool lacks_last_validation(const Start& start, const TrainSetup& setup) {
  return setup.validation &&
         (change_of(start, "--val") != nullptr || parse_json(start.info.results->json).at("val").is_null());
}

Start read_start(const SavedRun& saved, const RunIdentity& identity, const TrainOptions& options,
                 const TrainSetup& setup, Model& model) {
  const Path folder = saved.checkpoint.path.parent_path();
  Start start{.info = saved.info,
              .changes = check_continues(saved.info, identity, options, setup.timetable.steps(), folder)};
  steer(start, setup);
  const bool has_first_val = identity.at("--val") == start.info.first_val;
  model.info.provenance.val = has_first_val || !setup.validation ? "" : hash_text(setup.validation->data.fingerprint());
  const bool lost_patience = setup.is_out_of_patience(start.info.state.best.scores_since);
  const bool has_no_steps = start.info.results && (lost_patience || setup.timetable.steps() == start.info.state.steps);
  if (has_no_steps) refuse_idle_changes(start, options, folder);
  const std::optional<Model> final_model = has_no_steps ? read_final_model(folder) : std::nullopt;
  if (has_no_steps && !lacks_last_validation(start, setup) &&
      (final_model || read_checkpoint_model_info(saved.checkpoint.file))) {
    note(fmt::format("the run in {} has finished{}; these were its results", folder.string(),
                     lost_patience ? ", for want of improvement (a larger --patience goes on)" : ""));
    start.is_finished = true;
    start.keeps_final_model = final_model.has_value();
    return start;
  }
  // Divided arrays are read later, straight into the ranks' slices.
  const int64_t state_values = setup.divides_update ? 0 : setup.program.state_values();
  if (setup.rule.needs_exp_avg()) start.optimizer.exp_avg.resize(state_values);
  if (setup.rule.needs_exp_avg_sq()) start.optimizer.exp_avg_sq.resize(state_values);
  for (const std::string& name : setup.strategy.saved_arrays(setup))
    start.optimizer.sync.arrays[name].resize(setup.gradient_layout.size);
  start.optimizer.sync.bases.resize(setup.gradient_layout.basis_values(setup.sync.compression));
  read_checkpoint_tensors(saved.checkpoint.file, model, setup.program, start.optimizer);
  start.keeps_final_model = final_model && final_model->weights == model.weights;
  announce_resumption(start, folder.string());
  start.info.results.reset();
  return start;
}

NewRunFile model_to_write(const std::string& name, const Model& model) {
  return {name, [&](OutputFile& file, const std::string& path) { write_model(file, path, model.info, model.weights); }};
}

}  // namespace

Start find_start(const RunIdentity& identity, const TrainOptions& options, const TrainSetup& setup,
                 const SavedRun* saved, JobResources& resources, Communicator& ranks) {
  Start start{.info = {.first_val = identity.at("--val")}};
  on_root(ranks, [&] {
    if (saved != nullptr) start = read_start(*saved, identity, options, setup, resources.model);
    start.info.identity = identity;
    start.info.planned_steps = setup.timetable.steps();
  });
  static_assert(std::is_trivially_copyable_v<RunState>);
  RunState& state = start.info.state;
  ranks.broadcast(writable_bytes_of_value(state));
  ranks.broadcast(writable_bytes_of_value(start.is_finished));
  if (state.steps == 0) return start;

  const Path folder = saved == nullptr ? Path() : saved->checkpoint.path.parent_path();
  start.best = find_kept_best(folder, state.best.value.has_value(), setup, resources, ranks);
  if (start.is_finished) return start;
  if (change_of(start, "--val") != nullptr) state.best = start.best.score;
  ranks.broadcast(writable_bytes_of_value(state.best));
  auto& [exp_avg, exp_avg_sq, sync] = start.optimizer;
  for (std::vector<float>* array : {&resources.model.weights, &exp_avg, &exp_avg_sq, &sync.bases})
    broadcast_all(ranks, *array);
  for (const std::string& name : setup.strategy.saved_arrays(setup)) broadcast_all(ranks, sync.arrays[name]);
  return start;
}

void resume_folder(RunFolder& folder, const SavedRun& saved, Start& start, const Timetable& timetable) {
  const int64_t steps = start.info.state.steps;
  ResumePoint point{steps, steps / timetable.steps_per_epoch(), saved.info.metrics_bytes, start.keeps_final_model};
  if (saved.checkpoint.damage) point.damaged_files.emplace_back(kCheckpointFile);
  if (start.best.is_damaged) point.damaged_files.emplace_back(kBestModelFile);
  folder.resume(start.info.config, start.info.identity, point);
  const KeptBest best = std::exchange(start.best, {start.best.score});
  std::vector<NewRunFile> files;
  if (best.former) {
    const std::string name = folder.free_name(former_best_file_name, best.former->info.provenance.step);
    files.push_back(model_to_write(name, *best.former));
  }
  if (best.replacement) files.push_back(model_to_write(kBestModelFile, *best.replacement));
  folder.write(files, "");
  if (!start.is_finished || start.keeps_final_model) return;
  folder.write({model_to_write(kFinalModelFile, read_model(saved.checkpoint.file))}, "");
  note(fmt::format("{} is written again, from the checkpoint", (folder.path() / kFinalModelFile).string()));
}

}  // namespace convoy
