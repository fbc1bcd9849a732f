#include "workdir/run_files.h"

#include <fmt/format.h>

#include <map>

#include "base/io/config_file.h"
#include "base/io/console.h"
#include "base/io/file_kind.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "data/format/shard_reader.h"
#include "model/model_file.h"
#include "model/safetensors_index.h"

namespace convoy {
namespace {

constexpr std::string_view kReplacedRunPrefix = "replaced-run-";

using FileNumber = std::pair<int64_t, int64_t>;

std::string kept_model_name(const char* kind, int64_t step, int64_t copy) {
  return fmt::format("{}-{}{}.safetensors", kind, step, copy > 1 ? fmt::format("-{}", copy) : "");
}

template <std::string (*FileName)(int64_t, int64_t)>
std::optional<FileNumber> number_of_kept_model(const std::string& name) {
  const std::vector<std::string_view> words = split(split(name, '.')[0], '-');
  const std::optional<int64_t> step = parse_integer(words.size() > 1 ? words[1] : "");
  const std::optional<int64_t> copy = parse_integer(words.size() > 2 ? words[2] : "1");
  return step && copy && name == FileName(*step, *copy) ? std::optional(FileNumber(*step, *copy)) : std::nullopt;
}

std::optional<int64_t> number_of_replaced_run(const std::string& name) {
  return name.starts_with(kReplacedRunPrefix) ? parse_integer(name.substr(kReplacedRunPrefix.size())) : std::nullopt;
}

/// The entries whose names `key_of` knows, in the order of their keys.
template <typename Key>
std::vector<Path> entries_by(const Path& folder, std::optional<Key> (*key_of)(const std::string&)) {
  std::map<Key, Path> by_key;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (const std::optional<Key> key = key_of(entry.path().filename().string())) by_key[*key] = entry.path();
  }
  std::vector<Path> paths;
  for (const auto& [key, path] : by_key) paths.push_back(path);
  return paths;
}

Path last_of(const std::vector<Path>& paths) { return paths.empty() ? Path() : paths.back(); }

/// Returns nullopt if `file` has vanished, since a running job renames and deletes its files.
std::optional<File> open_unless_gone(const Path& file) {
  try {
    return File::open_seekable(file);
  } catch (const Error&) {
    if (std::filesystem::exists(file)) throw;
    return std::nullopt;
  }
}

std::optional<RunModel> choose_model_in(const Path& run) {
  if (!std::filesystem::is_directory(run)) return std::nullopt;
  const Path finished = last_of(finished_files_in(run));
  const Path epoch = last_of(epoch_files_in(run));
  for (const auto& choice : {RunModel{run / kBestModelFile, "best model"},
                             {run / kFinalModelFile, "final model"},
                             {finished, "model from before it was extended"},
                             {epoch, "latest model"},
                             {run / kCheckpointFile, "checkpoint"},
                             {run / kPreviousCheckpointFile, "checkpoint"}}) {
    if (std::filesystem::exists(choice.file)) return choice;
  }
  return std::nullopt;
}

}  // namespace

void refuse_other_work(const Path& folder, std::initializer_list<const char*> marks) {
  for (const std::string_view mark : marks) {
    if (std::error_code absent; !std::filesystem::exists(folder / mark, absent)) continue;
    const char* const kind = mark == kRoundsFile ? "a run in parts" : "a run of train";
    throw Error(fmt::format("{} holds {}, by its {}", folder.string(), mark == kSweepFile ? "a sweep" : kind, mark),
                "choose another folder with -o");
  }
}

int64_t saved_steps(const Path& run) {
  try {
    const std::optional<FoundCheckpoint> found = find_checkpoint(run);
    return found ? checkpoint_step(found->file) : 0;
  } catch (const std::runtime_error&) {
    return 0;
  }
}

std::string epoch_file_name(int64_t epoch) { return fmt::format("epoch-{:04}.safetensors", epoch); }

std::optional<int64_t> epoch_of_file(const std::string& name) {
  const std::optional<int64_t> epoch = parse_integer(split(split(name, '.')[0], '-').back());
  return epoch && name == epoch_file_name(*epoch) ? epoch : std::nullopt;
}

std::string finished_file_name(int64_t step, int64_t copy) { return kept_model_name("finished", step, copy); }

std::string former_best_file_name(int64_t step, int64_t copy) { return kept_model_name("best", step, copy); }

Path replaced_run_folder(const Path& run, int64_t number) {
  return run / fmt::format("{}{}", kReplacedRunPrefix, number);
}

std::vector<Path> replaced_runs_in(const Path& run) { return entries_by(run, number_of_replaced_run); }

Path round_folder(const Path& run, int64_t round) { return run / fmt::format("round-{:04}", round); }

bool is_run_file_name(const std::string& name) {
  for (const std::string_view prefix : {kAbandonedPrefix, kDamagedPrefix}) {
    if (name.starts_with(prefix)) return is_run_file_name(name.substr(prefix.size()));
  }
  return name == kConfigFile || name == kMetricsFile || name == kFinalModelFile || name == kBestModelFile ||
         name == kCheckpointFile || name == kPreviousCheckpointFile || epoch_of_file(name) ||
         number_of_kept_model<finished_file_name>(name) || number_of_kept_model<former_best_file_name>(name);
}

