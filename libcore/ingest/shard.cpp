#include "ingest/shard.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/console.h"
#include "base/io/json.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "data/format/shape_json.h"
#include "ingest/intake.h"
#include "ingest/output/dataset_folder.h"
#include "ingest/output/dataset_writer.h"
#include "ingest/output/split_choice.h"
#include "ingest/output/splits.h"
#include "ingest/text/text_options.h"

namespace convoy {
namespace {

constexpr int64_t kDefaultShardBytes = int64_t{256} << 20;

/// Replaces each "@FILE" with the paths that FILE lists, one to a line. Adds each FILE to `lists`.
std::vector<Path> expand_lists(const std::vector<Path>& paths, std::vector<Path>& lists, bool may_be_absent) {
  std::vector<Path> expanded;
  for (const Path& path : paths) {
    if (!path.native().starts_with('@')) {
      expanded.push_back(path);
      continue;
    }
    const Path& list = lists.emplace_back(path.native().substr(1));
    std::string text = read_text_file(list);
    std::ranges::replace(text, '\r', '\n');
    const size_t before = expanded.size();
    for (const std::string_view line : split(text, '\n')) {
      if (trim(line).empty()) continue;
      const Path& listed = expanded.emplace_back(trim(line));
      if (std::error_code absent;
          may_be_absent || is_standard_stream(listed) ||
          std::filesystem::status(listed, absent).type() != std::filesystem::file_type::not_found)
        continue;
      throw Error(
          fmt::format("{} lists {}, which does not exist", input_name(list), in_quotes(listed.native())),
          "put one path on each line, with no quotes or comments; a relative one starts from the current folder");
    }
    if (expanded.size() == before)
      throw Error(fmt::format("{} lists no files", input_name(list)), "put one path on each line");
  }
  return expanded;
}

/// Gives a file of targets or weights that is its own input the input's path, so that readers can tell by the names.
void spell_as_inputs(std::vector<Path>& paths, const std::vector<Path>& inputs) {
  for (size_t i = 0; i < std::min(paths.size(), inputs.size()); ++i) {
    if (std::error_code absent; std::filesystem::equivalent(paths[i], inputs[i], absent)) paths[i] = inputs[i];
  }
}

void check_shard_options(const ShardOptions& options) {
  std::vector<std::string> targets;
  for (const auto& [flag, is_absent] : {std::pair("--label", options.label.empty()),
                                        {"--regress", options.regress.empty()},
                                        {"--labels", options.labels.empty()},
                                        {"--masks", options.masks.empty()},
                                        {"--label-file", options.label_files.empty()},
                                        {"--regress-file", options.regress_files.empty()}}) {
    if (!is_absent) targets.emplace_back(flag);
  }
  if (targets.size() > 1)
    throw usage_error(fmt::format("{} and {} cannot go together", targets[0], targets[1]), "give one of them");
  int64_t stdin_uses = 0;
  for (const auto* paths : {&options.inputs, &options.label_files, &options.regress_files, &options.weight_files}) {
    stdin_uses += std::ranges::count_if(*paths, is_standard_stream);
  }
  if (stdin_uses > 1) throw usage_error("standard input can be only one of the files");
  if (is_stream(options.output) && (!options.split.empty() || options.shards.value_or(1) > 1)) {
    throw usage_error("a pipe carries one shard, so --split and --shards need a folder", "give -o a folder");
  }
}

void check_against_like(const Schema& schema, const Schema& like) {
  if (schema.input().shape.size() != like.input().shape.size() ||
      (schema.input().kind == InputKind::Sparse) != (like.input().kind == InputKind::Sparse)) {
    throw Error(fmt::format("the inputs hold {}, but --like has {}", schema.describe(), like.describe()),
                "give --like a data set or a model of the same kind, or say what the inputs are with --format or "
                "--coordinates");
  }
  if (schema.inputs.size() < like.inputs.size()) {
    throw Error(fmt::format("the inputs hold {}, but --like has {}", schema.describe(), like.describe()),
                "give the samples all the inputs of --like");
  }
  if (schema.targets.kind != like.targets.kind || schema.targets.kind == TargetKind::Numbers) return;
  if (like.targets.names.empty()) return;  // an autoencoder takes any classes
  const std::vector<int32_t> known = match_typed_names(schema.targets.names, like.targets.names);
  std::vector<std::string> unknown;
  for (size_t i = 0; i < known.size(); ++i) {
    if (known[i] < 0) unknown.push_back(schema.targets.names[i]);
  }
  if (!unknown.empty())
    warn(fmt::format("--like has none of these {}, so a model of it will refuse them: {}",
                     schema.targets.kind == TargetKind::Labels ? "labels" : "classes", list_text(unknown)));
}

/// Which split each sample goes to, and the shards of each split.
struct ShardAssignment {
  SplitChoice choice;
  std::vector<int64_t> samples;  ///< `samples` and `shards` have a count for each split
  std::vector<int64_t> shards;
  std::vector<ShardTarget> targets;
};

const char* empty_split_hint(const ShardOptions& options, int64_t samples, int64_t splits) {
  if (samples < splits)
    return "a sample is never divided: leave out --split, add samples, or cut a large one into several files";
  return options.group.empty() ? "give it a larger fraction"
                               : "give it a larger fraction, or use a --group with more values";
}

const char* ways_to_add_targets(const InputForm& input) {
  if (input.kind == InputKind::Image)
    return "name the folder that holds the class folders, or a CSV of paths and labels, or add --masks";
  return input.shape.size() < 3 ? "add --label, --regress, --label-file or --regress-file"
                                : "add --label, --regress, --label-file or --regress-file, or --masks for image files";
}

ShardAssignment allot(const ShardOptions& options, const std::vector<Split>& splits, const Intake& intake,
                      const DatasetFolder& output) {
  ShardAssignment allotment{choose_splits(intake, splits, options)};
  const std::string recipe = fmt::format("{} {} {} {}{}", options.split, options.shards.value_or(0), options.seed,
                                         options.no_shuffle, allotment.choice.follows_copies ? " copies" : "");
  const uint64_t origin =
      hash_bytes(bytes_of(recipe), hash_bytes(encode_header(intake.schema()), intake.samples().content_hash()));
  const int64_t sample_bytes = (intake.samples().bytes() + intake.tiles().bytes()) / intake.samples().samples();

  for (size_t i = 0; i < splits.size(); ++i) {
    const std::vector<int64_t>& class_counts = allotment.choice.class_counts[i];
    const int64_t samples = std::reduce(class_counts.begin(), class_counts.end());
    if (samples == 0) {
      throw Error(fmt::format("the split {} would get none of the {}", in_quotes(splits[i].name),
                              count_text(intake.samples().samples(), "sample")),
                  empty_split_hint(options, intake.samples().samples(), std::ssize(splits)));
    }
    const int64_t wanted = options.shards.value_or(ceil_div(samples * sample_bytes, kDefaultShardBytes));
    const int64_t shards = output.is_stream() ? 1 : std::min({wanted, samples, kMaxShards});
    allotment.samples.push_back(samples);
    allotment.shards.push_back(shards);
    for (int64_t index = 1; index <= shards; ++index) {
      allotment.targets.push_back(
          {output.shard_path(splits[i], index, shards), {index, shards, origin, splits[i].name}});
    }
  }
  return allotment;
}

/// Returns the size of each shard.
std::vector<int64_t> write_shards(Intake& intake, ShardAssignment& allotment, const Inputs& inputs,
                                  const DatasetFolder& output) {
  DatasetWriter writer(intake.schema(), intake.tiles(), allotment.targets, inputs.threads());
  SplitChoice& choice = allotment.choice;
  ShardAssigner dealer(choice.class_counts, allotment.shards, inputs.options().no_shuffle);
  if (choice.copies) dealer.reserve(choice.copies->class_counts);
  intake.drain([&](const Sample& sample, int32_t label) {
    std::optional<uint32_t> split;
    if (!choice.split_of_group.empty()) split = choice.split_of_group[sample.group];
    if (choice.copies) split = choice.copies->splits.split_of(intake.samples().order(sample.source));
    writer.add(split ? dealer.deal(label, *split) : dealer.deal(label), sample);
  });
  std::vector<int64_t> sizes = writer.finish();

  std::vector<Path> paths;
  for (const ShardTarget& target : allotment.targets) paths.push_back(target.path);
  output.publish(paths, [&] { writer.commit(); });
  return sizes;
}

Outcome describe_shards(const Intake& intake, const std::vector<Split>& splits, const ShardAssignment& allotment,
                        const std::vector<int64_t>& sizes, const DatasetFolder& output) {
  const Schema& schema = intake.schema();
  std::string text;
  Json written = Json::array();
  auto size = sizes.begin();
  for (size_t i = 0; i < splits.size(); ++i) {
    const int64_t bytes = std::reduce(size, size + allotment.shards[i]);
    size += allotment.shards[i];
    const std::string path = output.folder_of(splits[i]).string();
    text += fmt::format("{}: {} ({}) in {}, {}\n", output_name(path), count_text(allotment.samples[i], "sample"),
                        schema.describe(), count_text(allotment.shards[i], "shard"), bytes_text(bytes));
    written.push_back(
        {{"path", path}, {"samples", allotment.samples[i]}, {"shards", allotment.shards[i]}, {"bytes", bytes}});
  }
  return {text, json_text({{"samples", std::reduce(allotment.samples.begin(), allotment.samples.end())},
                           {"skipped", intake.skipped()},
                           {"shards", sizes.size()},
                           {"shape", shape_json(schema.input().shape)},
                           {"dtype", dtype_name(schema.input().dtype)},
                           {"datasets", written}})};
}

}  // namespace

Outcome shard_files(ShardOptions options) {
  std::vector<Path> files_read = options.like_files;
  for (auto* paths : {&options.inputs, &options.label_files, &options.regress_files, &options.weight_files}) {
    *paths = expand_lists(*paths, files_read, options.skip_bad);
    files_read.insert(files_read.end(), paths->begin(), paths->end());
    if (paths != &options.inputs) spell_as_inputs(*paths, options.inputs);
  }
  if (!options.label_files.empty() && !options.label.empty()) options.target_names = {std::exchange(options.label, {})};
  options.files_have_labels = !options.label_files.empty() && !options.labels.empty() && options.target_names.empty();
  if (options.files_have_labels) options.target_names = std::exchange(options.labels, {});
  if (!options.regress_files.empty()) options.target_names = std::exchange(options.regress, {});
  if (!options.weight_files.empty()) options.weight_file_column = std::exchange(options.weight, {});
  if (options.like && !options.ignore_label) options.ignore_label = options.like->settings.ignored_label;
  settle_text_options(options);
  check_shard_options(options);
  const std::vector<Split> splits = parse_splits(options.split);
  const DatasetFolder output(options.output, splits, options.force, files_read);
  options.no_shuffle |= output.is_stream();

  Inputs inputs(options, output.scratch());
  Intake intake(inputs);
  if (options.like) check_against_like(intake.schema(), *options.like);
  if (intake.schema().targets.kind == TargetKind::None && options.like) {
    note("there are no labels, so this data set is for prediction only");
  } else if (intake.schema().targets.kind == TargetKind::None && options.tokenizer) {
    note(
        "there are no labels, so this data set is for prediction only; to train on it, add --label, --regress or "
        "--labels, or --context to predict next tokens");
  } else if (intake.schema().targets.kind == TargetKind::None) {
    note(
        fmt::format("there are no labels, so this data set is for prediction only, or for train --target input; to "
                    "train on targets, {}",
                    ways_to_add_targets(intake.schema().input())));
  }
  ShardAssignment allotment = allot(options, splits, intake, output);
  const std::vector<int64_t> sizes = write_shards(intake, allotment, inputs, output);
  return describe_shards(intake, splits, allotment, sizes, output);
}

}  // namespace convoy
