#include "base/parallel/sum_tree.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <string>

namespace convoy {
namespace {

/// The order of the additions, written out.
struct Formula {
  std::deque<std::string> texts;
  SumTree<std::string*> tree;

  static void add(std::string* left, const std::string* right) { *left = fmt::format("({}+{})", *left, *right); }
  void push(Range node, const std::string& text) { tree.push(node, &texts.emplace_back(text), add); }
  void push_terms(Range terms) {
    for (int64_t term = terms.begin; term < terms.end; ++term) push({term, term + 1}, std::to_string(term));
  }
};

TEST(SumTree, AddsHalvesAndThenWhatIsLeftFromTheEnd) {
  Formula formula;
  formula.push_terms({0, 7});
  EXPECT_EQ(*formula.tree.finish(Formula::add), "(((0+1)+(2+3))+((4+5)+6))");
}

TEST(SumTree, TheOrderDoesNotDependOnWhoHoldsTheTerms) {
  for (int64_t terms = 1; terms <= 40; ++terms) {
    Formula alone;
    alone.push_terms({0, terms});
    const std::string expected = *alone.tree.finish(Formula::add);
    for (int holders = 2; holders <= 9; ++holders) {
      Formula whole;
      for (int holder = 0; holder < holders; ++holder) {
        const Range own = Range{0, terms}.part(holder, holders);
        Formula part;
        part.push_terms(own);
        EXPECT_TRUE(std::ranges::equal(part.tree.nodes(), tree_nodes(own)));
        for (size_t i = 0; i < part.tree.nodes().size(); ++i) whole.push(part.tree.nodes()[i], *part.tree.handles()[i]);
      }
      EXPECT_EQ(*whole.tree.finish(Formula::add), expected) << terms << " terms, " << holders << " holders";
    }
  }
}

}  // namespace
}  // namespace convoy
