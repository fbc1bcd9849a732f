#include "workdir/sweep_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/record_file.h"
#include "base/text.h"
#include "workdir/metrics_log.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr std::string_view kTrialPrefix = "trial-";
constexpr std::string_view kReplacementPrefix = "replacement-";

Path numbered_folder(const Path& parent, std::string_view prefix, int64_t number) {
  return parent / fmt::format("{}{:04}", prefix, number);
}

std::vector<int64_t> folder_numbers(const Path& parent, std::string_view prefix) {
  std::vector<int64_t> numbers;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(parent, absent)) {
    const std::string name = entry.path().filename().string();
    const int64_t number = name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())).value_or(0) : 0;
    if (number > 0 && numbered_folder({}, prefix, number) == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

template <typename Enum, size_t Count>
Enum named_in(const ParsedJson& record, const char* key, const EnumNames<Enum, Count>& names) {
  const std::optional<Enum> value = names.find(record.at(key).get<std::string>());
  if (!value) throw Error(fmt::format("its \"{}\" is not one of: {}", key, list_text(names.all())));
  return *value;
}

std::optional<double> score_in(const ParsedJson& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Json param_json(const SearchParam& param) {
  if (param.is_list()) return {{"name", param.name}, {"values", param.values}};
  return {
      {"name", param.name}, {"low", param.low}, {"high", param.high}, {"log", param.is_log}, {"whole", param.is_whole}};
}

SearchParam param_in(const ParsedJson& record, SearchKind kind) {
  SearchParam param{record.at("name")};
  if (record.contains("values")) {
    record.at("values").get_to(param.values);
  } else {
    param = {param.name, {}, record.at("low"), record.at("high"), record.at("log"), record.at("whole")};
  }
  const double least = param.is_whole ? 1 : 1e-300;
  if (param.is_list() || (kind != SearchKind::Grid && param.low < param.high && (!param.is_log || param.low >= least)))
    return param;
  throw Error(fmt::format("param {} has no values to search", in_quotes(param.name)));
}

SweepPlan plan_in(const ParsedJson& record) {
  SweepPlan plan{{named_in(record, "search", kSearchNames), {}, record.at("seed")},
                 record.at("trials"),
                 {record.at("halving"), record.at("halving_start")},
                 record.at("monitor"),
                 record.at("folder").get<std::string>(),
                 record.at("arguments")};
  for (const ParsedJson& param : record.at("params")) plan.search.space.push_back(param_in(param, plan.search.kind));
  if (record.contains("fingerprints")) plan.fingerprints = record.at("fingerprints").get<Fingerprints>();
  if (!record.value("epochs", ParsedJson()).is_null()) plan.epochs = record.at("epochs").get<int64_t>();
  plan.sample_order = record.value("sample_order", kSampleOrderOfOldPlans);
  if (plan.search.space.empty() || plan.trials < 1 || plan.trials > kMostTrials || plan.halving.factor < 0 ||
      plan.halving.factor == 1 || plan.halving.start < 1)
    throw Error("its counts are out of range");
  return plan;
}

Trial trial_in(const ParsedJson& record, const SearchSpace& space) {
  Trial trial{.state = named_in(record, "state", kTrialStateNames),
              .value = score_in(record.at("value")),
              .attempts = record.at("attempts"),
              .steps = record.value("steps", int64_t{0}),
              .error = record.at("error")};
  for (const SearchParam& param : space) trial.point.push_back(record.at("params").at(param.name));
  for (const ParsedJson& score : record.at("rungs")) trial.rungs.push_back(score_in(score));
  return trial;
}

}  // namespace

double SweepPlan::cost(double score) const { return is_better_higher(monitor) ? -score : score; }

Words SweepPlan::arguments_for(const SearchPoint& point) const {
  Words words = with_sample_order(arguments, sample_order);
  if (epochs) words.push_back(fmt::format("--epochs={}", *epochs));
  for (size_t i = 0; i < point.size(); ++i) words.push_back(fmt::format("--{}={}", search.space[i].name, point[i]));
  return words;
}

int64_t count_settled(const Trials& trials) {
  return std::ranges::count_if(trials, [](const auto& entry) { return entry.second.is_settled(); });
}

Json space_json(const SearchSpace& space) {
  Json params = Json::array();
  for (const SearchParam& param : space) params.push_back(param_json(param));
  return params;
}

bool is_sweep_folder(const Path& folder) {
  std::error_code unreadable;
  return std::filesystem::exists(folder / kSweepFile, unreadable);
}

SweepPlan read_sweep_plan(const Path& sweep) {
  SweepPlan plan;
  const bool is_there = read_record(sweep / kSweepFile, "restore it; the trials are ordinary runs without it",
                                    [&](const ParsedJson& record) { plan = plan_in(record); });
  if (!is_there) throw Error(fmt::format("{} holds no sweep", sweep.string()), "name the folder that `sweep -o` wrote");
  return plan;
}

void write_sweep_plan(const Path& sweep, const SweepPlan& plan) {
  write_record(sweep / kSweepFile, {{"search", kSearchNames.name(plan.search.kind)},
                                    {"params", space_json(plan.search.space)},
                                    {"seed", plan.search.seed},
                                    {"trials", plan.trials},
                                    {"halving", plan.halving.factor},
                                    {"halving_start", plan.halving.start},
                                    {"monitor", plan.monitor},
                                    {"folder", plan.work_folder.string()},
                                    {"arguments", plan.arguments},
                                    {"fingerprints", plan.fingerprints.value()},
                                    {"epochs", plan.epochs ? Json(*plan.epochs) : Json()},
                                    {"sample_order", plan.sample_order}});
}

std::vector<Path> replacement_folders(const Path& sweep) {
  std::vector<Path> folders;
  for (const int64_t number : folder_numbers(sweep, kReplacementPrefix))
    folders.push_back(numbered_folder(sweep, kReplacementPrefix, number));
  return folders;
}

Path next_replacement_folder(const Path& sweep) {
  const std::vector<int64_t> numbers = folder_numbers(sweep, kReplacementPrefix);
  return numbered_folder(sweep, kReplacementPrefix, numbers.empty() ? 1 : numbers.back() + 1);
}

Path current_sweep_folder(const Path& sweep) {
  const std::vector<Path> replacements = replacement_folders(sweep);
  const auto latest = std::find_if(replacements.rbegin(), replacements.rend(), is_sweep_folder);
  return latest == replacements.rend() ? sweep : *latest;
}

Path trial_folder(const Path& sweep, int64_t number) { return numbered_folder(sweep, kTrialPrefix, number); }

std::vector<int64_t> trial_numbers(const Path& sweep) { return folder_numbers(sweep, kTrialPrefix); }

std::optional<Trial> read_trial(const Path& sweep, int64_t number, const SweepPlan& plan) {
  std::optional<Trial> found;
  read_record(trial_folder(sweep, number) / kTrialFile, "remove that trial's folder, and --resume makes another",
              [&](const ParsedJson& record) { found = trial_in(record, plan.search.space); });
  return found;
}

void write_trial(const Path& sweep, int64_t number, const SweepPlan& plan, const Trial& trial) {
  Json params = Json::object();
  for (size_t i = 0; i < trial.point.size(); ++i) params[plan.search.space[i].name] = trial.point[i];
  Json rungs = Json::array();
  for (const std::optional<double> score : trial.rungs) rungs.push_back(number_or_null(score));
  write_record(trial_folder(sweep, number) / kTrialFile, {{"params", params},
                                                          {"state", kTrialStateNames.name(trial.state)},
                                                          {"value", number_or_null(trial.value)},
                                                          {"rungs", rungs},
                                                          {"attempts", trial.attempts},
                                                          {"steps", trial.steps},
                                                          {"error", printable(trial.error)}});
}

Trials read_trials(const Path& sweep, const SweepPlan& plan, Trials known) {
  for (const int64_t number : trial_numbers(sweep)) {
    if (known.contains(number) && known.at(number).is_settled()) continue;
    if (std::optional<Trial> trial = read_trial(sweep, number, plan)) known[number] = std::move(*trial);
  }
  return known;
}

}  // namespace convoy
