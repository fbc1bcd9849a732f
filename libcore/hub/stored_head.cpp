#include "hub/stored_head.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/io/console.h"
#include "base/text.h"
#include "hub/settings.h"

namespace convoy::hub {
namespace {

constexpr std::array<std::pair<TargetKind, std::string_view>, 3> kProblemTypes{
    {{TargetKind::Class, "single_label_classification"},
     {TargetKind::Numbers, "regression"},
     {TargetKind::Labels, "multi_label_classification"}}};

std::vector<std::string> numbers_below(int64_t count) {
  std::vector<std::string> names;
  for (int64_t i = 0; i < count; ++i) names.push_back(std::to_string(i));
  return names;
}

/// `key` holds a list of names, or an object of them by index.
std::vector<std::string> read_output_names(Settings& config, const std::string& key, int64_t outputs) {
  const ParsedJson* given = config.find(key);
  if (given == nullptr) return {};
  const auto misfit = [&] {
    return config.invalid(key, fmt::format("a name for each of the head's {}", count_text(outputs, "output")));
  };
  if (!given->is_structured() || std::ssize(*given) != outputs) throw misfit();
  std::vector<std::string> names;
  std::set<std::string> taken;
  bool are_placeholders = true;
  for (int64_t i = 0; i < outputs; ++i) {
    const ParsedJson entry = given->is_array() ? given->at(i) : given->value(std::to_string(i), ParsedJson());
    if (!entry.is_primitive() || entry.is_null()) throw misfit();
    std::string name = entry.is_string() ? entry.get<std::string>() : entry.dump();
    are_placeholders = are_placeholders && name == fmt::format("LABEL_{}", i);
    while (!taken.insert(name).second) name += fmt::format(" ({})", i);  // ImageNet has two kinds of crane
    names.push_back(name);
  }
  return are_placeholders ? std::vector<std::string>() : names;
}

int64_t count_matches(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  return std::ranges::count_if(match_distinct_names(names, known), [](int32_t match) { return match >= 0; });
}

/// Whether the targets are only the places of outputs that `config` has names for; see match_stored_head().
bool keeps_stored_names(const ParsedJson& config, const Targets& targets, bool is_timm) {
  const ParsedJson names = config.value(is_timm ? "label_names" : "id2label", ParsedJson());
  if (targets.kind == TargetKind::NextToken || targets.names != numbers_below(targets.outputs()) ||
      !names.is_structured() || std::ssize(names) != targets.outputs())
    return false;
  const StoredHead head = read_stored_head(config.dump(), targets.outputs());
  return !head.names.empty() && head.kind.value_or(TargetKind::Class) == targets.kind;
}

}  // namespace

Targets StoredHead::targets() const {
  return {kind.value_or(TargetKind::Class), names.empty() ? numbers_below(outputs) : names};
}

bool may_have_head_of(std::string_view config, const std::string& task_class) {
  Settings settings(config);
  const ParsedJson* classes = settings.find("architectures");
  return classes == nullptr || classes->empty() || std::count(classes->begin(), classes->end(), task_class) > 0;
}

StoredHead read_stored_head(std::string_view config_text, int64_t outputs) {
  Settings config(config_text);
  StoredHead head{.outputs = outputs};
  head.names = read_output_names(config, config.find("label_names") != nullptr ? "label_names" : "id2label", outputs);
  const std::string problem = config.word("problem_type", outputs == 1 ? "regression" : "");
  for (const auto& [kind, name] : kProblemTypes) {
    if (name == problem) head.kind = kind;
  }
  if (head.kind || problem.empty()) return head;
  throw config.unsupported("problem_type", "regression, single_label_classification and multi_label_classification");
}

std::optional<Targets> match_stored_head(const StoredHead& head, const Schema& data, bool takes_subset,
                                         const std::string& folder) {
  const Targets& wanted = data.targets;
  const bool is_whole = wanted.outputs() == head.outputs;
  if (head.kind.value_or(wanted.kind) != wanted.kind ||
      !(is_whole || (takes_subset && wanted.kind != TargetKind::Numbers)))
    return std::nullopt;
  if (const int64_t named = count_matches(wanted.names, head.names); named > 0)
    return named == wanted.outputs() ? std::optional(Targets{wanted.kind, head.names}) : std::nullopt;

  Targets targets{wanted.kind, numbers_below(head.outputs)};
  const bool are_indices = count_matches(wanted.names, targets.names) == wanted.outputs();
  if (!head.names.empty()) {
    if (!are_indices) return std::nullopt;
    note(fmt::format("the data's numbers are taken as the places, from 0, of the outputs of {}: {}", folder,
                     list_text(head.names)));
    return targets;
  }
  std::vector<std::string> placeholders = targets.names;
  for (std::string& name : placeholders) name.insert(0, "LABEL_");
  if (count_matches(wanted.names, placeholders) == wanted.outputs()) return Targets{wanted.kind, placeholders};
  if (!is_whole && !are_indices) return std::nullopt;
  if (!are_indices) targets.names = wanted.names;
  // ImageFolder numbers the classes of folders in text order, even if their names are numbers.
  if (is_whole && data.has_class_folders) std::ranges::sort(targets.names);
  note(fmt::format("{} does not name its outputs, so they are taken as: {}", folder, list_text(targets.names)));
  return targets;
}

void write_targets(ParsedJson& config, const Targets& targets, bool is_timm) {
  if (keeps_stored_names(config, targets, is_timm)) return;
  for (const char* key : {"id2label", "label2id", "num_labels", "_num_labels", "problem_type", "label_descriptions"})
    config.erase(key);
  if (targets.kind == TargetKind::NextToken) return;
  for (const auto& [kind, name] : kProblemTypes) {
    if (kind == targets.kind) config["problem_type"] = name;
  }
  if (is_timm) {
    config["label_names"] = targets.names;
    config["num_classes"] = config["pretrained_cfg"]["num_classes"] = targets.outputs();
    for (const char* key : {"label_names", "label_descriptions"}) config["pretrained_cfg"].erase(key);
    if (config.contains("model_args") && config["model_args"].is_object()) config["model_args"].erase("num_classes");
    return;
  }
  for (int64_t i = 0; i < targets.outputs(); ++i) {
    config["id2label"][std::to_string(i)] = targets.names[i];
    config["label2id"][targets.names[i]] = i;
  }
}

}  // namespace convoy::hub
