#include "queues/parts/round_merger.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/config_file.h"
#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "queues/subprocess.h"
#include "queues/task_lock.h"
#include "queues/tool_call.h"
#include "workdir/metrics_log.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

/// The options that the parts trained with, read from the config file that train writes in a part's folder.
struct PartOptions {
  Words val;
  std::string monitor = "loss";
  int64_t keep = 1;
  std::string device = "auto";
  bool any_scale = false;

  explicit PartOptions(const Path& part) {
    const Path file = part / kConfigFile;
    for (const ConfigEntry& entry : parse_config(read_text_file(file), file.string())) {
      if (entry.key == "val") val = entry.values;
      if (entry.key == "monitor") monitor = entry.values.at(0);
      if (entry.key == "device") device = entry.values.at(0);
      if (entry.key == "any-scale") any_scale = entry.values.at(0) == "true";
      if (entry.key == "keep") keep = std::max<int64_t>(1, parse_integer(entry.values.at(0)).value_or(1));
    }
  }
};

std::string output_of_tool(const Path& tools, const std::string& tool, int threads, const Words& arguments) {
  Words command{(tools / tool).string(), "--json", "--quiet", "--threads", std::to_string(threads)};
  append_words(command, arguments);
  const ProgramResult result = run_program(command);
  if (result.status == 0) return result.output;
  const Error error = error_of_tool(tool, result.errors, result.status);
  throw Error(error.what(), error.hint());
}

void copy_whole(const Path& source, const Path& target) {
  File input = File::open(source);
  OutputFile output(target);
  Bytes piece(size_t{1} << 20);
  while (const size_t size = input.read(piece)) output.write(std::span(piece).first(size));
  output.commit();
}

/// The mean loss of the parts, and the time of the slowest.
LoggedStep sum_up_parts(const Path& run, const RoundsPlan& plan, int64_t round) {
  LoggedStep total;
  for (int64_t part = 1; part <= plan.parts; ++part) {
    const Path file = part_folder(run, round, part) / kMetricsFile;
    const std::vector<LoggedStep> log = read_metrics_log(file);
    if (log.empty())
      throw Error(fmt::format("{} is empty", file.string()), "remove that part's folder, and submit again");
    const LoggedStep& last = log.back();
    if (part == 1) total = {last.step, last.epoch, 0, last.lr};
    total.seconds = std::max(total.seconds, last.seconds);
    total.loss += last.loss / static_cast<double>(plan.parts);
  }
  return total;
}

/// Returns the average's validation scores as train logs them, without the tables.
Json validate_average(const Path& average, const PartOptions& options, const Path& tools, int threads) {
  if (options.val.empty()) return {};
  Words arguments{average.string(), "--device", options.device, "--data"};
  append_words(arguments, options.val);
  if (options.any_scale) arguments.emplace_back("--any-scale");
  Json scores = Json::parse(output_of_tool(tools, "eval", threads, arguments));
  for (const char* key : {"weighted", "iou", "classes", "labels", "confusion", "per_class", "per_label", "per_target"})
    scores.erase(key);
  return scores;
}

std::optional<double> monitored_score(const Json& scores, const std::string& monitor) {
  if (!scores.contains(monitor) || !scores[monitor].is_number()) return std::nullopt;
  return scores[monitor].get<double>();
}

bool is_best_so_far(const std::vector<LoggedStep>& earlier, double score, const std::string& monitor) {
  const std::optional<double> best = best_logged(earlier, monitor);
  return !best || (is_better_higher(monitor) ? score > *best : score < *best);
}

void prune_round(const Path& run, const RoundsPlan& plan, int64_t round, int64_t keep) {
  std::error_code untidy;
  for (int64_t part = 1; part <= plan.parts; ++part) {
    const Path folder = part_folder(run, round, part);
    for (const Path& file : epoch_files_in(folder)) std::filesystem::remove(file, untidy);
    for (const char* name : {kFinalModelFile, kBestModelFile, kCheckpointFile, kPreviousCheckpointFile})
      std::filesystem::remove(folder / name, untidy);
  }
  if (round > keep) std::filesystem::remove(round_folder(run, round - keep) / kFinalModelFile, untidy);
}

}  // namespace

void merge_round(const Path& run, const RoundsPlan& plan, int64_t round, const Path& tools, int threads) {
  remove_leftovers(run);
  remove_leftovers(round_folder(run, round));
  const Path average = std::filesystem::absolute(round_folder(run, round) / kFinalModelFile);
  Words arguments{"--force", "-o", average.string()};
  for (int64_t part = 1; part <= plan.parts; ++part) {
    refresh_nfs_cache(part_folder(run, round, part));
    arguments.push_back(std::filesystem::absolute(part_folder(run, round, part) / kFinalModelFile).string());
  }
  output_of_tool(tools, "merge-weights", threads, arguments);
  const PartOptions options(part_folder(run, round, 1));
  const Json scores = validate_average(average, options, tools, threads);
  const std::optional<double> score = monitored_score(scores, options.monitor);

  const Path metrics = run / kMetricsFile;
  const std::vector<LoggedStep> earlier = read_metrics_log(metrics);
  LoggedStep logged = sum_up_parts(run, plan, round);
  logged.seconds += earlier.empty() ? 0 : earlier.back().seconds;
  if (score && is_best_so_far(earlier, *score, options.monitor)) copy_whole(average, run / kBestModelFile);
  if (round == plan.rounds) copy_whole(average, run / kFinalModelFile);
  const std::string lines = earlier.empty() ? "" : read_text_file(metrics);
  write_whole_file(metrics, bytes_of(lines + metrics_line(logged, scores) + '\n'));
  prune_round(run, plan, round, options.keep);

  note(fmt::format("round {}/{} is averaged: loss {:#.4g}{}", round, plan.rounds, logged.loss,
                   score ? fmt::format("; validation {} {:#.4g}", options.monitor, *score) : ""));
}

}  // namespace convoy
