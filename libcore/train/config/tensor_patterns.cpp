#include "train/config/tensor_patterns.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

bool is_exception(const std::string& pattern) { return pattern.starts_with('!'); }

std::string glob_in(const std::string& pattern) { return pattern.substr(is_exception(pattern) ? 1 : 0); }

/// The name of a layer or a block stands for all that is in it.
bool names_tensor(const std::string& glob, const std::string& tensor) {
  return glob == tensor || fnmatch(glob.c_str(), tensor.c_str(), 0) == 0 ||
         fnmatch((glob + ".*").c_str(), tensor.c_str(), 0) == 0;
}

std::vector<std::string> trainable_names(const ParameterLayout& layout) {
  std::vector<std::string> tensors;
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.spec.trained) tensors.push_back(parameter.name());
  }
  return tensors;
}

/// The tensors that `glob` would match with a star at each end, or after a typo is put right.
std::vector<std::string> tensors_near(const std::string& glob, const std::vector<std::string>& tensors) {
  std::vector<std::string> names = tensors;
  for (const std::string& tensor : tensors) {
    for (const std::string_view word : split(tensor, '.')) names.emplace_back(word);
    names.push_back(tensor.substr(0, tensor.rfind('.')));
  }
  const size_t first = std::min(glob.find_first_not_of("*."), glob.size());
  const std::string core = glob.substr(first, glob.find_last_not_of("*.") + 1 - first);
  std::vector<std::string> near;
  for (const std::string& guess : {core, closest_word(core, names).value_or(core)}) {
    const auto has_guess = [&](const std::string& tensor) { return names_tensor('*' + guess + '*', tensor); };
    if (near.empty() && !guess.empty()) std::ranges::copy_if(tensors, std::back_inserter(near), has_guess);
  }
  return near;
}

Error unmatched_pattern(const char* flag, const std::string& pattern, const std::vector<std::string>& tensors) {
  const std::vector<std::string> near = tensors_near(glob_in(pattern), tensors);
  return usage_error(fmt::format("{} {} matches no tensor that is trained", flag, in_quotes(pattern)),
                     near.empty() ? "put each pattern in quotes of its own; the tensors are " + list_text(tensors)
                                  : "a pattern must match a whole name; the nearest are " + list_text(near));
}

/// The tensors that match a pattern and no exception. Exceptions alone are exceptions from all tensors.
std::set<std::string> choose_tensors(const char* flag, const std::vector<std::string>& patterns,
                                     const std::vector<std::string>& tensors) {
  if (patterns.empty()) return {};
  std::set<std::string> chosen;
  std::set<std::string> excepted;
  if (std::ranges::all_of(patterns, is_exception)) chosen.insert(tensors.begin(), tensors.end());
  for (const std::string& pattern : patterns) {
    const auto matches = [glob = glob_in(pattern)](const std::string& tensor) { return names_tensor(glob, tensor); };
    if (std::ranges::none_of(tensors, matches)) throw unmatched_pattern(flag, pattern, tensors);
    std::set<std::string>& matched = is_exception(pattern) ? excepted : chosen;
    std::ranges::copy_if(tensors, std::inserter(matched, matched.end()), matches);
  }
  std::erase_if(chosen, [&](const std::string& tensor) { return excepted.contains(tensor); });
  return chosen;
}

}  // namespace

std::set<std::string> choose_frozen(const std::vector<std::string>& patterns, const ParameterLayout& layout) {
  const std::vector<std::string> tensors = trainable_names(layout);
  std::set<std::string> frozen = choose_tensors("--freeze", patterns, tensors);
  if (patterns.empty() || frozen.size() < tensors.size()) return frozen;
  throw usage_error("--freeze leaves nothing to train",
                    fmt::format("to train only the last tensor, write --freeze '!{}'", printable(tensors.back())));
}

std::set<std::string> choose_undecayed(const std::vector<std::string>& patterns, const ParameterLayout& layout) {
  return choose_tensors("--no-decay", patterns, trainable_names(layout));
}

LrScale parse_lr_scale(const std::string& text) {
  const size_t equals = text.rfind('=');
  const double factor = equals == std::string::npos ? -1 : parse_number(text.substr(equals + 1)).value_or(-1);
  if (factor < 0 || equals == 0) {
    throw usage_error(fmt::format("--lr-scale {} is not GLOB=X, with a number X of 0 or more", in_quotes(text)),
                      "write it as --lr-scale 'fc.*=10'");
  }
  return {text.substr(0, equals), factor};
}

std::map<std::string, double> choose_lr_scales(const std::vector<std::string>& texts, const ParameterLayout& layout) {
  const std::vector<std::string> tensors = trainable_names(layout);
  std::map<std::string, double> factors;
  for (const std::string& text : texts) {
    const LrScale scale = parse_lr_scale(text);
    for (const std::string& tensor : choose_tensors("--lr-scale", {scale.pattern}, tensors))
      factors[tensor] = scale.factor;
  }
  std::erase_if(factors, [](const auto& entry) { return entry.second == 1; });
  return factors;
}

}  // namespace convoy
