#include "comm/allreduce/tree_allreduce.h"

#include <gtest/gtest.h>

#include <bit>

#include "base/parallel/sum_tree.h"
#include "base/random.h"
#include "support/ranks.h"

namespace convoy {
namespace {

/// One value of a node, by the definition of the tree.
float node_value(Range node, int64_t index) {
  if (node.size() == 1) return static_cast<float>(RandomKey(node.begin).uniform(index % 977) - 0.5);
  const int64_t middle = node.begin + static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(node.size() - 1)));
  return node_value({node.begin, middle}, index) + node_value({middle, node.end}, index);
}

std::vector<float> node_values(Range node, int64_t count) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = i < 977 ? node_value(node, i) : values[i - 977];
  return values;
}

TreeHolders even_holders(int64_t terms, Range all) {
  const auto start = [=](int64_t rank) {
    return rank == all.end ? terms : Range{0, terms}.part(rank - all.begin, all.size()).begin;
  };
  return {terms, [=](Range ranks) { return tree_nodes({start(ranks.begin), start(ranks.end)}, terms); }};
}

TEST(TreeAllreduce, GivesTheTreesBitsWhoeverHoldsTheTerms) {
  for (const auto& [size, hosts] : {std::pair{2, 1}, {3, 1}, {4, 4}, {5, 5}, {6, 2}, {8, 1}}) {
    on_ranks(
        size,
        [&, spans_hosts = hosts > 1](Communicator& ranks) {
          TreeAllreduce tree(ranks, spans_hosts);
          for (const auto& [terms, values] :
               {std::pair<int64_t, int64_t>{1, 5}, {3, 3000}, {8, 300'001}, {29, 70'000}}) {
            const TreeHolders holders = even_holders(terms, {0, ranks.size()});
            std::vector<std::vector<float>> arrays;
            for (const Range node : holders.nodes_of({ranks.rank(), ranks.rank() + 1}))
              arrays.push_back(node_values(node, values));
            if (arrays.empty()) arrays.emplace_back(values);
            std::vector<float*> nodes;
            for (std::vector<float>& array : arrays) nodes.push_back(array.data());
            tree.reduce_scatter(values, {0, values}, holders, nodes);
            std::vector<float> total(values);
            for (const Range own : tree.slices_of(values, ranks.rank()))
              std::copy_n(nodes[0] + own.begin, own.size(), &total[own.begin]);
            tree.all_gather({0, values}, std::array{ArrayRun{{0, 3}, total.data()}, ArrayRun{{3, values}, &total[3]}});
            EXPECT_TRUE(total == node_values({0, terms}, values)) << terms << " terms";
          }
        },
        hosts);
  }
}

TEST(TreeAllreduce, SomeRanksSumAShortArrayInALogarithmOfMessages) {
  constexpr int64_t kWidth = 10;
  for (const int size : {2, 3, 6, 13, 128}) {
    on_ranks(size + 2, [&](Communicator& ranks) {
      const Range members{1, size + 1};
      if (ranks.rank() < members.begin || ranks.rank() >= members.end) return;
      for (const int64_t terms : {1, 7, 2 * size, 100}) {
        const TreeHolders holders = even_holders(terms, members);
        std::vector<float> values;
        for (const Range node : holders.nodes_of({ranks.rank(), ranks.rank() + 1}))
          std::ranges::copy(node_values(node, kWidth), std::back_inserter(values));
        const int64_t sent = sum_by_doubling(ranks, members, holders, kWidth, values);
        EXPECT_EQ(values, node_values({0, terms}, kWidth)) << terms << " terms";
        if (size == 128 && terms == int64_t{2} * size) {
          EXPECT_EQ(sent, kWidth * 7 * 4);
        }
      }
    });
  }
}

}  // namespace
}  // namespace convoy