std::string read_whole_config(const Path& run) {
  const Path path = run / kConfigFile;
  if (!std::filesystem::exists(path)) throw Error(fmt::format("{} is missing", path.string()));
  std::string text = read_text_file(path);
  if (text.find(fmt::format("\n{}", kIdentityMark)) == std::string::npos)
    throw Error(fmt::format("{} is {}", path.string(), text.empty() ? "empty" : "cut short or damaged"));
  parse_config(text, path.string());
  return text;
}

bool has_whole_config(const Path& run) {
  try {
    return !read_whole_config(run).empty();
  } catch (const Error&) {
    return false;
  }
}

bool is_run_folder(const Path& folder) {
  const auto has = [&](const char* name) { return std::filesystem::exists(folder / name); };
  return shards_in(folder).empty() && (has(kConfigFile) || has(kRoundsFile) || has(kCheckpointFile));
}

std::vector<Path> run_files_in(const Path& run) {
  return entries_by<std::string>(
      run, [](const std::string& name) { return is_run_file_name(name) ? std::optional(name) : std::nullopt; });
}

std::vector<Path> epoch_files_in(const Path& run) { return entries_by(run, epoch_of_file); }

std::vector<Path> finished_files_in(const Path& run) {
  return entries_by(run, number_of_kept_model<finished_file_name>);
}

std::vector<Path> former_best_files_in(const Path& run) {
  return entries_by(run, number_of_kept_model<former_best_file_name>);
}

std::optional<Path> latest_model_in(const Path& run) {
  for (const Path& path :
       {run / kFinalModelFile, last_of(epoch_files_in(run)), last_of(finished_files_in(run)), run / kBestModelFile}) {
    if (std::filesystem::exists(path)) return path;
  }
  return std::nullopt;
}

std::optional<RunModel> model_of_run(const Path& run) {
  // A job with --force may have been killed between moving the earlier run away and saving its own first model.
  for (const Path& folder : {run, run / kMovingFolder, last_of(replaced_runs_in(run))}) {
    if (std::optional<RunModel> model = choose_model_in(folder)) return model;
  }
  return std::nullopt;
}

SafetensorsFile open_model(const Path& path) {
  if (is_standard_stream(path) || !std::filesystem::is_directory(path)) return open_weights(path);
  while (const std::optional<RunModel> model = model_of_run(path)) {
    std::optional<File> opened = open_unless_gone(model->file);
    if (!opened) continue;
    note(fmt::format("using the run's {}, {}", model->kind, model->file.string()));
    if (!std::filesystem::exists(path / kFinalModelFile))
      warn(fmt::format("the run in {} has not finished", path.string()));
    return SafetensorsFile(std::move(*opened));
  }
  if (index_of_weights(path)) return open_weights(path);
  if (std::filesystem::exists(path / kRoundsFile) || std::filesystem::exists(path / kSweepFile)) {
    throw Error(fmt::format("{} has no final model of its own", path.string()),
                fmt::format("`convoy inspect` names its {}",
                            std::filesystem::exists(path / kSweepFile) ? "best trial" : "latest"));
  }
  if (is_run_folder(path)) {
    throw Error(fmt::format("{} holds no model and no checkpoint: the run has saved none yet", path.string()),
                "wait for its first epoch to end, or run `train` again");
  }
  throw wrong_folder(path, "model and no checkpoint",
                     "give a model file, or a folder in which `train -o` has saved one");
}

std::optional<FoundCheckpoint> find_checkpoint(const Path& run) {
  std::optional<Error> damage;
  for (const char* name : {kCheckpointFile, kPreviousCheckpointFile}) {
    if (std::error_code absent; !std::filesystem::exists(run / name, absent)) continue;
    File file = File::open_seekable(run / name);  // a file that may not be opened is not damaged
    try {
      return FoundCheckpoint{run / name, SafetensorsFile(std::move(file)), damage};
    } catch (const Error& error) {
      damage = Error(damage ? fmt::format("{}; and {}", damage->what(), error.what()) : error.what());
    }
  }
  if (damage) throw Error(damage->what(), hint_without_checkpoint(run));
  return std::nullopt;
}

std::string hint_without_checkpoint(const Path& run) {
  const std::optional<Path> model = latest_model_in(run);
  if (!model) return "restore the checkpoint from a copy, or start again in another folder";
  const std::string options = has_whole_config(run) ? "--config " + (run / kConfigFile).string() : "OPTIONS";
  return fmt::format(
      "restore the checkpoint from a copy, or go on from the latest model: convoy train {} --init {} -o NEW", options,
      model->string());
}

void remove_leftovers(const Path& run) {
  for (const auto& entry : std::filesystem::directory_iterator(run)) {
    const std::optional<std::string> target = target_of_leftover(entry.path().filename().string());
    if (target && is_run_file_name(*target)) std::filesystem::remove(entry.path());
  }
}

}  // namespace convoy
