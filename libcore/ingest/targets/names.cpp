#include "ingest/targets/names.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/format/schema.h"
#include "ingest/table/table_file.h"

namespace convoy {

std::vector<std::string> unify_case(const NameIndex& seen, const std::string& column) {
  std::vector<std::string> names = seen.names();
  std::unordered_map<std::string, size_t> commonest;
  std::vector<const size_t*> chosen(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    std::string folded = fold_case(names[i]);
    const auto letters = std::ranges::count_if(folded, [](char byte) { return (byte & 0xc0) != 0x80; });
    if (letters <= 2 && folded != "no") continue;
    size_t& best = commonest.emplace(std::move(folded), i).first->second;
    if (seen.counts()[i] > seen.counts()[best]) best = i;
    chosen[i] = &best;
  }
  std::vector<std::string> changes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (chosen[i] == nullptr || *chosen[i] == i) continue;
    changes.push_back(fmt::format("{} as {}", in_quotes(names[i]), in_quotes(names[*chosen[i]])));
    names[i] = names[*chosen[i]];
  }
  if (!changes.empty()) note(fmt::format("{}: reading {}", column, list_text(changes)));
  return names;
}

void warn_of_similar_names(const std::vector<std::string>& names, const std::string& column) {
  std::unordered_map<std::string, const std::string*> seen;
  for (const std::string& name : names) {
    std::string loose = loose_column_name(name);
    if (loose.ends_with('.')) loose.pop_back();
    if (loose.size() < 3 || parse_number(name)) continue;  // a and A, or B and B-, may well differ
    const auto [earlier, is_new] = seen.emplace(loose, &name);
    if (is_new || *earlier->second == name) continue;
    warn(fmt::format("{} has both {} and {}, which are kept apart; if they mean the same, spell them alike", column,
                     in_quotes(*earlier->second), in_quotes(name)));
    return;
  }
}

std::vector<std::string> spell_as_known(std::vector<std::string> names, const std::vector<std::string>& known) {
  const std::vector<int32_t> places = match_typed_names(names, known);
  for (size_t i = 0; i < names.size(); ++i) {
    if (places[i] >= 0) names[i] = known[places[i]];
  }
  return names;
}

}  // namespace convoy
