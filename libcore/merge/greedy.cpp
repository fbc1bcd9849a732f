#include "merge/greedy.h"

#include <algorithm>

namespace convoy {

Soup make_greedy_soup(size_t count, bool higher_is_better, SoupScorer score) {
  const auto is_better = [&](const std::optional<double>& one, const std::optional<double>& other) {
    return one && (!other || (higher_is_better ? *one > *other : *one < *other));
  };
  Soup soup{.ratios = std::vector<double>(count)};
  for (size_t input = 0; input < count; ++input) {
    soup.ratios[input] = 1;
    soup.trials.push_back({input, score(soup.ratios)});
    soup.ratios[input] = 0;
  }
  std::ranges::stable_sort(soup.trials, is_better, &SoupTrial::alone);
  for (SoupTrial& trial : soup.trials) {
    const bool is_first = &trial == &soup.trials.front();
    soup.ratios[trial.input] = 1;
    trial.in_soup = is_first ? trial.alone : score(soup.ratios);
    trial.kept = is_first || is_better(trial.in_soup, soup.score);
    if (trial.kept) {
      soup.score = trial.in_soup;
    } else {
      soup.ratios[trial.input] = 0;
    }
  }
  return soup;
}

}  // namespace convoy
